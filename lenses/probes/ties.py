"""Ranks the changed lines by how closely a failure is tied to them."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import groupby
from typing import Literal

from rebut.core.filekinds import is_code, is_docs, is_test
from rebut.core.runners.sites import find_test
from rebut.core.snapshot import Change, Hunk, Snapshot
from rebut.core.syntax import Definition, definitions
from rebut.lenses.probe import MOST_QUOTED_LINES
from rebut.lenses.probes.confirming import Regression
from rebut.lenses.probes.texts import excerpt, text_of, words

_FRAME = re.compile(r'File "([^"\n]+)", line (\d{1,9})|^([^\s:][^:\n]*):(\d{1,9}): ', re.MULTILINE)
_OTHER_FRAME = re.compile(r"(?<![^\s(])(?:\./)?([^\s:()]+\.(?!py\b)\w+):(\d{1,9})")
_REMARK = re.compile(r"\s*(#|//|$)")
_MOST_RANKED = 1000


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

    change: Change = field(hash=False)
    hunk: Hunk | None
    lines: range
    side: Literal["head", "base"] = "head"
    home: Definition | None = None
    """Around it on the head."""
    old_home: Definition | None = None
    """Around the lines that it removes."""
    is_remark: bool = False
    lost_words: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Blame:
    spot: Spot
    tie: Tie
    lines: range
    proved: bool = False
    """The test passes with the hunk undone."""


def ranked(snapshot: Snapshot, regressions: Sequence[Regression]) -> list[list[Blame]]:
    """For each regression, the closest first. Among equals, the lines that the most failures share come first."""
    files = [_ChangedFile(snapshot, change) for change in snapshot.changes]
    weighed = []
    for regression in regressions:
        clues = _Clues(snapshot, regression)
        options = (option for file in files for option in clues.weigh(file))
        weighed.append(heapq.nlargest(_MOST_RANKED, options, key=lambda option: option.tie))
    shared = Counter(option.spot for options in weighed for option in options if option.tie >= Tie.BESIDE)
    return [sorted(options, key=lambda option: (-option.tie, -shared[option.spot])) for options in weighed]


class _ChangedFile:
    """What holds of it whichever test failed."""

    def __init__(self, snapshot: Snapshot, change: Change) -> None:
        text, old_text = text_of(snapshot.head, change.path), text_of(snapshot.base, change.old_path)
        self.change, self.homes = change, _homes(change.path, text)
        self.is_test, self.is_code, self.is_docs = (
            is_test(change.path),
            is_code(change.path),
            is_docs(change.path),
        )
        self.spots = list(self._spots(text, old_text)) if change.hunks else [Spot(change, None, range(1, 2))]

    def _spots(self, text: str, old_text: str) -> Iterator[Spot]:
        old_homes = _homes(self.change.old_path, old_text)
        for hunk in self.change.hunks:
            removed = excerpt(old_text, hunk.old)
            old_home = old_homes.get(hunk.old.start) if removed else None
            old_words, was_remark = frozenset(words(" ".join(removed))), all(map(_REMARK.match, removed))
            if not hunk.new:
                home = self.homes.get(hunk.new.start)
                yield Spot(self.change, hunk, hunk.old, "base", home, old_home, was_remark, old_words)
            for home, group in groupby(hunk.new, key=self.homes.get):
                numbers = list(group)
                added = excerpt(text, lines := range(numbers[0], numbers[-1] + 1))
                is_remark, lost = (
                    was_remark and all(map(_REMARK.match, added)),
                    old_words - words(" ".join(added)),
                )
                yield Spot(self.change, hunk, lines, "head", home, old_home, is_remark, lost)


def _homes(path: str, text: str) -> dict[int, Definition]:
    """The innermost definition around each line."""
    return {line: found for found in definitions(path, text) for line in range(found.start, found.end + 1)}


class _Clues:
    """What one failure tells."""

    def __init__(self, snapshot: Snapshot, regression: Regression) -> None:
        self._head, self._case, self._loaded = snapshot.head, regression.case, regression.results.executed
        output = self._case.failure.output
        self._frames = [(a or c, int(b or d)) for a, b, c, d in _FRAME.findall(output)]
        self._frames += [(file, int(line)) for file, line in reversed(_OTHER_FRAME.findall(output))]
        self._quoted = words(" ".join(re.findall(r"'[\w.]+'", self._case.message)))

    def weigh(self, file: _ChangedFile) -> Iterator[Blame]:
        path = file.change.path
        ran = set() if self._case.loading else self._case.executed.get(path, set())
        entered = {file.homes[line].qualified for line in ran if line in file.homes}
        frames = [line for name, line in self._frames if f"/{path}".endswith(f"/{name}")]
        for spot in file.spots:
            raised = [line for line in frames if line in spot.lines]
            hit = raised[-1:] or sorted(ran.intersection(spot.lines))
            if spot.side == "head" and hit:
                tie = Tie.OWN_TEST if file.is_test else Tie.RAISED if raised else Tie.RAN
                yield Blame(spot, tie, range(hit[0], hit[-1] + 1)[:MOST_QUOTED_LINES])
            else:
                yield Blame(spot, self._looser_tie(file, spot, entered), spot.lines[:MOST_QUOTED_LINES])

    def _looser_tie(self, file: _ChangedFile, spot: Spot, entered: set[str]) -> Tie:
        change = file.change
        if file.is_docs or spot.is_remark:
            return Tie.REMARK
        only_moved = spot.hunk is None and change.status == "renamed"
        if only_moved and words(change.old_path) & words(self._case.message):
            return Tie.NAMED
        if not file.is_code:
            return Tie.DATA
        if spot.hunk is None:
            return Tie.NONE
        # Lines that are gone cannot run, but the function that lost them can.
        if spot.old_home and spot.old_home.qualified in entered:
            return Tie.OWN_TEST if file.is_test else Tie.BESIDE
        if not self._quoted.isdisjoint(spot.lost_words):
            return Tie.NAMED
        # With no lines traced, what the test names is the best sign of what it ran.
        untraced = not change.path.endswith(".py") and not file.is_test
        if untraced and spot.home and spot.home.name in self._named:
            return Tie.NAMED
        return Tie.LOADED if self._loaded.get(change.path) else Tie.NONE

    @cached_property
    def _named(self) -> set[str]:
        case, text = self._case, text_of(self._head, self._case.file)
        lines = find_test(case.file, text, case.function.removeprefix(case.file))
        return words(" ".join([*(excerpt(text, lines) if lines else ()), case.message]))
