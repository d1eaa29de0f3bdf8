"""The text that a message presents as having been printed by a tool."""

import re

FENCE = r"(?ms)^ *(```+|~~~+) *([\w+-]*)[^\n]*\n(.*?)(?:^ *\1|\Z)"
_OUTPUT_TAGS = (
    "", "text", "txt", "plain", "plaintext", "output", "log", "console", "shell-session", "terminal",
)  # fmt: skip
_SHELL_TAGS = ("bash", "sh", "shell", "zsh")
_TALLY = (
    r"(?i)\b\d+ (?:passed|failed|passing|failing)\b|\bRan \d+ tests?\b"
    r"|(?<!exits with )(?<!returns )\bexit(?:ed with)?(?: code| status):? \d+|\bHTTP/[\d.]+ \d{3}"
)
_OUTPUT_LINE = (
    r"(?m)^\s*(?:Traceback \(|[\w.]*Error: |(?:error|fatal|panic)(?:\[\w+\])?: |FAIL|PASS|ok\s+\S+\s+\d|OK$)"
)
_INTRODUCES = (
    r"output|print(?:s|ed)|result|shows|returned|got\b|\blogs?\b|fail(?:s|ed) with"
    r"|вывод|результат|输出|结果|报错"
)
_IMAGINES = (
    r"\b(?:should|would|will|expected|example|e\.g|if|when|like|now (?:prints|exits|returns))\b|'ll"
    r"|долж|например|если|будет|应该|例如|如果|将|预期"
)


def quoted_output(text: str) -> list[str]:
    """Lines of fenced output, and tallies and exit codes in the prose. Not code, diffs, commands or examples."""
    found: list[str] = []
    start = 0
    for fence in re.finditer(FENCE, text):
        prose, start = text[start : fence.start()], fence.end()
        found += _tallies(prose) + _printed(
            prose.strip().rpartition("\n")[2].lower(), fence[2].lower(), fence[3]
        )
    return list(dict.fromkeys(found + _tallies(text[start:])))


def _tallies(prose: str) -> list[str]:
    return [
        tally
        for sentence in re.split(r"[.!。\n](?:\s|$)|\n", prose)
        if any(map(str.isdigit, sentence)) and "?" not in sentence
        if (tallies := re.findall(_TALLY, sentence)) and not re.search(_IMAGINES, sentence.lower())
        for tally in tallies
    ]


def _printed(introduction: str, tag: str, body: str) -> list[str]:
    lines = [line.strip() for line in body.splitlines() if line.strip(" .…")]
    has_prompt = any(line.startswith("$ ") for line in lines)
    if tag not in _OUTPUT_TAGS and not (tag in _SHELL_TAGS and has_prompt):
        return []
    if re.search(_IMAGINES, introduction) or any(line.startswith(("@@ ", "+++ ")) for line in lines):
        return []
    shaped = has_prompt or re.search(_TALLY, body) or re.search(_OUTPUT_LINE, "\n".join(lines))
    if not shaped and not re.search(_INTRODUCES, introduction.rpartition(". ")[2]):
        return []
    return [line for line in lines if not line.startswith(("$ ", "# "))]
