"""Chooses the mutants, and puts them before each suite until they are killed or the time is spent."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from rebut.core.bench import Bench
from rebut.core.runners import find_suites
from rebut.core.runners.python import PythonRunner, has_python_tests
from rebut.core.snapshot import Snapshot
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes.mutation.fates import Fates
from rebut.lenses.probes.mutation.mutants import Mutant, changed_mutants
from rebut.lenses.probes.mutation.noise import is_source
from rebut.lenses.probes.mutation.trial import Trial, hold_trial
from rebut.lenses.probes.nodes import field, lines_of, spelling
from rebut.lenses.probes.runs import related_tests
from rebut.lenses.probes.shapes import decorated, functions, module, scope
from rebut.lenses.probes.texts import text_of, words

MOST_MUTANTS = 3000
_NO_TESTS = "the project has no Python tests that rebut can run"


async def find_survivors(bench: Bench) -> ProbeResult:
    snapshot = bench.snapshot
    if snapshot.base.id == snapshot.head.id or not any(map(is_source, snapshot.changes)):
        return ProbeResult([], "no Python source changed, and only Python is mutated", skipped=True)
    if not await asyncio.to_thread(has_python_tests, snapshot.head):
        return ProbeResult([], _NO_TESTS, skipped=True)
    if not (found := await asyncio.to_thread(list, islice(changed_mutants(snapshot), MOST_MUTANTS + 1))):
        return ProbeResult([], "the changed lines hold nothing to mutate", skipped=True)
    everything = await find_suites(bench)
    if not (suites := [suite for suite in everything if isinstance(suite.runner, PythonRunner)]):
        return ProbeResult([], _NO_TESTS, skipped=True)
    related = (await related_tests(bench, everything)).files
    fates = Fates(dict(enumerate(found[:MOST_MUTANTS], 1)))
    hints = await asyncio.to_thread(_hints, snapshot, found, related)
    deadline = time.monotonic() + bench.settings.mutation_seconds
    for suite in sorted(suites, key=lambda suite: related.isdisjoint(suite.runner.files)):
        standing, left = fates.standing(), deadline - time.monotonic()
        fates.add(suite, await hold_trial(suite, standing, hints, left) if standing and left > 0 else Trial())
    findings = await asyncio.to_thread(fates.findings)
    judged = bool(findings) or len(fates.standing()) < len(fates.mutants)
    gap, note = "" if judged and not fates.were_cut_short() else fates.gap(related), fates.note()
    if len(found) > MOST_MUTANTS:
        note += f"; the change has more mutants than the {MOST_MUTANTS:,} that rebut makes"
    return ProbeResult(findings, note, gap, skipped=not judged)


def _hints(snapshot: Snapshot, mutants: Iterable[Mutant], related: set[str]) -> dict[str, object]:
    """The tests that the change touches, and those that name each mutated function."""
    changed, naming, groups = list[str](), dict[str, list[str]](), defaultdict[str, set[str]](set)
    for mutant in mutants:
        naming[mutant.group] = []
        for name in mutant.scope.split("."):
            if not name.startswith("__"):
                groups[name].add(mutant.group)
    for file in sorted(file for file in related if file.endswith(".py")):
        change = snapshot.by_path.get(file)
        for function in functions(module(text_of(snapshot.head, file))):
            test, whole = "::".join([file, *scope(function), field(function, "name")]), decorated(function)
            if change and not change.added.isdisjoint(lines_of(whole)):
                changed.append(test)
            for group in {group for word in words(spelling(whole)) for group in groups.get(word, ())}:
                naming[group].append(test)
    return {"changed": changed, "naming": naming, "related": sorted(related)}
