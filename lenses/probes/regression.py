"""The `regression` probe: a test that fails on the head, and did not on the base, is a finding."""

import asyncio
from collections.abc import Sequence

from rebut.core.bench import Bench
from rebut.core.bench.workspace import mask
from rebut.core.errors import GapError
from rebut.core.location import finding_at
from rebut.core.runners import Suite, find_suites
from rebut.core.schemas import Finding, Reproduction
from rebut.core.snapshot.changes import list_changes
from rebut.lenses.probe import MOST_SHOWN_OUTPUT, ProbeResult
from rebut.lenses.probes.account import Account, without_runner
from rebut.lenses.probes.blame import blame
from rebut.lenses.probes.confirming import Confirmation, Regression
from rebut.lenses.probes.runs import (
    NO_TESTS,
    full_runs,
    noticeable_changes,
    related_tests,
    rerun_seconds,
    why_not_compared,
)
from rebut.lenses.probes.texts import listed
from rebut.lenses.probes.ties import Blame, Tie


async def find_regressions(bench: Bench) -> ProbeResult:
    if reason := await why_not_compared(bench):
        return ProbeResult([], reason, skipped=True)
    changes, suites = await noticeable_changes(bench), await find_suites(bench)
    foreign, gap = await asyncio.to_thread(without_runner, bench, changes, suites)
    if not suites:
        return ProbeResult([], gap=gap) if gap else ProbeResult([], NO_TESTS, skipped=True)
    related = await related_tests(bench, suites)
    account, findings = Account(bench, related), list[Finding]()
    for suite, results in await full_runs(suites, bench.snapshot.head):
        if results is None:
            account.unreached += suite.runner.files
            continue
        confirmation = Confirmation(suite, rerun_seconds(bench))
        failing = [case for case in results.cases if case.bad]
        try:
            await confirmation.judge(results)
        except GapError as error:
            account.gaps.append(
                f"{listed(case.name for case in failing)} failed, but on a second run {error}"
            )
        regressions = account.add(suite, results, confirmation)
        findings += await _findings(suite, regressions, account)
    note, gaps = account.note(), [gap, *account.all_gaps(bool(findings))]
    gap = "; ".join(filter(None, gaps))
    if foreign:
        note += f"; no test runner for {listed(foreign)}"
    skipped = not findings and not gap and (account.is_empty or len(foreign) == len(changes))
    return ProbeResult(findings, note, gap, skipped)


async def _findings(suite: Suite, regressions: Sequence[Regression], account: Account) -> list[Finding]:
    """One for each place in the change."""
    if not regressions:
        return []
    snapshot = suite.bench.snapshot
    partial = len(await asyncio.to_thread(list_changes, snapshot.base, snapshot.head)) > len(snapshot.changes)
    places: dict[object, tuple[Blame, list[Regression]]] = {}
    by_error: dict[str, Blame] = {}
    blames = await blame(suite, regressions, rerun_seconds(suite.bench))
    for found, place in zip(regressions, blames, strict=True):
        if partial and place.tie < Tie.NAMED and not place.proved:
            account.elsewhere.append(found.case)
            continue
        if found.case.loading:
            place = by_error.setdefault(found.case.message, place)
        places.setdefault(place.spot, (place, []))[1].append(found)
    findings = [await _finding(suite, place, found, account) for place, found in places.values()]
    return list(filter(None, findings))


async def _finding(
    suite: Suite, place: Blame, found: Sequence[Regression], account: Account
) -> Finding | None:
    bench, first = suite.bench, found[0]
    case = first.case
    # A function is the steadier name, unless it has cases that fail whatever the change.
    mixed = any(old.function == case.function for old in account.old)
    test = case.id if mixed and mask(case.id, bench.settings) == case.id else case.function
    tests = [] if first.after is None else [*dict.fromkeys(other.function for other in first.after), test]
    if not case.id:
        tests = list(suite.runner.files[:1])
    command = suite.runner.command(tests, case, first.results.options, first.request.patience)
    async with bench.workspace(bench.snapshot.head) as workspace:
        run = await workspace.shell(command, seconds=rerun_seconds(bench))
    if run.status == 0:
        account.gaps.append(f"{case.name} fails on the head, but `{command}` passes; run the suite yourself")
        return None
    title, scenario = _words(found)
    proof = " It passes again with these lines undone." if place.proved else ""
    return finding_at(
        bench.snapshot,
        place.spot.change.path,
        place.lines,
        side=place.spot.side,
        subject="regression",
        lens="regression",
        title=title,
        severity="major",
        scenario=scenario,
        fix="Correct the change, or the test if the new behaviour is meant.",
        state="confirmed",
        evidence="reproduced",
        reason=f"The test fails on the head each time, and {_on_base(first)}.{proof}",
        reproduction=Reproduction(command=command),
        output=run.output[-MOST_SHOWN_OUTPUT:],
    )


def _words(found: Sequence[Regression]) -> tuple[str, str]:
    """The title and the scenario."""
    first, others = found[0], [other.case.name for other in found[1:]]
    case = first.case
    if case.loading and case.outcome == "failed":
        title = f"The tests no longer load: {case.message[:100]}"
        scenario = f"Loading {case.name} fails: {case.message}"
    else:
        verb = {"hung": "hangs", "crashed": "crashes the process"}.get(case.outcome, "fails")
        more = f", with {len(others)} more" if others else ""
        title = f"{'New test ' if first.is_new else ''}{case.function or case.name} {verb}{more}"
        order = "" if first.after == () else " when it runs after other tests, though not alone"
        scenario = f"{case.name} {verb}{order}: {case.message}"
    return title, scenario + (f". Also failing: {listed(others)}." if others else "")


def _on_base(found: Regression) -> str:
    return "is not on the base" if found.is_new else "did not fail so on the base"
