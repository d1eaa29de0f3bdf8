"""Tells the failures that the change caused from the old, the flaky and the merely slow, by running again."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

from rebut.core.runners import Case, Request, Results, Suite
from rebut.core.runners.cases import passed
from rebut.core.snapshot import Tree
from rebut.core.snapshot.changes import list_changes
from rebut.lenses.probes.texts import defined_in

ROUNDS = 4
"""Further runs on each side. A test that fails on the toss of a coin gets through once in 512 reviews."""
EXTRA_SECONDS = 30
"""For each search that only sharpens a result: further rounds, the guilty hunk, the polluting test."""
LEAST_PATIENCE, SLOWDOWN = 10, 5
"""A test has hung once it takes that many seconds, and that many times as long as on the base."""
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

    _on_head: set[str] = field(default_factory=set)

    async def judge(self, head: Results) -> None:
        self._on_head = {case.key for case in head.cases}
        failing = [case for case in head.cases if case.bad]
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
            base = await self._on_base(replace(request, patience=case.seconds / 2))
            before = fared(case, base)
            if before and before.outcome == "passed" and base.seconds:
                least = min(self.suite.bench.settings.test_seconds or LEAST_PATIENCE, LEAST_PATIENCE)
                request = replace(request, patience=ceil(max(least, base.seconds * SLOWDOWN)))
                self.flaky += await self._confirm([case], request, (), rounds=1)
                return
        self.undecided.append(case)

    async def _confirm(
        self, cases: Sequence[Case], request: Request, after: Sequence[Case] | None, rounds: int = ROUNDS
    ) -> list[Case]:
        """Files each case under its verdict, and returns those that pass at once under `request`.

        Each side's runs come in a row: taking turns would fall in step with a test that fails every other time.
        """
        base = await self._on_base(request)
        standing = self._not_of_the_base(cases, base, self.old)
        if after == ():
            request = replace(select(standing), patience=request.patience)
        trace, passing = await self._repeat_on_head(standing, request, rounds)
        for attempt in attempts(range(1, rounds), standing):
            standing[:] = self._not_of_the_base(standing, await self._on_base(request, attempt), self.flaky)
        known = {case.key for case in base.cases}
        for case in standing:
            is_new = not case.loading and case.key not in known
            self.regressions.append(Regression(trace.find(case) or case, trace, request, after, is_new))
        return passing

    async def _repeat_on_head(
        self, standing: list[Case], request: Request, rounds: int
    ) -> tuple[Results, list[Case]]:
        """Leaves standing those that fail each time. Returns the first run, which is traced, and what passed in it."""
        snapshot, runner = self.suite.bench.snapshot, self.suite.runner
        traced = replace(request, trace=[c.path for c in snapshot.changes if runner.covers(c.path)])
        trace, passing = Results(), list[Case]()
        for attempt in attempts(range(rounds), standing):
            head = await self._run(snapshot.head, request if attempt else traced, attempt)
            trace = trace if attempt else head
            repeated = []
            for case in standing:
                again = fared(case, head)
                if again and again.outcome == case.outcome:
                    repeated.append(case)
                elif again and again.outcome in ("passed", "skipped"):
                    (self.flaky if attempt else passing).append(case)
                else:
                    self.undecided.append(case)
            standing[:] = repeated
        return trace, passing

    def _not_of_the_base(self, cases: Sequence[Case], base: Results, failing_there: list[Case]) -> list[Case]:
        """The cases that `base` leaves standing. The others are filed."""
        by_key = {case.key: case for case in base.cases}
        unloaded = {case.file for case in base.cases if case.loading and case.bad}
        # Moved, renamed, or with parameters that print differently each time.
        gone = {_gist(case.message) for case in base.cases if case.bad and case.key not in self._on_head}
        standing = list[Case]()
        for case in cases:
            if before := by_key.get(case.key):
                unknown = before.outcome in ("hung", "unreached")
                is_old = before.bad and not _fails_further(case, before)
            else:
                stopped = bool(unloaded & {"", case.file})
                unknown, is_old = stopped and not case.loading, stopped or _gist(case.message) in gone
            if unknown:
                self.undecided.append(case)
            elif is_old:
                failing_there.append(case)
            else:
                standing.append(case)
        return standing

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
            sources = self._files_that_lost_tests
            files = [file for file in dict.fromkeys([*request.files, *sources]) if _holds(base, file)]
            if not files:
                return Results()
            request = replace(request, files=files, only=[*request.only, *sources])
        elif self.suite.runner.files and not any(_holds(base, file) for file in self.suite.runner.files):
            return Results()
        return await self._run(base, request, attempt)

    @cached_property
    def _files_that_lost_tests(self) -> list[str]:
        """A failing test that looks new may have come from one of these."""
        base, head = self.suite.bench.snapshot.base, self.suite.bench.snapshot.head
        paths = (change.old_path for change in list_changes(base, head))
        tests = filter(self.suite.runner.could_hold, paths)
        return [path for path in tests if defined_in(base, path) - defined_in(head, path)]

    async def _run(self, tree: Tree, request: Request, attempt: int = 0) -> Results:
        return await self.suite.run(tree, request, self.seconds, attempt=attempt)


def attempts(numbers: range, standing: Sequence[Case]) -> Iterator[int]:
    """While any case stands; past the first, only while one more fits in the time."""
    start = time.monotonic()
    for done, number in enumerate(numbers):
        if standing and (not done or (time.monotonic() - start) * (done + 1) / done < EXTRA_SECONDS):
            yield number


def select(cases: Sequence[Case]) -> Request:
    """The least that runs `cases` again. A file that did not load is loaded, and none of its tests run."""
    files = list(dict.fromkeys(case.file for case in cases if case.file))
    return Request(files=files, only=list(dict.fromkeys(c.function for c in cases if not c.loading)))


def fared(case: Case, results: Results) -> Case | None:
    """`case` in another run. A file that loads leaves no case of its own, and counts as passed."""
    if found := results.find(case):
        return found
    loads = case.loading and not any(other.bad and other.loading for other in results.cases)
    return passed(case) if loads else None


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
