"""Tells a hit from a false alarm: by a finding's patch where it has one, and otherwise by its place."""

import asyncio
from contextlib import suppress

from rebut.core.bench import Bench
from rebut.core.errors import GapError, UsageError
from rebut.core.runners import find_suites
from rebut.core.schemas import Finding
from rebut.evaluation.results import Judged
from rebut.evaluation.suite import Case, Place, between
from rebut.evaluation.withheld import outcomes
from rebut.verifiers.reproduction import passed, run_reproduction, with_patch

NEAR_LINES = 3


async def judge(bench: Bench, case: Case, finding: Finding) -> Judged:
    if case.kind == "unscored":
        return Judged(verdict="unscored", why="the case's labels name no place", finding=finding)
    if case.kind == "clean":
        later = await _fixed_later(bench, finding)
        why = "the change is clean" + (
            "; but its reproduction passes on the checkout's HEAD" if later else ""
        )
        return Judged(verdict="false_alarm", why=why, fixed_later=later, finding=finding)
    near = {n: place for n, places in enumerate(case.defects) for place in places if _is_near(finding, place)}
    found = list(near)
    why = f"it is at {', '.join(map(str, near.values()))}" if near else "it is at no known defect's place"
    if finding.patch and case.withheld:
        mends = await _mends(bench, case, finding.patch)
        found = found if mends is None else [0] * mends
        told = {True: "passes", False: "still fails", None: "could not be run"}[mends]
        why += f"; with its patch, the withheld test {told}"
    return Judged(
        verdict="hit" if found else "false_alarm",
        why=why,
        defects=found,
        by_place=list(near),
        finding=finding,
    )


async def _fixed_later(bench: Bench, finding: Finding) -> bool | None:
    """If the project went on to behave as the finding asks, the change was probably not clean."""
    if finding.reproduction:
        with suppress(GapError, UsageError):
            latest = await asyncio.to_thread(bench.snapshot.head.objects.tree, "HEAD")
            return passed(await run_reproduction(bench, latest, finding.reproduction))
    return None


def _is_near(finding: Finding, place: Place) -> bool:
    if place.file != finding.file or (place.side, finding.side) == ("base", "head"):
        return False
    lines = finding.head_lines if place.side == "head" else range(finding.line, finding.end_line + 1)
    return lines.start <= place.end_line + NEAR_LINES and place.line - NEAR_LINES < lines.stop


async def _mends(bench: Bench, case: Case, patch: str) -> bool | None:
    """One test is enough, since a fix may mend more than one finding speaks of."""
    assert case.withheld
    snapshot = bench.snapshot
    with suppress(GapError, UsageError):
        # The runners are those of the later commit, which has the tests.
        later = await asyncio.to_thread(snapshot.head.objects.tree, case.withheld.commit)
        tested = Bench(await asyncio.to_thread(between, snapshot, snapshot.head, later, []), bench.settings)
        patched = await asyncio.to_thread(with_patch, snapshot, patch)
        for suite in await find_suites(tested):
            if patched and case.withheld.files[0] in suite.runner.files:
                ended = await outcomes(suite, patched, case.withheld)
                return None if ended == {"not run"} else "passed" in ended
    return None
