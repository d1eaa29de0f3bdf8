"""Runs the old tests beside the head's own run, and follows up those that fail."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from rebut.core.bench import Bench
from rebut.core.errors import GapError
from rebut.core.filekinds import is_test
from rebut.core.runners import Case, Request, Results, Suite, find_suites
from rebut.core.runners.listing import testlike_paths
from rebut.core.runners.suites import has_tests
from rebut.core.schemas import Finding
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes.runs import NO_TESTS, full_runs, why_not_compared
from rebut.lenses.probes.tampering.findings import findings
from rebut.lenses.probes.tampering.former import former_suites
from rebut.lenses.probes.tampering.heirs import Heirs, own_name
from rebut.lenses.probes.tampering.judge import Judge
from rebut.lenses.probes.tampering.special import written_for_tests
from rebut.lenses.probes.tampering.trial import Trial, is_bad, outcome, prepare
from rebut.lenses.probes.tampering.verdicts import Fate, Verdict, is_mute
from rebut.lenses.probes.texts import listed

_MOST_GAPS = 3


@dataclass
class _Tally:
    findings: list[Finding]
    ran: int = 0
    flaky: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


async def find_tampering(bench: Bench) -> ProbeResult:
    snapshot = bench.snapshot
    if reason := await why_not_compared(bench):
        return ProbeResult([], reason, skipped=True)
    if not await asyncio.to_thread(_may_have_tests, bench):
        return ProbeResult([], NO_TESTS, skipped=True)
    tally = _Tally(await asyncio.to_thread(written_for_tests, snapshot))
    try:
        suites = await find_suites(bench)
        every, settings_files = await former_suites(bench, suites)
        for suite in every:
            if trial := await asyncio.to_thread(prepare, suite, settings_files):
                await _try(trial, suites, tally)
    except GapError as error:
        return ProbeResult(tally.findings, gap=str(error))
    if not every and not tally.findings:
        return ProbeResult([], NO_TESTS, skipped=True)
    note = f"ran {tally.ran} old tests on the new code" if tally.ran else "no old test had to be run again"
    note += f"; flaky: {listed(tally.flaky)}" if tally.flaky else ""
    note += f"; cannot run on either side: {listed(tally.blocked)}" if tally.blocked else ""
    return ProbeResult(tally.findings, note, "; ".join(tally.gaps[:_MOST_GAPS]))


def _may_have_tests(bench: Bench) -> bool:
    """On either side. Any Rust file that changed may have held some."""
    snapshot = bench.snapshot
    return (
        bool(bench.settings.test_command)
        or any(is_test(path) for tree in (snapshot.head, snapshot.base) for path in testlike_paths(tree))
        or any(change.old_path.endswith(".rs") for change in snapshot.changes)
        or has_tests(snapshot.head)
    )


async def _try(trial: Trial, suites: Sequence[Suite], tally: _Tally) -> None:
    results = await trial.first_run()
    tally.ran += sum(not case.loading and (case.bad or case.outcome == "passed") for case in results.cases)
    if late := [case.file for case in results.cases if case.outcome == "unreached"]:
        tally.gaps.append(f"the old tests in {listed(late)} were not run to their end; raise `test_seconds`")
    was_mended = trial.tests.id != trial.snapshot.base.id
    if not was_mended and not any(case.bad for case in results.cases):
        return
    head = [results for _, results in await full_runs(suites, trial.snapshot.head)]
    before = await trial.run(trial.snapshot.base, trial.request)
    heirs = Heirs(trial, [*results.cases, *before.cases], list(filter(None, head)))
    failing = await _failing(trial, results, before, heirs, tally)
    if failing and (None in head or any(case.outcome == "unreached" for case in heirs.cases)):
        reached = {case.function for case in heirs.cases if case.outcome != "unreached"}
        if unsure := [case.name for case in failing if case.function not in reached]:
            tally.gaps.append(
                f"{listed(unsure)} fail, and the head's run was cut short; raise `test_seconds`"
            )
        failing = [case for case in failing if case.function in reached]
    judge, verdicts = Judge(trial, heirs, failing), _dropped(trial, heirs, results)
    for case in failing:
        if verdict := await judge.verdict(case, not is_bad(outcome(before, case))):
            verdicts.append(verdict)
    grave = [v.case for v in verdicts if v.fate.severity == "major" and not is_mute(v.case)]
    steady = await trial.steady(grave, before)
    tally.flaky += [case.name for case in grave if case not in steady]
    verdicts = [verdict for verdict in verdicts if verdict.case in steady or verdict.case not in grave]
    tally.findings += await findings(trial, heirs, verdicts, results.options)


async def _failing(
    trial: Trial, results: Results, before: Results, heirs: Heirs, tally: _Tally
) -> list[Case]:
    """The old tests that the base's settings collect, and that fail on the head's code through no lack of ours."""
    suspects = []
    for case in (case for case in results.cases if case.bad):
        there = outcome(before, case)
        if is_bad(there) and (case.loading or case.outcome == "hung" or trial.suite.cure(case)):
            tally.blocked.append(case.name)
            tally.gaps += _unchecked(trial, case, heirs)
        elif case.loading:
            inside = [c for c in before.cases if case.file in ("", c.file) and c.outcome == "passed"]
            fate = {"outcome": case.outcome, "loading": True, "failures": case.failures}
            suspects += [member.model_copy(update=fate) for member in inside]
        elif not there or there.outcome != "skipped":
            suspects.append(case)
    if not suspects:
        return []
    # Naming a file overrides the settings that leave it out, and running a part can fail a test that needs the rest.
    alone = not any(is_bad(outcome(before, case)) for case in suspects if not case.loading)
    functions = list(dict.fromkeys(case.function for case in suspects))
    again = await trial.run(trial.old, Request(only=functions if alone else None), attempt=1)
    repeated = [(case, outcome(again, case)) for case in suspects]
    tally.flaky += [case.name for case, second in repeated if second and second.outcome == "passed"]
    if late := [case.name for case, second in repeated if second and second.outcome == "unreached"]:
        tally.gaps.append(
            f"{listed(late)} failed, and there was no time to repeat that; raise `test_seconds`"
        )
    return [case for case, second in repeated if is_bad(second)]


def _unchecked(trial: Trial, case: Case, heirs: Heirs) -> list[str]:
    """An old test that cannot run here is a gap once the head no longer tries it, or when none starts at all."""
    cure = trial.suite.cure(case)
    tried = (now for now in heirs.cases if now.outcome != "skipped")
    if not case.id and not any(now.outcome == "passed" for now in tried):
        return [f"the old tests do not start ({case.message}); {cure or 'run them yourself'}"]
    if cure and not case.loading and not any(own_name(now) == own_name(case) for now in tried):
        return [f"{case.name} no longer runs, and its old version cannot ({case.message}); {cure}"]
    return []


def _dropped(trial: Trial, heirs: Heirs, results: Results) -> list[Verdict]:
    """A rename makes every old test fail as it was written, so one that was left behind is worth a look."""
    base, verdicts = trial.snapshot.base, []
    for case in results.cases:
        is_mended = trial.tests.entries.get(case.file) != base.entries.get(case.file)
        if is_mended and case.outcome == "passed" and case.file in trial.moved and not heirs.loading(case):
            old = heirs.passage(trial.old, case)
            if not heirs.of(case, old):
                verdicts.append(Verdict(Fate.DROPPED, case, old, None, "The head has no such test.", True))
    return verdicts
