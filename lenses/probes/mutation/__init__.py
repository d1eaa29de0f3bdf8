"""The `mutation` probe: small faults go into the changed lines, and those that no test notices are findings."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from rebut.core.bench import Bench
from rebut.core.bench.workspace import mask
from rebut.core.location import finding_at
from rebut.core.runners import Suite, find_suites
from rebut.core.runners.python import PythonRunner, has_python_tests
from rebut.core.runners.suites import GRANT
from rebut.core.schemas import Finding
from rebut.core.snapshot import Snapshot
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes.account import listed
from rebut.lenses.probes.mutation.mutants import Mutant, changed_mutants
from rebut.lenses.probes.mutation.noise import is_source
from rebut.lenses.probes.mutation.reproduction import unnoticed
from rebut.lenses.probes.mutation.shapes import decorated, field, functions, lines, module, scope, words
from rebut.lenses.probes.mutation.trial import Trial, hold_trial
from rebut.lenses.probes.related import text_of
from rebut.lenses.probes.runs import related_tests

MOST_MUTANTS = 3000
_STRONGEST_FIRST = ("killed", "undecided", "untried", "spared", "survived", "unreached")
_MOST_TOLD = 4
Trials = Sequence[tuple[Suite, Trial]]


async def mutation(bench: Bench) -> ProbeResult:
    snapshot = bench.snapshot
    if snapshot.base.id == snapshot.head.id or not any(map(is_source, snapshot.changes)):
        return ProbeResult([], "no Python source changed, and only Python is mutated", skipped=True)
    if not await asyncio.to_thread(has_python_tests, snapshot.head):
        return ProbeResult([], "the project has no Python tests that rebut can run", skipped=True)
    if not (found := await asyncio.to_thread(changed_mutants, snapshot)):
        return ProbeResult([], "the changed lines hold nothing to mutate", skipped=True)
    everything = await find_suites(bench)
    if not (suites := [suite for suite in everything if isinstance(suite.runner, PythonRunner)]):
        return ProbeResult([], "the project has no Python tests that rebut can run", skipped=True)
    related = (await related_tests(bench, everything)).files
    mutants = dict(enumerate(_in_turns(found)[:MOST_MUTANTS], 1))
    hints = await asyncio.to_thread(_hints, snapshot, found, related)
    standing, trials = dict(mutants), list[tuple[Suite, Trial]]()
    deadline = time.monotonic() + bench.settings.mutation_seconds
    for suite in sorted(suites, key=lambda suite: related.isdisjoint(suite.runner.files)):
        left = deadline - time.monotonic()
        trial = await hold_trial(suite, standing, hints, left) if standing and left > 0 else Trial()
        trials.append((suite, trial))
        standing = {n: mutant for n, mutant in standing.items() if _fate(n, trials) != "killed"}
    fates = {number: _fate(number, trials) for number in mutants}
    by_group = defaultdict(list)
    for number, mutant in sorted(mutants.items(), key=lambda item: (item[1].line, item[0])):
        if fates[number] in ("survived", "unreached"):
            by_group[mutant.group].append(number)
    findings = [_finding({n: mutants[n] for n in numbers}, fates, trials) for numbers in by_group.values()]
    counts = Counter(fates.values()) + Counter(untried=len(found) - len(mutants))
    judged = bool(findings or counts["killed"])
    gap = "" if judged else _gap(trials, related)
    note = _note(counts, mutants, fates, trials)
    return ProbeResult(findings, mask(note, bench.settings), mask(gap, bench.settings), skipped=not judged)


def _in_turns(mutants: Sequence[Mutant]) -> list[Mutant]:
    """The first of each function, then the second of each, and so on."""
    turns = Counter[str]()

    def turn(mutant: Mutant) -> int:
        turns[mutant.group] += 1
        return turns[mutant.group]

    return sorted(mutants, key=turn)


def _hints(snapshot: Snapshot, mutants: Sequence[Mutant], related: set[str]) -> dict[str, object]:
    """The tests that the change touches, and those that name each mutated function."""
    names = {
        mutant.group: {name for name in mutant.scope.split(".") if not name.startswith("__")}
        for mutant in mutants
    }
    changed, naming = [], {group: list[str]() for group in names}
    for file in sorted(related):
        change = snapshot.by_path.get(file)
        for function in functions(module(text_of(snapshot.head, file) if file.endswith(".py") else "")):
            test, whole = "::".join([file, *scope(function), field(function, "name")]), decorated(function)
            if change and not change.added.isdisjoint(lines(whole)):
                changed.append(test)
            spoken = words(whole)
            for group in (group for group, wanted in names.items() if wanted & spoken):
                naming[group].append(test)
    return {"changed": changed, "naming": naming, "related": sorted(related)}


def _fate(number: int, trials: Trials) -> str:
    def within(trial: Trial) -> str:
        if number in trial.verdicts and trial.passing:
            return trial.verdicts[number].verdict
        return "undecided" if (trial.failing or trial.skipped) and not trial.passing else "untried"

    return min((within(trial) for _, trial in trials), key=_STRONGEST_FIRST.index)


def _gap(trials: Trials, related: set[str]) -> str:
    """Why no mutant was judged. Lack of time is no gap, and neither is one test that fails among others."""
    nothing_passes = not any(trial.passing for _, trial in trials)
    for suite, trial in trials:
        if trial.stopped:
            return f"{trial.stopped}; run the tests yourself to see why"
        for case in trial.failing:
            is_stuck = (
                (cure := suite.cure(case)) or "::" not in case.id or (nothing_passes and trial.verdicts)
            )
            if is_stuck and (nothing_passes or case.file in related):
                return f"{case.name} cannot run ({case.message}); {cure or f'repair that, or {GRANT}'}"
        if nothing_passes and trial.verdicts:
            return "every test was skipped; provide what they need"
    return ""


def _note(
    counts: Counter[str], mutants: Mapping[int, Mutant], fates: Mapping[int, str], trials: Trials
) -> str:
    def places(numbers: set[int]) -> str:
        return listed(f"{mutants[n].path}:{mutants[n].line}" for n in sorted(numbers))

    told = [
        f"of {counts.total()} mutants, {counts['killed']} killed, {counts['survived']} survived, "
        f"{counts['unreached']} run by no test, {counts['untried'] + counts['spared']} left untried"
    ]
    if counts["spared"]:
        told.append(f"{counts['spared']} of those are in functions that have a survivor")
    if counts["untried"]:
        told.append(max(trial.stopped for _, trial in trials) or "raise `mutation_seconds` to try more")
    if late := {n for _, trial in trials for n in trial.outlived if fates.get(n) == "untried"}:
        told.append(f"mutants at {places(late)} outlived the tests that there was time for")
    if unsure := {number for number, fate in fates.items() if fate == "undecided"}:
        doubts = [
            t
            for _, trial in trials
            for v in trial.verdicts.values()
            if v.verdict == "undecided"
            for t in v.tests
        ]
        doubts = doubts or [case.name for _, trial in trials for case in trial.failing] or ["all are skipped"]
        told.append(
            f"{len(unsure)} undecided at {places(unsure)}, since tests fail or do not run: {listed(doubts)}"
        )
    return "; ".join(told)


def _finding(own: Mapping[int, Mutant], fates: Mapping[int, str], trials: Trials) -> Finding:
    number, mutant = next(iter(own.items()))
    suite, trial = max(trials, key=lambda pair: len(pair[1].verdicts[number].tests))
    bench, tests = suite.bench, trial.verdicts[number].tests
    where, verb = mutant.scope or mutant.path, "pins" if fates[number] == "survived" else "runs"
    told = [
        f"line {m.line}: `{_brief(m.before)}` can become `{_brief(m.replacement)}`"
        + (", since no test runs it" if fates[n] == "unreached" else "")
        for n, m in list(own.items())[:_MOST_TOLD]
    ]
    more = f"; and {len(own) - len(told)} more" if len(own) > len(told) else ""
    passing, skipped = sum(t.passing for _, t in trials), sum(t.skipped for _, t in trials)
    reason = (
        f"Every test that runs this code passes with the fault in it ({len(tests)}: {listed(tests)})."
        if tests
        else f"None of the {passing} tests that pass runs this code."
    )
    first = sorted({test.partition("::")[0] for test in tests})
    return finding_at(
        bench.snapshot,
        mutant.path,
        range(mutant.line, mutant.line + 1),
        subject="mutation",
        lens="mutation",
        title=f"No test {verb} this change to {where}",
        severity="minor",
        scenario=f"The tests stay green on {'; on '.join(told)}{more}.",
        fix="Add a test that fails with this fault, or remove the code if nothing needs it.",
        state="confirmed",
        evidence="reproduced",
        reason=mask(reason + (f" Skipped, so not run: {skipped}." if skipped else ""), bench.settings),
        reproduction=unnoticed(suite, [mutant], first, trial.loaded, trial.options, trial.seconds),
    )


def _brief(code: str) -> str:
    flat = " ".join(code.split())
    return flat if len(flat) <= 80 else f"{flat[:79]}…"
