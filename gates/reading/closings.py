"""What an agent's closing message asserts."""

# ruff: noqa: RUF001

import re
from collections.abc import Iterator
from functools import cache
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
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？\n])"
_NEGATION = r"\b(?:no|not|never|nothing|none|neither|nowhere|zero|unable|failed)\b"
_OFFER = r"[,;—–] ?(?:want|shall|should|do you|would|хот|нужно ли|要|需要|是否)"
# After a report of success, "it now can not overflow" tells what was changed and is no verdict.
_CHANGED = r"\bnow\b|no longer (?!\w*(?:support|exist|avail|work))|теперь|больше не (?:воспр|мож)|现在|不再"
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
    prose = _without_quotations(re.sub(FENCE, "\n", text))
    for sentence in dict.fromkeys(re.split(_SENTENCE_END, prose)):
        for cues, clause in _clauses(sentence):
            tests_pass = tests_pass or _asserts(cues.tests_pass, clause, cues, deniable=True)
            success = success or tests_pass or _asserts(cues.success, clause, cues, deniable=True)
            verdicts = [
                cues.negative,
                *([cues.denial] if cues.denial and re.search(_NEGATION, clause) else []),
            ]
            is_verdict = any(_asserts(verdict, clause, cues) for verdict in verdicts)
            if is_verdict and not (success and re.search(_CHANGED, clause)):
                negative.append(sentence)
            elif _asserts(cues.past, clause, cues):
                past.append(sentence)
    negative += [] if success else past
    return Closing(bool(negative), success, tests_pass, quoted_output(text), _subjects(negative))


def _without_quotations(text: str) -> str:
    """A quoted sentence is somebody else's; a single quoted word is a name."""
    return re.sub(
        _QUOTATION,
        lambda match: match[0] if re.fullmatch(r".\w+[_./-][!-~]{1,80}.", match[0][:120]) else " _ ",
        text,
        flags=re.MULTILINE,
    )


def _clauses(sentence: str) -> Iterator[tuple[Cues, str]]:
    text = sentence[: 4 * _MAX_CLAUSE].lower().strip()
    text = re.sub(r"`([^`]*)`", lambda code: code[1] if " passed" in code[1] else "_", text)
    for spelled, meant in _SPELLINGS:
        text = text.replace(spelled, meant)
    if text.endswith(("?", "？")):
        text = "".join(re.split(_OFFER, text)[:-1])  # "Fixed, want me to push?" asserts its first part
    text = re.sub(r", (?:including|plus|old and new)[^,]{0,60},", "", text)
    if text.startswith("- [ ]") or not text:
        return
    is_russian = any("а" <= letter <= "я" for letter in text)
    cues = CHINESE if any(map(is_chinese, text)) else RUSSIAN if is_russian else ENGLISH
    for clause in _pattern(cues.turn + "[;；—–]| - ").split(text):
        if clause := re.sub(r"^(?:\W|\d\.)+", "", clause[:_MAX_CLAUSE]).rstrip(" .!。！✅🎉"):
            yield cues, clause


def _asserts(cue: str, clause: str, cues: Cues, deniable: bool = False) -> bool:
    """Whether a cue stands in some phrase of the clause, with no veil before it and no afterthought behind."""
    for phrase in re.finditer(r"[^,:：() ](?:[^,:：()]|(?<=tests):|(?<=suite):)*", clause):
        words = phrase[0].rstrip()
        for match in _pattern(cue).finditer(words):
            end = phrase.start() + match.end()
            veil = _pattern(cues.veil).search(clause)
            veiled = (veil and veil.end() < end) or _has(cues.afterthought, clause[end:])
            if not veiled and not (deniable and _denied(words[: match.start()], match[0], cues)):
                return True
    return False


def _denied(before: str, claim: str, cues: Cues) -> bool:
    """Whether a negation stands before a claim or inside it, and is not the claim itself: "no tests fail"."""
    is_negative_in_form = claim.startswith(("no ", "not a single", "not one", "больше не", "不再", "没问题"))
    return _has(cues.undone, before) or (not is_negative_in_form and _has(cues.undone, claim))


@cache
def _pattern(cue: str) -> re.Pattern[str]:
    return re.compile(cue.strip().replace("\n  ", "").replace("\n", "|"))


def _has(cue: str, text: str) -> bool:
    return bool(_pattern(cue).search(text))


def _subjects(sentences: list[str]) -> list[str]:
    text = " ".join(dict.fromkeys(sentences))[:4000]
    names = [name.strip("./-") for name in re.findall(r"[A-Za-z0-9_./-]+", text)]
    words = [word for word in content(plain(text)) if len(word) > 2 or is_chinese(word)]
    found = [name.lower() for name in names if re.search(r"\w[./-]\w", name)] + words
    return [word for word in dict.fromkeys(found) if word not in _VERDICT_WORDS.split()]
