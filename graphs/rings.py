"""The two rings around a coder's work. Each returns what failed, and raises GapError for what could not run."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rebut.core.bench import Bench
from rebut.core.blueprint import Item
from rebut.core.delivery import Delivery, Tests, was_read
from rebut.core.dossier import nearest
from rebut.core.errors import GapError
from rebut.core.runners import Case, find_suites
from rebut.core.runners.grafting import edited
from rebut.core.schemas import Finding, at_least
from rebut.core.snapshot import Tree
from rebut.core.spec import Spec, heading
from rebut.graphs.checking import Checking
from rebut.graphs.context import Context
from rebut.graphs.delivery import delivery_graph
from rebut.graphs.failure import Failure
from rebut.graphs.running import run_graph
from rebut.graphs.site import Site
from rebut.lenses.probes.runs import full_runs
from rebut.verifiers.checks import run_checks
from rebut.verifiers.refuter import verify
from rebut.verifiers.reproduction import passed, run_reproduction


class Red(NamedTuple):
    """The tests that the code must make pass, and the tree on which they failed."""

    tree: Tree
    cases: Sequence[Case] = ()


@dataclass
class Rings:
    """On one tree of one item."""

    site: Site
    item: Item
    spec: Spec
    bench: Bench
    findings: list[Finding] = field(default_factory=list)
    delivery: Delivery | None = None

    def __post_init__(self) -> None:
        shared = self.site.review
        critic = shared.critic if self.item.high_risk else None
        self._review: Context = replace(shared, bench=self.bench, critic=critic, _started={})
        self._checking = Checking(self._review, self.spec, self.site.checkers)

    async def red(self) -> tuple[list[Failure], Red]:
        snapshot = self.bench.snapshot
        if not snapshot.changes:
            return [Failure("red", "no test was written")], Red(snapshot.head)
        now, before = await asyncio.gather(self._cases(snapshot.head), self._cases(snapshot.base))
        known = _failing(before)
        failing = [case for case in now if case.bad and case.id not in known]
        failure = Failure("red", "no new test fails; write one that the runner collects")
        return [] if failing else [failure], Red(snapshot.head, failing)

    async def inner(self, red: Red, reproduced: Sequence[Finding]) -> list[Failure]:
        """Cheapest first, and no further than the first stage that fails."""
        snapshot = self.bench.snapshot
        if not snapshot.changes:
            return [Failure("work", "nothing was changed")]
        failed = await run_checks(self.bench, snapshot.head, snapshot.by_path, whole=True)
        failures = [Failure(f"check {name}", output) for name, output in failed.items()]
        try:
            return (
                failures or await self._tests(red) or await self._repeat(reproduced) or await self._probes()
            )
        finally:
            await self._review.stop()

    async def outer(self) -> tuple[list[Failure], list[str]]:
        """The failures, and the gaps. A probe runs again only to have its escalations held against the spec."""
        doubted = {finding.lens for finding in self.findings if finding.state == "escalated"}
        probes = [name for name in self._review.selection.probes if name in doubted]
        review = replace(self._review, selection=self._review.selection._replace(probes=probes))
        state = await run_graph(delivery_graph, replace(self._checking, review=review), {})
        report = state["report"]
        self.findings = [f for f in self.findings if f.lens not in probes] + report.standing
        self.delivery = Delivery(
            spec=self.spec,
            edits=list(self.bench.snapshot.by_path),
            tree=self.bench.snapshot.head.id,
            # As the inner ring found, which excuses what failed before the item.
            tests=Tests(outcome="passed"),
            review=report,
            was_reviewed=was_read(report),
            checks=state["checks"],
        )
        drift = [
            Failure(f"drift from {heading(check.dimension)}", check.reason)
            for check in self.delivery.checks
            if check.verdict == "fail"
        ]
        return drift + [
            Failure.of_finding(f) for f in report.confirmed if self._blocks(f)
        ], self.delivery.gaps

    async def refutes(self, finding: Finding, objection: str) -> bool:
        """Whether fresh refuters side with the coder. What was shown by running is not open to argument."""
        if finding.evidence == "reproduced" or not self.delivery or not self._review.refuters:
            return False
        shard = nearest(await self._review.shards(), finding.file, finding.line)
        claim = finding.model_copy(
            update={"scenario": f"{finding.scenario}\nThe author objects: {objection}"}
        )
        critic = self._review.critic.agents if self._review.critic else None
        return (await verify(self._review.refuters, self.bench, shard, claim, critic)).state == "refuted"

    async def _cases(self, tree: Tree) -> list[Case]:
        runs = await full_runs(await find_suites(self.bench), tree)
        return [case for _, results in runs if results for case in results.cases]

    async def _hidden(self, red: Red) -> list[Case]:
        """A red file that did not load named no test. If it has been edited since, it is loaded on the new code."""
        head = self.bench.snapshot.head
        files = {case.file: red.tree.entries.get(case.file) for case in red.cases if case.loading}
        changed = {file: entry for file, entry in files.items() if entry != head.entries.get(file)}
        cases = await self._cases(await asyncio.to_thread(edited, head, changed)) if changed else []
        return [case for case in cases if case.file in changed and case.outcome != "skipped"]

    async def _tests(self, red: Red) -> list[Failure]:
        suite, before = await asyncio.gather(self._checking.suite(), self._cases(self.bench.snapshot.base))
        known = _failing(before)
        if failing := [case for case in suite.cases if case.bad and case.id not in known]:
            return [Failure.of_test(case, self.bench.settings) for case in failing]
        if suite.tests.outcome == "not_run" and not (suite.cases or before):
            raise GapError(f"the suite did not run: {suite.tests.reason}")
        if not suite.cases or any(case.outcome == "unreached" for case in suite.cases):
            return [Failure("tests", suite.tests.reason)]
        lost = await self._lost(suite.cases, before, red)
        if not (lost or _passing(suite.cases)):
            raise GapError(f"no test passed: {suite.tests.reason or '; '.join(suite.tests.failing[:3])}")
        self.site.tested[self.bench.snapshot.head.id] = suite.tests
        if lost:
            return [
                Failure("lost test", f"{name} was deleted, renamed or skipped; restore it") for name in lost
            ]
        return self._coverage(suite.tests.changed_lines_covered)

    async def _lost(self, now: Sequence[Case], before: Sequence[Case], red: Red) -> list[str]:
        """The tests that passed before the item, or were written at red, and do not pass now."""
        passing, old, known = _passing(now), _passing(before), _failing(before)
        written = [*red.cases, *await self._hidden(red)]
        owed = old | {case.function for case in written if not case.loading and case.id not in known}
        lost = sorted(name for name in owed - passing if not self._is_dropped(name))
        if not lost and passing <= old and all(case.loading for case in red.cases):
            return [
                case.name for case in red.cases
            ]  # they were files that did not load, and no test came of them
        return lost

    def _coverage(self, covered: float | None) -> list[Failure]:
        if not (floor := self.bench.settings.min_coverage):
            return []
        if covered is None:
            raise GapError("min_coverage is set, and rebut can measure coverage only for Python")
        if covered < floor:
            return [Failure("coverage", f"the tests run {covered:g}% of the changed lines, not {floor:g}%")]
        return []

    async def _repeat(self, reproduced: Sequence[Finding]) -> list[Failure]:
        """A finder's silence in a later round does not close what was shown by running."""
        head = self.bench.snapshot.head
        return [
            Failure.of_finding(finding)
            for finding in reproduced
            if finding.reproduction
            and not passed(await run_reproduction(self.bench, head, finding.reproduction))
        ]

    async def _probes(self) -> list[Failure]:
        alone = replace(self._review, refuters=None, _started={})
        results = await asyncio.gather(*map(alone.probe, alone.probes))
        self.findings = [
            finding
            for result in results
            for finding in result.findings
            if finding.state != "refuted" and not (alone.is_dismissed(finding) or self._is_excused(finding))
        ]
        failures = [Failure.of_finding(finding) for finding in self.findings if self._blocks(finding)]
        gaps = [
            f"{name}: {result.gap}" for name, result in zip(alone.probes, results, strict=True) if result.gap
        ]
        if gaps and not failures:
            raise GapError("; ".join(gaps))
        return failures

    def _is_dropped(self, test: str) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", test) for name in self.item.drops)

    def _is_excused(self, finding: Finding) -> bool:
        return finding.state == "escalated" and self._is_dropped(finding.title)

    def _blocks(self, finding: Finding) -> bool:
        return at_least(finding.severity, "major") or at_least(finding.severity, self.bench.settings.fail_on)


def _passing(cases: Sequence[Case]) -> set[str]:
    return {case.function for case in cases if case.outcome == "passed"}


def _failing(cases: Sequence[Case]) -> set[str]:
    return {case.id for case in cases if case.bad}
