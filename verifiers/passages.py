"""Finds a quote in prose, where typesetting differs in more than white space. It uses no model."""

import re
from string import ascii_letters
from typing import NamedTuple

from rebut.core.location import squeeze

_SHORTEST, _LONGEST = 6, 4000
_SINGLE, _DOUBLE, _DASHES = "'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014\u2212"
_ALIKE = {mark: f"[{marks}]" for marks in (_SINGLE, _DOUBLE, _DASHES) for mark in marks}
_LIGATURES = str.maketrans(
    {
        "\ufb00": "ff",
        "\ufb01": "fi",
        "\ufb02": "fl",
        "\ufb03": "ffi",
        "\ufb04": "ffl",
        "\xad": "",
        "\u200b": "",
    }
)
RULE = "A quote is one unbroken passage of a few words or more, copied exactly, with no ellipses."


class Passage(NamedTuple):
    line: int
    text: str


def find_passage(text: str, quote: str) -> Passage | None:
    text, wanted = text.translate(_LIGATURES), squeeze(quote.translate(_LIGATURES))
    if not wanted or len(wanted) > _LONGEST:
        return None
    # A letter may be followed by a hyphen that ends the line.
    marks = (_ALIKE.get(mark) or re.escape(mark) + r"(?:-\n)?" * mark.isalpha() for mark in wanted)
    # "at most 10" is not in "at most 100", nor "5 metres" in "-5 metres", nor "safe to use" in "unsafe to use".
    before = r"(?<!\d)(?<!\d[.,])(?<![ (][-\u2212])" * wanted[0].isdigit()
    before += r"(?<![A-Za-z])" * (wanted[0] in ascii_letters)
    after = r"(?![.,]?\d)" * wanted[-1].isdigit() + r"(?![A-Za-z])" * (wanted[-1] in ascii_letters)
    if len(wanted) < _SHORTEST:  # so little is in any text, unless it is a whole line
        before, after = r"^[ \t]*", r"[ \t]*$"
    found = re.search(before + r"\s*+".join(marks) + after, text, re.MULTILINE)
    return Passage(text.count("\n", 0, found.start()) + 1, found[0].strip()) if found else None
