"""Finds the changed lines behind a failure: ranked by what the test ran, then proved by undoing them."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import groupby
from typing import Literal

from rebut.core.filekinds import is_code, is_docs, is_test
from rebut.core.runners import Suite
from rebut.core.runners.sites import find_test
from rebut.core.snapshot import Change, Hunk, Snapshot
from rebut.core.syntax import enclosing
from rebut.lenses.probes.confirming import EXTRA_SECONDS, Regression, select
from rebut.lenses.probes.related import text_of, words

_FRAME = re.compile(r'File "([^"]+)", line (\d+)|^([^\s:][^:\n]*):(\d+): ', re.MULTILINE)
_OTHER_FRAME = re.compile(r"(?<![^\s(])(?:\./)?([^\s:()]+\.(?!py\b)\w+):(\d+)")
_REMARK = re.compile(r"\s*(#|//|$)")
_MOST_UNDONE, _MOST_LINES = 8, 12


class Tie(IntEnum):
    """How closely a failure is tied to some changed lines."""

    REMARK = 0
    NONE = 1
    DATA = 2
    LOADED = 3
    NAMED = 4
    OWN_TEST = 5
    BESIDE = 6
    RAN = 7
    RAISED = 8


@dataclass(frozen=True)
class Spot:
    """The part of a hunk that lies in one definition, or a whole file that has no hunks."""

    change: Change
    hunk: Hunk | None
    lines: range
    side: Literal["head", "base"] = "head"


@dataclass(frozen=True)
class Blame:
    spot: Spot
    tie: Tie
    lines: range
    proved: bool = False
    """The test passes with the hunk undone."""


async def blame(suite: Suite, regressions: Sequence[Regression], seconds: float | None) -> list[Blame]:
    """One for each regression."""
    snapshot = suite.bench.snapshot
    ranked = await asyncio.to_thread(_rank, snapshot, regressions)
    proved: dict[int, Blame] = {}
    tried: set[tuple[str, Hunk | None]] = set()
    deadline = time.monotonic() + EXTRA_SECONDS
    open_cases = {
        number: [b for b in ranked[number] if _can_undo(b) and not _is_own_file(b, regression)]
        for number, regression in enumerate(regressions)
        if len(ranked[number]) > 1 or ranked[number][0].tie < Tie.BESIDE
        if regression.case.outcome != "hung" and regression.after == () and not regression.is_new
    }
    while open_cases and len(tried) < _MOST_UNDONE and time.monotonic() < deadline:
        untried = (b for options in open_cases.values() for b in options if _hunk(b) not in tried)
        if not (suspect := max(untried, key=lambda option: option.tie, default=None)):
            break
        tried.add(_hunk(suspect))
        request = select([regressions[number].case for number in open_cases])
        with suppress(ValueError):  # A file that cannot be written back.
            assert suspect.spot.hunk
            edits = undone(snapshot, suspect.spot.change, suspect.spot.hunk)
            results = await suite.run(snapshot.head, request, seconds, edits=edits)
            loads = not any(case.bad and case.loading for case in results.cases)
            for number, options in list(open_cases.items()):
                again = results.find(regressions[number].case)
                best = next((option for option in options if _hunk(option) == _hunk(suspect)), None)
                if best and (
                    again.outcome == "passed" if again else regressions[number].case.loading and loads
                ):
                    proved[number] = replace(best, proved=True)
                    del open_cases[number]
    return [proved.get(number, options[0]) for number, options in enumerate(ranked)]


def _rank(snapshot: Snapshot, regressions: Sequence[Regression]) -> list[list[Blame]]:
    """Among equals, the lines that the most failures share come first."""
    spots = [spot for change in snapshot.changes for spot in _spots(snapshot, change)]
    weighed = []
    for regression in regressions:
        output = regression.case.failures[0].output
        frames = [(a or c, int(b or d)) for a, b, c, d in _FRAME.findall(output)]
        frames += [(file, int(line)) for file, line in reversed(_OTHER_FRAME.findall(output))]
        weighed.append([_weigh(snapshot, spot, regression, frames) for spot in spots])
    shared = Counter(n for options in weighed for n, option in enumerate(options) if option.tie >= Tie.BESIDE)
    return [
        [option for _, option in sorted(enumerate(options), key=lambda at: (-at[1].tie, -shared[at[0]]))]
        for options in weighed
    ]


def _spots(snapshot: Snapshot, change: Change) -> Iterator[Spot]:
    text = text_of(snapshot.head, change.path)
    if not change.hunks:
        yield Spot(change, None, range(1, 2))
    for hunk in change.hunks:
        if not hunk.new:
            yield Spot(change, hunk, hunk.old, "base")
        for _, group in groupby(hunk.new, key=lambda line: enclosing(change.path, text, line)):
            lines = list(group)
            yield Spot(change, hunk, range(lines[0], lines[-1] + 1))


def _weigh(snapshot: Snapshot, spot: Spot, regression: Regression, frames: list[tuple[str, int]]) -> Blame:
    path, case = spot.change.path, regression.case
    ran = set() if case.loading else case.executed.get(path, set())
    raised = [line for file, line in frames if f"/{path}".endswith(f"/{file}") and line in spot.lines]
    hit = sorted(ran.intersection(spot.lines))
    if spot.side == "head" and (raised or hit):
        first, last = (raised[-1], raised[-1]) if raised else (hit[0], hit[-1])
        tie = Tie.OWN_TEST if is_test(path) else Tie.RAISED if raised else Tie.RAN
        return Blame(spot, tie, range(first, last + 1)[:_MOST_LINES])
    return Blame(spot, _looser_tie(snapshot, spot, regression, ran), spot.lines[:_MOST_LINES])


def _looser_tie(snapshot: Snapshot, spot: Spot, regression: Regression, ran: set[int]) -> Tie:
    change, hunk = spot.change, spot.hunk
    if is_docs(change.path):
        return Tie.REMARK
    if hunk is None:
        moved = change.status == "renamed" and words(change.old_path) & words(regression.case.message)
        return Tie.NAMED if moved else Tie.NONE if is_code(change.path) else Tie.DATA
    text, old_text = text_of(snapshot.head, change.path), text_of(snapshot.base, change.old_path)
    removed = old_text.split("\n")[hunk.old.start - 1 : hunk.old.stop - 1]
    added = text.split("\n")[spot.lines.start - 1 : spot.lines.stop - 1] if hunk.new else []
    if all(map(_REMARK.match, removed + added)):
        return Tie.REMARK
    if not is_code(change.path):
        return Tie.DATA
    # Lines that are gone cannot run, but the function that lost them can.
    if removed and (around := enclosing(change.old_path, old_text, hunk.old.start)):
        homes = (enclosing(change.path, text, line) for line in ran)
        if any(home and home.qualified == around.qualified for home in homes):
            return Tie.OWN_TEST if is_test(change.path) else Tie.BESIDE
    quoted = words(" ".join(re.findall(r"'[\w.]+'", regression.case.message)))
    if quoted & (words(" ".join(removed)) - words(" ".join(added))):
        return Tie.NAMED
    if not change.path.endswith(".py") and not is_test(change.path):
        # With no lines traced, what the test names is the best sign of what it ran.
        home = enclosing(change.path, text, hunk.new.start if spot.side == "base" else spot.lines.start)
        case, tests = regression.case, text_of(snapshot.head, regression.case.file)
        lines = find_test(case.file, tests, case.function.removeprefix(case.file))
        test = "\n".join(tests.split("\n")[lines.start - 1 : lines.stop - 1]) if lines else ""
        if home and home.name in words(f"{test} {case.message}"):
            return Tie.NAMED
    return Tie.LOADED if regression.results.executed.get(change.path) else Tie.NONE


def _hunk(option: Blame) -> tuple[str, Hunk | None]:
    return option.spot.change.path, option.spot.hunk


def _is_own_file(option: Blame, regression: Regression) -> bool:
    """A Rust file holds source as well as tests."""
    path = option.spot.change.path
    return path == regression.case.file and (is_test(path) or path.endswith(".py"))


def _can_undo(option: Blame) -> bool:
    return option.spot.hunk is not None and option.spot.change.status != "added" and option.tie > Tie.REMARK


def undone(snapshot: Snapshot, change: Change, hunk: Hunk) -> dict[str, str]:
    old, new = hunk
    lines = text_of(snapshot.head, change.path).split("\n")
    before = text_of(snapshot.base, change.old_path).split("\n")
    lines[new.start - 1 : new.stop - 1] = before[old.start - 1 : old.stop - 1]
    return {change.path: "\n".join(lines)}
