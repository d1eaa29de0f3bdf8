"""One attempt at an item: its rounds, and the breakers that count them."""

import asyncio
from collections import Counter

from rebut.core.blueprint import Item
from rebut.core.building import BuildRound, Status
from rebut.core.delivery import Disposition
from rebut.core.events import Event
from rebut.core.schemas import Finding
from rebut.core.snapshot import Tree
from rebut.core.spec import write_spec
from rebut.graphs.failure import Failure
from rebut.graphs.rings import Red, Rings
from rebut.graphs.site import Site
from rebut.lenses.coder import Work, ask_coder
from rebut.lenses.worktree import Edit, Worktree, Write

MAX_REPEATS = 3
MAX_ROUNDS = 8
_MOST_TOLD = 12


class Attempt:
    def __init__(self, site: Site, item: Item, whole: Item, base: Tree) -> None:
        """`item` is `whole`, or a half of it."""
        self._site, self._item, self._record = site, item, site.items[whole.id]
        self._spec = site.blueprint.spec_of(item)
        self.worktree = Worktree(site.review.bench, base, item)
        self.status: Status | None = None
        self.reason = self.summary = ""
        self.failures: list[Failure] = []
        self._rounds: list[BuildRound] = []
        self._seen: Counter[str] = Counter()
        self._red = Red(base)
        self._reproduced: dict[str, Finding] = {}
        self._rejected: list[Finding] = []
        self._rings: dict[str, Rings] = {}
        self._reviewed: dict[str, tuple[list[Failure], list[str]]] = {}
        """By tree, so that handing in the same work again cannot draw another verdict."""

    @property
    def is_reviewable(self) -> bool:
        return self._rounds[-1].step == "green" and not (self.failures or self.status)

    async def code(self) -> None:
        item, worktree, number = self._item, self.worktree, len(self._rounds) + 1
        step = BuildRound(
            item=item.id, step="red" if worktree.tests_only else "green", ring="inner", failures=[]
        )
        self._rounds.append(step)
        self._record.rounds.append(step)
        self._tell("started")
        failures = self.failures[:_MOST_TOLD]
        told = await worktree.as_first_told(
            [number, *(failure.gist for failure in failures)],
            [f"### {failure}\n{failure.detail}" for failure in failures],
        )
        work = await ask_coder(self._site.coders, worktree, item, write_spec(self._spec), told, number)
        self.summary = work.summary
        await self._dispose(work)
        self.failures = []
        changes: list[Write | Edit] = [*work.files, *work.edits]
        for change in changes:
            try:
                await asyncio.to_thread(worktree.apply, change)
            except ValueError as error:
                self.failures.append(Failure("edit", str(error)))
        if work.blueprint_defect.strip():
            self.end("escalated", f"the coder faults the blueprint: {work.blueprint_defect}")

    async def inner(self) -> None:
        if self.failures:
            return
        base, tree = self.worktree.base, self.worktree.tree
        if tree.id in self._reviewed:
            return
        bench = await self._site.bench(self._item.id, base, tree, write_spec(self._spec))
        rings = self._rings[tree.id] = Rings(self._site, self._item, self._spec, bench)
        async with self._site.review.budget.deadline():
            if self.worktree.tests_only:
                self.failures, self._red = await rings.red()
                self.worktree.tests_only = bool(self.failures)
            else:
                self.failures = await rings.inner(self._red, list(self._reproduced.values()))
        self._record.findings = rings.findings

    async def outer(self) -> None:
        tree = self.worktree.tree
        rings, self._rounds[-1].ring = self._rings[tree.id], "outer"
        if tree.id not in self._reviewed:
            self._reviewed[tree.id] = await rings.outer()
        failures, gaps = self._reviewed[tree.id]
        self.failures = [f for f in failures if not (f.finding and self._was_rejected(f.finding))]
        self._record.findings = [finding for finding in rings.findings if not self._was_rejected(finding)]
        shown = (failure.finding for failure in self.failures if failure.finding)
        self._reproduced |= {finding.id: finding for finding in shown if finding.evidence == "reproduced"}
        for entry in self._record.dispositions:
            if entry.answer == "fix":
                entry.accepted = all(finding.id != entry.finding for finding in rings.findings)
        if self.failures:
            return
        if gaps:
            waits = any(finding.state == "escalated" for finding in self._record.findings)
            self.end("escalated" if waits else "incomplete", "; ".join(gaps))
        elif rings.delivery:
            self._record.criteria += [part for check in rings.delivery.checks for part in check.criteria]
            self.end("converged", "")

    def count(self) -> None:
        """Closes a round."""
        self._rounds[-1].failures = [str(failure)[:600] for failure in self.failures[:_MOST_TOLD]]
        self._tell("found" if self.failures or self.status not in (None, "converged") else "clean")
        self._seen.update({failure.fingerprint for failure in self.failures})
        if self.status:
            return
        if again := [failure for failure in self.failures if self._seen[failure.fingerprint] >= MAX_REPEATS]:
            self._trip("escalated", f"the same failure came {MAX_REPEATS} times: {str(again[0])[:600]}")
        elif len(self._rounds) == MAX_ROUNDS:
            last = "".join(f"; the last failure: {failure}" for failure in self._rounds[-1].failures[:1])
            self._trip("given_up", f"it did not converge in {MAX_ROUNDS} rounds{last}")

    def end(self, status: Status, reason: str) -> None:
        self.status, self.reason = self.status or status, self.reason or reason

    async def _dispose(self, work: Work) -> None:
        """A finding with no answer is taken as fixed, which the next review must bear out."""
        answers = {answer.finding: answer for answer in work.dispositions}
        for finding in (failure.finding for failure in self.failures if failure.finding):
            entry = Disposition(finding=finding.id, title=finding.title, answer="fix", accepted=False)
            if given := answers.get(finding.id):
                entry.answer, entry.reason = given.answer, given.reason
            self._record.dispositions.append(entry)
            if entry.answer == "escalate":
                entry.accepted = True
                self.end("escalated", f"the coder asks a person about {finding.title}: {entry.reason}")
            elif entry.answer == "reject":
                rings = next((r for r in self._rings.values() if finding in r.findings), None)
                entry.accepted = bool(rings and await rings.refutes(finding, entry.reason))
                if entry.accepted:
                    self._rejected.append(finding)

    def _was_rejected(self, finding: Finding) -> bool:
        """An id stands for the lines alone, and another defect may be found on them."""
        return finding.evidence != "reproduced" and any(
            (finding.id, finding.title) == (earlier.id, earlier.title) for earlier in self._rejected
        )

    def _trip(self, status: Status, reason: str) -> None:
        self._site.breakers.append(f"{self._item.id}: {reason}")
        self.end(status, reason)

    def _tell(self, status: str) -> None:
        name = f"{self._item.id}, round {len(self._rounds)}"
        self._site.review.notify(Event("lens", name, name, status))
