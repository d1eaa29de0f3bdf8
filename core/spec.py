"""A spec: six dimensions, as Markdown with a heading for each."""

import os
import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import accumulate

from rebut.core.errors import UsageError
from rebut.core.files import read_at_most, replace_file

FORMAT = 1
MAX_BYTES = 200_000
# For each dimension: its heading in English and in Chinese, then the other names that people give it.
_HEADINGS = {
    "goal": ("Goal", "目标", "goals", "objective", "objectives", "目的", "目標", "цель", "цели"),
    "scope": ("Scope", "范围", "in scope", "範圍", "область", "объём", "объем", "границы"),
    "acceptance_criteria": (
        "Acceptance criteria", "验收标准", "acceptance", "acceptance criterion", "验收条件", "验收准则", "驗收標準",
        "критерии приёмки", "критерии приемки",
    ),
    "failure_modes": (
        "Failure modes", "失败模式", "failure mode", "失效模式", "故障模式", "失败场景", "失敗模式", "режимы отказа",
        "сценарии отказа",
    ),
    "priorities": ("Priorities", "优先级", "priority", "优先事项", "优先顺序", "優先級", "приоритеты"),
    "non_goals": ("Non-goals", "非目标", "non-goal", "out of scope", "非目標", "не цели"),
}  # fmt: skip
DIMENSIONS = tuple(_HEADINGS)
Spec = dict[str, str]

_PROSE = ("", "md", "markdown", "txt", "rst", "spec")
_FORMAT_LINE = re.compile(r"\s*<!-- rebut spec, format (\d{1,9}) -->")
_MARKED = re.compile(r" {0,3}(#{1,6})(.*)")
_BOLD = re.compile(r"(?:\d+[.)] *)?\*\*[^*]+\*\*[:\uff1a]?\s*$")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")


def heading(dimension: str, language: str = "en") -> str:
    return _HEADINGS[dimension][language == "zh"]


def read_spec(path: str) -> Spec:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES:,} bytes; shorten the spec")
        return parse_spec(data.decode("utf-8-sig"), path)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read the spec {path} ({error.strerror}); name a Markdown file") from None


def save_spec(path: str, spec: Spec, language: str) -> None:
    data = f"<!-- rebut spec, format {FORMAT} -->\n{write_spec(spec, language)}".encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise UsageError(f"the spec is over {MAX_BYTES:,} bytes; shorten it")
    try:
        _check_format((read_at_most(path, 100) or b"").decode("utf-8-sig", "replace"), path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise UsageError(f"cannot write {path} ({error.strerror}); it is as it was, so try again") from None


def _check_format(text: str, source: str) -> None:
    """A spec that a person wrote has no such line, and is format 1."""
    if (line := _FORMAT_LINE.match(text)) and int(line[1]) > FORMAT:
        raise UsageError(f"{source} has format {line[1]}, and this rebut reads {FORMAT}; upgrade rebut")


def parse_spec(text: str, source: str = "the spec") -> Spec:
    """Headings may come in any order, case and level. Text under any other heading is not part of the spec."""
    _check_format(text, source)
    sections: dict[str, list[str]] = {}
    current, depth = None, 0
    for level, line in outline(text):
        name, _, rest = line.replace("\uff1a", ":").partition(":")
        if level and (dimension := _dimension(name)):
            current, depth = sections.setdefault(dimension, []), level
            current.append(rest.strip("*# "))
        elif level and level <= depth and not _BOLD.match(line):
            current = None
        elif current is not None:
            current.append(line)
    return checked_spec({name: "\n".join(lines) for name, lines in sections.items()}, source)


def is_spec(path: str, content: str | bytes | None) -> bool:
    """Code that holds a spec in a string is still code."""
    ending = path.rpartition("/")[2].partition(".")[2].lower().rpartition(".")[2]
    if ending not in _PROSE or len(content or "") > MAX_BYTES:
        return False
    try:
        parse_spec(content.decode("utf-8-sig", "replace") if isinstance(content, bytes) else content or "")
    except UsageError:
        return False
    return True


def checked_spec(parts: Mapping[str, str], source: str = "the spec") -> Spec:
    """Names every dimension that is missing or empty."""
    faults = [
        f"{heading(name)} is {'empty' if name in parts else 'missing'}"
        for name in DIMENSIONS
        if not re.search(r"[^\W_]", re.sub(r"(?s)<!--.*?(-->|$)", "", parts.get(name, "")))
    ]
    if faults:
        raise UsageError(
            f"in {source}, {', '.join(faults)}; give each dimension a heading with text under it"
        )
    return {name: parts[name].strip() for name in DIMENSIONS}


def write_spec(spec: Spec, language: str = "en") -> str:
    sections = [f"## {heading(name, language)}\n\n{_as_body(spec[name])}\n" for name in DIMENSIONS]
    return "\n".join(["# Spec\n", *sections])


def criteria(spec: Spec) -> list[str]:
    """The acceptance criteria one by one: the outermost items of a list, or else its paragraphs."""
    text = spec["acceptance_criteria"]
    marker = r"(?:[-*+•]|\d+[.)、]) *(?:\[[ xX]\] )?(?!\*)"
    # The section was stripped, so the first item has lost its indent. The least of the others' is the list's.
    indent = min((len(found) for found in re.findall(rf"\n([ \t]*){marker}", text)), default=0)
    if re.match(marker, text) and text.partition("\n")[0].rstrip(" ").endswith((":", "\uff1a")):
        indent = 0  # the first item heads a list of its own
    prose, *items = re.split(rf"(?m)^[ \t]{{0,{indent}}}{marker}", text)
    paragraphs = [
        part for part in prose.split("\n\n") if not (items and part.strip(" \n*").endswith((":", "\uff1a")))
    ]
    return [" ".join(item.split()) for item in (*paragraphs, *items) if item.strip()]


def _as_body(text: str) -> str:
    """Escapes the headings that would end this section, and closes a fence that would swallow the next."""
    lines, opened = [], ""
    for level, line in outline(text):
        ends = level and (level <= 2 or _dimension(line.replace("\uff1a", ":").partition(":")[0]))
        lines.append(f"\\{line}\n" if ends else line)
        if fence := _FENCE.match(line):
            opened = "" if opened and line.lstrip().startswith(opened) else opened or fence[1]
    return _as_body(f"{text}\n{opened}") if opened else "\n".join(lines)


def outline(text: str) -> Iterator[tuple[int, str]]:
    """Each line, with its level if it is a heading. A fence that never closes is only text."""
    lines = [line.rstrip().replace("\xa0", " ") for line in text.splitlines()]
    unindented = "\n".join(line.lstrip() for line in lines)
    starts = [0, *accumulate(len(line.lstrip()) + 1 for line in lines)]
    resume = 0
    for number, line in enumerate(lines):
        if number < resume:
            continue
        following = lines[number + 1] if number + 1 < len(lines) else ""
        if fence := _FENCE.match(line):
            end = unindented.find(f"\n{fence[1]}", starts[number])
            resume = 1 + (number if end < 0 else bisect(starts, end))
            yield from ((0, code) for code in lines[number:resume])
        elif marked := _MARKED.match(line):
            yield (len(marked[1]) if marked[2][:1].isspace() or _dimension(marked[2]) else 0), line
        elif re.fullmatch(r"={3,}|-{3,}", following) and _dimension(line):
            resume = number + 2
            yield (1 if "=" in following else 2), line
        else:
            yield (6 if _BOLD.match(line) else 0), line


def _dimension(title: str) -> str | None:
    if title.startswith("\\"):
        return None
    title = re.sub(r"[一二三四五六]、", "", title)
    return _NAMES.get(_letters(title)) or _NAMES.get(_letters(re.split(r"[(\uff08/]", title)[0]))


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


_NAMES = {_letters(title): name for name, titles in _HEADINGS.items() for title in titles}
