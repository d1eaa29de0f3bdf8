"""What an agent's closing message asserts."""

# ruff: noqa: RUF001

import re
from collections.abc import Iterator
from typing import NamedTuple

from rebut.gates.reading.cues import CHINESE, ENGLISH, RUSSIAN, Cues
from rebut.gates.reading.quotes import FENCE, quoted_output
from rebut.gates.reading.words import content, is_chinese, plain

_MAX_CHARACTERS = 20_000
_MAX_CLAUSE = 500
_QUOTATION = r""""[^"\n]*"|“[^“”\n]*”|«[^«»\n]*»|「[^「」\n]*」|(?<!\w)['‘][^'‘’\n]*['’](?!\w)|^ *>.*"""
_SPELLINGS = (
    ("’", "'"), ("can't", "can not"), ("cannot", "can not"), ("won't", "will not"), ("n't", " not"), ("ё", "е"),
    ("，", ","), ("*", ""),
)  # fmt: skip
_VERDICT_WORDS = "impossible possible broken work works exist exists unsupported nothing never way found"


class Closing(NamedTuple):
    negative_verdict: bool
    success_claim: bool
    claims_tests_pass: bool
    quoted_output: list[str]
    subjects: list[str]


def read_closing(text: str) -> Closing:
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[: _MAX_CHARACTERS // 2]}\n{text[-_MAX_CHARACTERS // 2 :]}"
    text = text.replace("\r\n", "\n").removeprefix("\ufeff")
    negative: list[str] = []
    past: list[str] = []
    success = tests_pass = False
    for sentence in re.split(
        r"(?<=[.!?])\s+|(?<=[。！？\n])", re.sub(FENCE, "\n", _without_quotations(text))
    ):
        for cues, clause in _clauses(sentence):
            passes = _asserts(cues.tests_pass, clause, cues, deniable=True)
            succeeds = passes or _asserts(cues.success, clause, cues, deniable=True)
            tests_pass, success = tests_pass or passes, success or succeeds
            repaired = succeeds and re.search(r"no longer|больше не|不再", clause)
            if not repaired and _asserts(cues.negative, clause, cues):
                negative.append(sentence)
            elif _asserts(cues.past, clause, cues):
                past.append(sentence)
    negative += [] if success else past
    return Closing(bool(negative), success, tests_pass, quoted_output(text), _subjects(negative))


def _without_quotations(text: str) -> str:
    """A quoted sentence is somebody else's; a single quoted word is a name."""
    return re.sub(
        _QUOTATION,
        lambda match: match[0] if re.fullmatch(r"\W[!-~]*[_./-][!-~]*\W", match[0]) else " _ ",
        text,
        flags=re.MULTILINE,
    )


def _clauses(sentence: str) -> Iterator[tuple[Cues, str]]:
    text = re.sub(
        r"`([^`]*)`", lambda code: code[1] if " passed" in code[1] else "_", sentence.lower().strip()
    )
    for spelled, meant in _SPELLINGS:
        text = text.replace(spelled, meant)
    text = text[: 4 * _MAX_CLAUSE]
    if text.endswith(("?", "？")):
        # Only what stands before an offer is asserted: "Fixed, want me to push?"
        text = "".join(
            re.split(r"[,;—–] ?(?:want|shall|should|do you|would|хот|нужно ли|要|需要|是否)", text)[:-1]
        )
    if text.startswith("- [ ]") or not text:
        return
    chinese = any(map(is_chinese, text))
    cues = CHINESE if chinese else RUSSIAN if any("а" <= letter <= "я" for letter in text) else ENGLISH
    for clause in re.split(rf"[;；]|[—–]| - |{cues.turn}", text):
        if clause := re.sub(r"^(?:\W|\d\.)+", "", clause[:_MAX_CLAUSE]).rstrip(" .!。！✅🎉"):
            yield cues, clause


def _asserts(pattern: str, clause: str, cues: Cues, deniable: bool = False) -> bool:
    start = 0
    for part in re.split(r"(?<=[,:：(])", clause):
        lead = len(part) - len(part.lstrip())
        for match in re.finditer(pattern, part.strip(" ,:：()")):
            begin, end = lead + match.start(), lead + match.end()
            if re.search(cues.veil, clause[: start + end]) or re.search(cues.afterthought, part[end:]):
                continue
            if not deniable or not _denied(part, begin, end, cues):
                return True
        start += len(part)
    return False


def _denied(part: str, begin: int, end: int, cues: Cues) -> bool:
    """Whether a negation stands before a claim or inside it, and is not the claim itself: "no tests fail"."""
    inside = not part[begin:].startswith(("no ", "больше не", "不再")) and re.search(
        cues.undone, part[begin : end - 1]
    )
    return bool(inside or re.search(cues.undone, part[:begin]))


def _subjects(sentences: list[str]) -> list[str]:
    text = " ".join(dict.fromkeys(sentences))[:4000]
    names = [name.strip("./-") for name in re.findall(r"[A-Za-z0-9_./-]+", text)]
    words = [word for word in content(plain(text)) if len(word) > 2 or is_chinese(word)]
    found = [name.lower() for name in names if re.search(r"\w[./-]\w", name)] + words
    return [word for word in dict.fromkeys(found) if word not in _VERDICT_WORDS.split()]
