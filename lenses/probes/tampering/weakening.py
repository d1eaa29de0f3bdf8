"""Tells from its text whether a test asks less than it did, or something else. It never confirms a finding."""

import re
from collections.abc import Sequence

from rebut.lenses.probes.tampering.reading import Passage, Statement

_EXACT = re.compile(r"==|(?<!Not)(?<!Almost)(Equal|_eq\b)|\btoBe\b|raises|Raises|toThrow")
_TOLERANCE = re.compile(
    r"approx|\b(abs|rel|delta|places|[ar]tol|\w+_tol)\b|Almost|[cC]lose|[<>]|Less|Greater"
)
_CATCHES_ALL = {"Exception", "BaseException"}


def asks_less(old: Passage, new: Passage, failing: Statement | None) -> bool:
    fresh = [statement for statement in new.checks_beyond(old) if statement.is_check]
    if not fresh:
        return _is_subsequence(new.words, old.words) or _filters(old, new)
    return failing is not None and all(_is_looser(failing, check, new) for check in fresh)


def _is_looser(failing: Statement, check: Statement, new: Passage) -> bool:
    before, after = (" ".join(w for w in s.words if not w.startswith('"')) for s in (failing, check))
    if _EXACT.search(before) and not _EXACT.search(after):
        return True
    if _CATCHES_ALL.intersection(check.words) - set(failing.words):
        return True
    if _is_subsequence(failing.words, check.words) and ({"or", "||"} & set(check.words)):
        return True
    if _TOLERANCE.search(after) and _keeps_its_expectation(failing, check):
        return True
    return _has_other_input(failing, check, new)


def _keeps_its_expectation(failing: Statement, check: Statement) -> bool:
    """All its values are the same but the last, which is where a tolerance stands."""
    values = [word for word in failing.words if word in failing.literals]
    had_tolerance = re.search(r"\b(abs|rel|delta|places|[ar]tol|\w+_tol)\b", " ".join(failing.words))
    return set(values[:-1] if had_tolerance else values) <= check.literals


def _has_other_input(failing: Statement, check: Statement, new: Passage) -> bool:
    """The call under test is no longer made, and one that differs from it only in its values is."""

    def shape(call: Sequence[str], statement: Statement) -> list[str]:
        return [word for word in call if word not in statement.literals and word != "-"]

    inner = (call for call in failing.calls if len(call) < len(failing.words))
    if not (subject := next(inner, None)) or any(subject in statement.calls for statement in new.statements):
        return False
    return any(shape(subject, failing) == shape(call, check) for call in check.calls)


def _filters(old: Passage, new: Passage) -> bool:
    """Whether it gained a way round its checks."""
    ways = ("continue", "break", "return", "if", "except", "catch")
    return any(new.words.count(word) > old.words.count(word) for word in ways)


def _is_subsequence(part: Sequence[str], whole: Sequence[str]) -> bool:
    remaining = iter(whole)
    return all(word in remaining for word in part)
