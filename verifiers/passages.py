"""Finds a quote in prose, where typesetting differs in more than white space. It uses no model."""

import re
from functools import lru_cache
from string import ascii_letters
from typing import NamedTuple
from unicodedata import normalize

from rebut.core.location import squeeze

_SHORTEST, _LONGEST = 6, 4000
_SINGLE, _DOUBLE, _DASHES = "'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014\u2212"
_ALIKE = {mark: f"[{marks}]" for marks in (_SINGLE, _DOUBLE, _DASHES) for mark in marks}
_LIGATURES = {code: normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB05)}
_PLAIN = _LIGATURES | str.maketrans("", "", "\xad\u200b")
_UNMARKED = str.maketrans("", "", "".join(_ALIKE))
RULE = "A quote is one unbroken passage of a few words or more, copied exactly, with no ellipses."


class Passage(NamedTuple):
    line: int
    text: str


def find_passage(text: str, quote: str) -> Passage | None:
    (text, bare), wanted = _prepared(text), squeeze(quote.translate(_PLAIN))
    # The pattern is slow to fail, so a plain search goes first.
    if not wanted or len(wanted) > _LONGEST or wanted.translate(_UNMARKED) not in bare:
        return None
    before, after = _edges(wanted)
    found = re.search(before + r"\s*+".join(map(_pattern, wanted)) + after, text, re.MULTILINE)
    return Passage(text.count("\n", 0, found.start()) + 1, found[0].strip()) if found else None


@lru_cache(maxsize=4)
def _prepared(text: str) -> tuple[str, str]:
    """The text without ligatures, and that without all else in which a quote may differ."""
    plain = text.translate(_PLAIN)
    return plain, squeeze(plain).translate(_UNMARKED)


def _pattern(mark: str) -> str:
    if mark.isalpha():
        return rf"{mark}(?:-\n)?"  # a word may be broken at the line's end
    return _ALIKE.get(mark) or re.escape(mark)


def _edges(wanted: str) -> tuple[str, str]:
    """So that "at most 10" is not in "at most 100", nor "5 m" in "-5 m", nor "safe to" in "unsafe to"."""
    if len(wanted) < _SHORTEST:  # so little is in any text, unless it is a whole line
        return r"^[^\S\n]*", r"[^\S\n]*$"
    before = after = ""
    if wanted[0].isdigit():
        before = r"(?<!\d)(?<!\d[.,])(?<![ (][-\u2212])"
    elif wanted[0] in ascii_letters:
        before = r"(?<![A-Za-z])"
    if wanted[-1].isdigit():
        after = r"(?![.,]?\d)"
    elif wanted[-1] in ascii_letters:
        after = r"(?![A-Za-z])"
    return before, after
