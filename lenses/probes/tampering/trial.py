"""The runs that the verdicts rest on: either side's tests, against either side's code."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

from rebut.core.runners import Case, Request, Results, Suite
from rebut.core.runners.grafting import edited, graft
from rebut.core.runners.sites import sites
from rebut.core.snapshot import Hunk, Snapshot, Tree
from rebut.lenses.probes.blame import MOST_UNDONE, undone
from rebut.lenses.probes.confirming import LEAST_PATIENCE, ROUNDS, SLOWDOWN, attempts, select
from rebut.lenses.probes.runs import rerun_seconds
from rebut.lenses.probes.tampering.mending import Names, changed_names, mended, with_moves
from rebut.lenses.probes.tampering.scope import affected, touched_files
from rebut.lenses.probes.texts import text_of

_PATIENCE = 60
_MOST_TRACED = 500


@dataclass
class Trial:
    suite: Suite
    request: Request
    """The old tests that the change can have affected."""
    touched: Sequence[str]
    """The files on the tests' side that changed."""
    moved: dict[str, str]
    """The head's path for each renamed file."""
    names: Names
    tests: Tree
    """The base, with the change's renames carried into its tests."""
    old: Tree
    """The head's code with those tests."""
    _done: dict[str, Results] = field(default_factory=dict)
    _undone: dict[tuple[str, Hunk], tuple[Tree, Tree]] = field(default_factory=dict)

    @property
    def snapshot(self) -> Snapshot:
        return self.suite.bench.snapshot

    @cached_property
    def new_on_base(self) -> Tree:
        return graft(self.suite.runner, self.snapshot.base, self.snapshot.head)

    async def run(self, tree: Tree, request: Request, attempt: int = 0) -> Results:
        request = replace(request, patience=self.request.patience)
        key = f"{tree.id} {request} {attempt}"
        if key not in self._done:
            seconds = rerun_seconds(self.suite.bench)
            self._done[key] = await self.suite.run(tree, request, seconds, attempt=attempt)
        return self._done[key]

    async def first_run(self) -> Results:
        """The old tests on the head's code. It waits long for them only where they are slow on the base too."""
        patience = min(_PATIENCE, self.suite.bench.settings.test_seconds or _PATIENCE)
        hasty = replace(self.request, patience=patience)
        results = await self.suite.run(self.old, hasty, rerun_seconds(self.suite.bench))
        if any(case.outcome == "hung" for case in results.cases):
            enough = SLOWDOWN * (await self.run(self.snapshot.base, self.request)).seconds
            if enough > patience:
                return await self.run(self.old, self.request)
            self.request = replace(self.request, patience=ceil(max(enough, min(patience, LEAST_PATIENCE))))
        return results

    async def again(self, tree: Tree, case: Case, request: Request | None = None) -> Case | None:
        """How `case` fares on `tree`. Where its file does not load, the loading stands for it."""
        return outcome(await self.run(tree, request or select([case])), case)

    async def steady(self, cases: Sequence[Case], before: Results) -> list[Case]:
        """The old cases that fail on the head's code every time, and never vary on the base's."""
        standing, request = list(cases), select(cases)
        rounds = 2 if any(case.outcome == "hung" for case in cases) else ROUNDS
        for attempt in attempts(range(1, rounds), standing):
            results = await self.run(self.old, request, attempt)
            standing[:] = [case for case in standing if is_bad(outcome(results, case))]
        for attempt in attempts(range(1, rounds), standing):
            results = await self.run(self.snapshot.base, request, attempt + rounds)
            standing[:] = [c for c in standing if is_bad(outcome(results, c)) == is_bad(outcome(before, c))]
        return standing

    async def repaired(self, case: Case, among: Request) -> Tree | None:
        """The head with the one hunk undone that makes old `case` fail, where the source has several."""
        runner, snapshot = self.suite.runner, self.snapshot
        edits = [c for c in snapshot.changes if c.status != "added" and not runner.supports(c.path)]
        hunks = [(change, hunk) for change in edits if runner.covers(change.path) for hunk in change.hunks]
        if len(hunks) < 2:
            return None
        traced = await self.again(self.old, case, replace(among, trace=sorted({c.path for c, _ in hunks})))
        ran = traced.executed if traced else {}
        hunks.sort(key=lambda at: ran.get(at[0].path, set()).isdisjoint([at[1].new.start, *at[1].new]))
        for change, hunk in hunks[:MOST_UNDONE]:
            if (change.path, hunk) not in self._undone:
                tree = await asyncio.to_thread(edited, snapshot.head, undone(snapshot, change, hunk))
                with_old_tests = await asyncio.to_thread(graft, runner, tree, self.tests)
                self._undone[change.path, hunk] = tree, with_old_tests
            tree, with_old_tests = self._undone[change.path, hunk]
            again = await self.again(with_old_tests, case, among)
            if again and again.outcome == "passed":
                return tree
        return None

    async def functions_run(self, tree: Tree, case: Case) -> set[str]:
        """The project's own that the test itself runs, past its imports. Lines outside any have an empty name."""
        runner = self.suite.runner
        source = [path for path in tree.entries if runner.covers(path) and not runner.supports(path)]
        again = await self.again(tree, case, replace(select([case]), trace=source[:_MOST_TRACED]))
        names = set()
        for path, lines in (again.executed if again else {}).items():
            found = sites(path, text_of(tree, path))
            for line in lines:
                names.add(next((site.name for site in reversed(found) if site.start <= line <= site.end), ""))
        return names


def prepare(suite: Suite, settings_files: Sequence[str]) -> Trial | None:
    """None when the change leaves all of the suite's old tests alone."""
    runner, snapshot = suite.runner, suite.bench.snapshot
    old = graft(runner, snapshot.head, snapshot.base)
    touched = sorted({*touched_files(snapshot, old), *settings_files})
    if not (request := affected(runner, old, snapshot.head, touched)):
        return None
    changes = with_moves(snapshot)
    moved = {change.old_path: change.path for change in changes if change.status == "renamed"}
    names, repairs = changed_names(snapshot, runner, changes), {}
    for path in filter(runner.supports, touched):
        before = text_of(snapshot.base, path)
        if (after := mended(path, before, text_of(snapshot.head, moved.get(path, path)), names)) != before:
            repairs[path] = after
    tests, old = edited(snapshot.base, repairs), edited(old, repairs)
    return Trial(suite, request, touched, moved, names, tests, old)


def outcome(results: Results, case: Case) -> Case | None:
    loading = (other for other in results.cases if other.loading and other.file in ("", case.file))
    return results.find(case) or next(loading, None)


def is_bad(case: Case | None) -> bool:
    return bool(case and case.bad)
