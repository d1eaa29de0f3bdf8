"""Tells the failures that the change caused from the old, the flaky and the merely slow, by running again."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rebut.core.runners import Case, Request, Results, Suite
from rebut.core.snapshot import Tree
from rebut.core.snapshot.changes import list_changes
from rebut.core.syntax import definitions
from rebut.lenses.probes.related import text_of

ROUNDS = 4
"""A test that fails at random half the time passes for a regression once in 2 ** (2 * ROUNDS + 1) reviews."""
EXTRA_SECONDS = 30
"""For each search that only sharpens a result: further rounds, the guilty hunk, the polluting test."""
_LEAST_PATIENCE, _SLOWDOWN = 3, 5
_MOST_ORDER_SEARCHES = 3


@dataclass(frozen=True)
class Regression:
    case: Case
    """As it failed on the head, traced."""
    results: Results
    request: Request
    after: Sequence[Case] | None = ()
    """The tests that must run before it; None for the whole suite."""
    is_new: bool = False


@dataclass
class Confirmation:
    suite: Suite
    seconds: float | None
    regressions: list[Regression] = field(default_factory=list)
    old: list[Case] = field(default_factory=list)
    flaky: list[Case] = field(default_factory=list)
    undecided: list[Case] = field(default_factory=list)
    """Time ran out, or the base could not tell."""

    async def judge(self, failing: Sequence[Case]) -> None:
        if ended := [case for case in failing if case.outcome != "hung"]:
            passing_alone = await self._confirm(ended, select(ended), ())
            if passing_alone:
                await self._in_suite_order(passing_alone)
        for case in failing:
            if case.outcome == "hung":
                await self._hang(case)

    async def _hang(self, case: Case) -> None:
        """A hang is a test that the base ends in a fraction of the time. Otherwise it may just be slow."""
        request = select([case])
        if case.seconds >= 1:
            brief = replace(request, patience=max(case.seconds / 2, _LEAST_PATIENCE))
            base = await self._on_base(brief)
            before = base.find(case) if not case.loading else None
            loads = case.loading and not any(other.bad for other in base.cases)
            if loads or (before and before.outcome == "passed" and before.seconds * 2 < case.seconds):
                # The watchdog also covers the runner's start.
                patience = max(_LEAST_PATIENCE, round(base.seconds * _SLOWDOWN))
                self.flaky += await self._confirm([case], replace(request, patience=patience), (), rounds=1)
                return
        self.undecided.append(case)

    async def _confirm(
        self, cases: Sequence[Case], request: Request, after: Sequence[Case] | None, rounds: int = ROUNDS
    ) -> list[Case]:
        """Files each case under its verdict, and returns those that `request` never makes fail."""
        snapshot = self.suite.bench.snapshot
        traced = replace(
            request, trace=[c.path for c in snapshot.changes if self.suite.runner.covers(c.path)]
        )
        standing = {case.id: Regression(case, Results(), request, after) for case in cases}
        passing, deadline = list[Case](), time.monotonic() + EXTRA_SECONDS
        for attempt in range(rounds):
            base = await self._on_base(request, attempt)
            for case in [regression.case for regression in standing.values()]:
                if (verdict := self._by_base(case, cases, base, attempt)) is not None:
                    verdict.append(standing.pop(case.id).case)
            if not standing:
                break
            # The first is not traced, since tracing could itself make a test fail or pass.
            head = await self._run(snapshot.head, traced if attempt == 1 or rounds == 1 else request, attempt)
            for name, regression in list(standing.items()):
                again = head.find(regression.case) or _loaded(regression.case, head)
                if again and again.outcome == regression.case.outcome:
                    if head.executed or not attempt:
                        is_new = not again.loading and not any(c.key == again.key for c in base.cases)
                        case = again.model_copy(update={"id": name})
                        standing[name] = Regression(case, head, request, after, is_new)
                elif again and again.outcome in ("passed", "skipped"):
                    (self.flaky if attempt else passing).append(standing.pop(name).case)
                elif not attempt:
                    self.undecided.append(standing.pop(name).case)
            if not standing or (attempt and time.monotonic() > deadline):
                break
        self.regressions += standing.values()
        return passing

    def _by_base(self, case: Case, failing: Sequence[Case], base: Results, attempt: int) -> list[Case] | None:
        """Where `case` belongs, unless the base leaves it standing."""
        before = next((other for other in base.cases if other.key == case.key), None)
        if before and before.outcome in ("hung", "unreached"):
            return self.undecided
        if before and before.bad:
            return None if _fails_further(case, before) else self.flaky if attempt else self.old
        if before:
            return None
        if any(other.loading and other.bad and other.file in ("", case.file) for other in base.cases):
            return self.old if case.loading else self.undecided
        # Moved, renamed, or with parameters that print differently each time.
        keys = {other.key for other in failing}
        gone = (other for other in base.cases if other.bad and other.key not in keys)
        return self.old if any(_gist(other.message) == _gist(case.message) for other in gone) else None

    async def _in_suite_order(self, cases: Sequence[Case]) -> None:
        """These fail among the others and pass alone: by chance, or because of what ran before them."""
        whole = await self._run(self.suite.bench.snapshot.head, Request(), attempt=1)
        searches = 0
        for case in cases:
            again = whole.find(case)
            if again and again.outcome == "passed":
                self.flaky.append(case)
            elif not again or again.outcome != case.outcome or searches == _MOST_ORDER_SEARCHES:
                self.undecided.append(case)
            else:
                searches += 1
                earlier = [other for other in whole.cases[: whole.cases.index(again)] if not other.bad]
                after = await self._polluters(case, earlier)
                request = Request() if after is None else select([*after, case])
                self.flaky += await self._confirm([case], request, after)

    async def _polluters(self, case: Case, earlier: Sequence[Case]) -> Sequence[Case] | None:
        """Halves `earlier` while `case` still fails after it."""

        async def fails_after(others: Sequence[Case]) -> bool:
            again = (await self._run(self.suite.bench.snapshot.head, select([*others, case]))).find(case)
            return bool(again and again.bad)

        deadline = time.monotonic() + EXTRA_SECONDS
        while len(earlier) > 1 and time.monotonic() < deadline:
            middle = len(earlier) // 2
            if await fails_after(earlier[middle:]):
                earlier = earlier[middle:]
            elif await fails_after(earlier[:middle]):
                earlier = earlier[:middle]
            else:
                break
        return earlier if len(earlier) <= 20 and await fails_after(earlier) else None

    async def _on_base(self, request: Request, attempt: int = 0) -> Results:
        base = self.suite.bench.snapshot.base
        if request.files and request.only is not None:
            sources = self._files_that_lost_tests()
            files = [file for file in dict.fromkeys([*request.files, *sources]) if _holds(base, file)]
            if not files:
                return Results()
            request = replace(request, files=files, only=[*request.only, *sources])
        elif not any(_holds(base, file) for file in self.suite.runner.files):
            return Results()
        return await self._run(base, request, attempt)

    def _files_that_lost_tests(self) -> list[str]:
        """A failing test that looks new may have come from one of these."""
        snapshot = self.suite.bench.snapshot

        def names(tree: Tree, path: str) -> set[str]:
            return {found.qualified for found in definitions(path, text_of(tree, path))}

        return [
            change.old_path
            for change in list_changes(snapshot.base, snapshot.head)
            if self.suite.runner.could_hold(change.old_path)
            if names(snapshot.base, change.old_path) - names(snapshot.head, change.old_path)
        ]

    async def _run(self, tree: Tree, request: Request, attempt: int = 0) -> Results:
        return await self.suite.run(tree, request, self.seconds, attempt=attempt)


def select(cases: Sequence[Case]) -> Request:
    """The least that runs `cases` again. A file that did not load is loaded, and none of its tests run."""
    files = list(dict.fromkeys(case.file for case in cases if case.file))
    return Request(files=files, only=list(dict.fromkeys(c.function for c in cases if not c.loading)))


def _loaded(case: Case, results: Results) -> Case | None:
    """A file that loads leaves no case of its own."""
    fine = case.loading and not any(other.bad and other.loading for other in results.cases)
    return case.model_copy(update={"outcome": "passed"}) if fine else None


def _holds(tree: Tree, path: str) -> bool:
    return path in tree.entries or any(name.startswith(f"{path}/") for name in tree.entries)


def _fails_further(case: Case, before: Case) -> bool:
    """Whether a subtest fails that did not. Its label may have shifted, and so may its message."""
    now, then = ([failure for failure in side.failures if failure.subtest] for side in (case, before))
    labels, messages = {f.subtest for f in then}, {_gist(f.message) for f in then}
    unknown = any(f.subtest not in labels and _gist(f.message) not in messages for f in now)
    return bool(then) and (len(now) > len(then) or unknown)


def _gist(message: str) -> str:
    return re.sub(r"0x[0-9a-f]+", "", message)
