"""Runs the new tests, with their checks made to fail and on the base's source, to settle what reading suspects."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rebut.core.bench import Bench
from rebut.core.location import finding_at
from rebut.core.runners import Case, Request, Results, Suite, find_suites
from rebut.core.runners.grafting import graft
from rebut.core.runners.python import PythonRunner
from rebut.core.runners.suites import REPAIR
from rebut.core.schemas import Finding, Reproduction
from rebut.core.snapshot import Snapshot, Tree
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes.mutation.reproduction import Edit, applied, undoing, unnoticed
from rebut.lenses.probes.nodes import lines_of, spelling
from rebut.lenses.probes.runs import full_runs
from rebut.lenses.probes.texts import listed, words
from rebut.lenses.probes.vacuity.behaviour import changed_behaviour
from rebut.lenses.probes.vacuity.novelty import NewTest, new_names, new_tests
from rebut.lenses.probes.vacuity.suspects import WORDS, Suspect, suspects

_ABSENT = re.compile(
    r"ImportError|ModuleNotFound|NameError|(?<!NoneType. object )has no attribute|unexpected keyword"
)
_PATIENCE = 20
"""A test of a fix for an endless loop hangs on the base."""


async def find_vacuity(bench: Bench) -> ProbeResult:
    snapshot = bench.snapshot
    if snapshot.base.id == snapshot.head.id or not (tests := await asyncio.to_thread(new_tests, snapshot)):
        return ProbeResult([], "the change has no new Python tests, and only those are judged", skipped=True)
    everything = await find_suites(bench)
    inquiries = [
        _Inquiry(suite, own)
        for suite in everything
        if isinstance(suite.runner, PythonRunner)
        if (own := [test for test in tests if test.path in suite.runner.files])
    ]
    if not inquiries:
        return ProbeResult([], "the new tests belong to no suite that rebut runs", skipped=True)
    findings = [finding for inquiry in inquiries for finding in await inquiry.hollow_tests()]
    notes = [f"judged {len(tests)} new or extended tests"]
    if len(findings) < len(tests) and (files := await asyncio.to_thread(changed_behaviour, snapshot)):
        answers = [await inquiry.all_pass_on_base(everything) for inquiry in inquiries]
        if all(answers) and not _has_new_doctests(snapshot):
            findings.append(inquiries[0].unpinned(files, tests))
    if unrun := [test for inquiry in inquiries for test in inquiry.unrun]:
        notes.append(f"not judged, since they were skipped, failed or took too long: {listed(unrun)}")
    gap = "; ".join(dict.fromkeys(gap for inquiry in inquiries for gap in inquiry.gaps[:1]))
    none_judged = not findings and {test.id for test in tests}.issubset(unrun)
    return ProbeResult(findings, "; ".join(notes), gap, none_judged)


@dataclass
class _Inquiry:
    suite: Suite
    tests: Sequence[NewTest]
    unrun: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    _on_base: Results | None = None

    async def hollow_tests(self) -> list[Finding]:
        """A suspect stands if it passes with its checks made to fail, and guards against no crash of the base."""
        snapshot = self.suite.bench.snapshot
        if not (found := await asyncio.to_thread(suspects, snapshot.head, self.tests)):
            return []
        edits = applied(snapshot.head, [edit for suspect in found for edit in suspect.sabotage])
        head = await self._run(snapshot.head, [suspect.test for suspect in found], edits)
        for suspect in found:
            cases = _cases(head, suspect.test)
            caught = suspect.sabotage and any(case.bad and not case.loading for case in cases)
            if not caught and not any(case.outcome == "passed" for case in cases):
                self._leave_out(suspect.test, cases)
        if not (standing := [suspect for suspect in found if _passes(_cases(head, suspect.test))]):
            return []
        base, names = await self._base(), await asyncio.to_thread(new_names, snapshot)
        return [
            self._hollow(s, head)
            for s in standing
            if not _guards_a_crash(s.test, _cases(base, s.test), names)
        ]

    async def all_pass_on_base(self, everything: Sequence[Suite]) -> bool:
        """And no other test of the changed files, such as one whose expectation was rewritten, fails there."""
        base = await self._base()
        for test in self.tests:
            cases = _cases(base, test)
            if any(map(self.suite.cure, cases)) or not any(c.outcome == "passed" or c.bad for c in cases):
                self._leave_out(test, cases)
        if not all(_passes(_cases(base, test)) for test in self.tests):
            return False
        bench, runner = self.suite.bench, self.suite.runner
        touched = [
            change.path for change in bench.snapshot.changes if change.hunks and runner.supports(change.path)
        ]
        request = Request(files=touched if set(touched) <= set(runner.files) else None)
        others = await self.suite.run(await self._grafted(), request, bench.settings.test_seconds)
        runs = await full_runs(everything, bench.snapshot.head)
        head = next(results for suite, results in runs if suite == self.suite)
        if head is None or any(case.outcome == "unreached" for case in others.cases):
            self.unrun += [test.id for test in self.tests]
            return False
        pinning = (case for case in others.cases if case.bad and not ((now := head.find(case)) and now.bad))
        return not any(pinning) and all(_passes(_cases(head, test)) for test in self.tests)

    def unpinned(self, files: Sequence[str], tests: Sequence[NewTest]) -> Finding:
        assert self._on_base
        edits = undoing(self.suite.bench.snapshot, self.suite.runner)
        own = sorted({test.path for test in self.tests})
        return self._finding(
            self.tests[0],
            "unpinned",
            title=f"No new test fails without the change to {listed(files)}",
            scenario=f"With the base's source, every new test still passes: {listed(test.id for test in tests)}.",
            fix="Add a case that fails before the change and passes after it.",
            reason="rebut ran the head's tests on the base's source.",
            reproduction=self._unnoticed(edits, own, self._on_base),
        )

    def _hollow(self, suspect: Suspect, head: Results) -> Finding:
        what, reason = WORDS[suspect.kind]
        return self._finding(
            suspect.test,
            "hollow",
            title=f"New test {suspect.test.id.partition('::')[2]} {what}",
            scenario=f"{suspect.test.id} stays green whatever result the code gives, since it {what}.",
            fix="Assert on a result of the code, in a place that the test always reaches.",
            reason=f"{reason} It guards against no crash of the base.",
            evidence="reproduced" if suspect.sabotage else "cited",
            reproduction=self._unnoticed(suspect.sabotage, [suspect.test.id], head),
        )

    def _finding(self, test: NewTest, subject: str, **fields: object) -> Finding:
        fixed = {"lens": "vacuity", "severity": "minor", "state": "confirmed", "evidence": "reproduced"}
        place = lines_of(test.node)[:1]
        return finding_at(
            self.suite.bench.snapshot, test.path, place, side="head", subject=subject, **fixed | fields
        )

    def _unnoticed(self, edits: Sequence[Edit], tests: Sequence[str], run: Results) -> Reproduction | None:
        return unnoticed(self.suite, edits, tests, [], run.options, run.seconds) if edits else None

    def _leave_out(self, test: NewTest, cases: Sequence[Case]) -> None:
        self.unrun.append(test.id)
        for case in cases:
            if cure := self.suite.cure(case) or (REPAIR if case.bad and not case.id else ""):
                self.gaps.append(f"{case.name} cannot run ({case.message}); {cure}")

    async def _base(self) -> Results:
        self._on_base = self._on_base or await self._run(await self._grafted(), self.tests)
        return self._on_base

    async def _grafted(self) -> Tree:
        snapshot = self.suite.bench.snapshot
        return await asyncio.to_thread(graft, self.suite.runner, snapshot.base, snapshot.head)

    async def _run(
        self, tree: Tree, tests: Sequence[NewTest], edits: dict[str, str] | None = None
    ) -> Results:
        # A method of a mixin runs under the names of other classes.
        only = [test.path if test.is_inherited else test.id for test in tests]
        request = Request(files=sorted({test.path for test in tests}), only=only, patience=_PATIENCE)
        return await self.suite.run(tree, request, self.suite.bench.settings.test_seconds, edits=edits)


def _cases(results: Results, test: NewTest) -> list[Case]:
    """Its own, or else those that kept it from loading."""
    name = test.id.rpartition("::")[2]
    own = [
        case
        for case in results.cases
        if case.function == test.id
        or (test.is_inherited and case.file == test.path and case.function.endswith(f"::{name}"))
    ]
    return own or [case for case in results.cases if case.loading and test.path.startswith(case.file)]


def _passes(cases: Sequence[Case]) -> bool:
    return bool(cases) and all(case.outcome == "passed" for case in cases)


def _guards_a_crash(test: NewTest, on_base: Sequence[Case], new: set[str]) -> bool:
    """To fail there only for want of a name that the change brings is not enough."""
    uses_new = not new.isdisjoint(words(spelling(test.node)))
    for case in on_base:
        absent = _ABSENT.search(case.message) and new.intersection(re.findall(r"(\w+)'", case.message))
        if case.outcome != "passed" and not (absent and uses_new):
            return True
    return False


def _has_new_doctests(snapshot: Snapshot) -> bool:
    """They might be what pins the change, and cannot be run without it."""
    python = (change for change in snapshot.changes if change.path.endswith(".py") and change.added)
    sources = ((snapshot.head.lines(change.path), change.added) for change in python)
    return any(rows[line - 1].lstrip().startswith(">>>") for rows, added in sources for line in added)
