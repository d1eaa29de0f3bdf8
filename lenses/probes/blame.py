"""Finds the changed lines behind a failure: the likeliest are undone, one hunk at a time, until the test passes."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rebut.core.filekinds import is_test
from rebut.core.runners import Case, Results, Suite
from rebut.core.snapshot import Change, Hunk, Snapshot
from rebut.lenses.probes.confirming import EXTRA_SECONDS, Regression, fared, select
from rebut.lenses.probes.texts import excerpt, text_of
from rebut.lenses.probes.ties import Blame, Tie, ranked

MOST_UNDONE = 8


async def blame(suite: Suite, regressions: Sequence[Regression], seconds: float | None) -> list[Blame]:
    """One for each regression."""
    snapshot = suite.bench.snapshot
    rankings = await asyncio.to_thread(ranked, snapshot, regressions)
    blames = [ranking[0] for ranking in rankings]
    unproved = {
        number: suspects
        for number, regression in enumerate(regressions)
        if (suspects := _suspects(regression, rankings[number]))
    }
    deadline = time.monotonic() + EXTRA_SECONDS
    for _ in range(MOST_UNDONE):
        options = [option for suspects in unproved.values() for option in suspects.items()]
        if not options or time.monotonic() >= deadline:
            break
        (path, hunk), closest = max(options, key=lambda option: option[1].tie)
        tried = {number: suspects.pop((path, hunk), None) for number, suspects in unproved.items()}
        request = select([regressions[number].case for number in unproved])
        with suppress(ValueError):  # A file that cannot be written back.
            edits = undone(snapshot, closest.spot.change, hunk)
            results = await suite.run(snapshot.head, request, seconds, edits=edits)
            for number, suspect in tried.items():
                if suspect and _is_cured(regressions[number].case, results):
                    blames[number] = replace(suspect, proved=True)
                    del unproved[number]
    return blames


def _suspects(regression: Regression, ranking: Sequence[Blame]) -> dict[tuple[str, Hunk], Blame]:
    """The hunks that are worth undoing, each with its closest lines."""
    is_plain = len(ranking) == 1 and ranking[0].tie >= Tie.BESIDE
    if is_plain or regression.case.outcome == "hung" or regression.after != () or regression.is_new:
        return {}
    suspects: dict[tuple[str, Hunk], Blame] = {}
    for option in ranking:
        change, hunk = option.spot.change, option.spot.hunk
        # A Rust file holds source as well as tests.
        is_its_own = change.path == regression.case.file and (
            is_test(change.path) or change.path.endswith(".py")
        )
        if hunk and change.status != "added" and option.tie > Tie.REMARK and not is_its_own:
            suspects.setdefault((change.path, hunk), option)
    return suspects


def _is_cured(case: Case, results: Results) -> bool:
    again = fared(case, results)
    return again is not None and again.outcome == "passed"


def undone(snapshot: Snapshot, change: Change, hunk: Hunk) -> dict[str, str]:
    old, new = hunk
    lines = text_of(snapshot.head, change.path).split("\n")
    lines[new.start - 1 : new.stop - 1] = excerpt(text_of(snapshot.base, change.old_path), old)
    return {change.path: "\n".join(lines)}
