"""The steps that a delivery adds to a review."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from rebut.core.agents import Agents
from rebut.core.delivery import Check, Tests
from rebut.core.dossier import Shard, make_shards
from rebut.core.errors import GapError
from rebut.core.events import Event
from rebut.core.spec import DIMENSIONS, Spec, heading
from rebut.graphs.context import Context
from rebut.graphs.running import Steps
from rebut.verifiers.checker import CheckAnswer, ask_checker
from rebut.verifiers.evidence import Facts
from rebut.verifiers.suite import SuiteRun, run_suite

Dimensions = tuple[str, ...]
_SHARDS_A_CHECKER = 4  # a verdict on the whole needs more in view than a lens does


@dataclass(frozen=True)
class Checking(Steps):
    review: Context
    spec: Spec
    checkers: Agents | None

    @property
    def groups(self) -> list[Dimensions]:
        """The dimensions of each checker."""
        if self.checkers is None:
            return []
        if self.review.bench.settings.verify == "single":
            return [DIMENSIONS]
        return [(name,) for name in DIMENSIONS]

    def suite(self) -> asyncio.Task[SuiteRun]:
        return self.review.once(self._suite)

    def ask(self, dimensions: Dimensions) -> asyncio.Task[CheckAnswer | str]:
        """The answer, or why there is none."""
        return self.review.once(self._ask, dimensions)

    def weigh(self, suite: SuiteRun, answers: Sequence[tuple[Dimensions, CheckAnswer | str]]) -> list[Check]:
        facts, checks = Facts(self.review.bench.snapshot, suite, self.spec), list[Check]()
        for dimensions, answer in answers:
            if isinstance(answer, str):
                checks += [Check(dimension=name, verdict="unverified", reason=answer) for name in dimensions]
            else:
                checks += facts.checks(dimensions, answer)
        return checks

    async def start_ahead(self) -> None:
        self.suite()
        await self.review.once(self._whole)
        for group in self.groups:
            self.ask(group)
        await self.review.start_ahead()

    async def stop(self) -> None:
        await self.review.stop()

    async def _whole(self) -> Shard | None:
        bench = self.review.bench
        tokens = _SHARDS_A_CHECKER * bench.settings.shard_tokens
        shards = await asyncio.to_thread(make_shards, bench.snapshot, tokens) if self.checkers else []
        return shards[0] if len(shards) == 1 else None

    async def _suite(self) -> SuiteRun:
        self.review.notify(Event("probe", "suite", "suite", "started"))
        try:
            async with self.review.budget.deadline():
                with self.review.budget.span("probe/suite"):
                    run = await run_suite(self.review.bench)
        except GapError as error:
            run = SuiteRun(Tests(outcome="not_run", reason=str(error)))
        self.review.notify(Event("probe", "suite", "suite", run.tests.outcome))
        return run

    async def _ask(self, dimensions: Dimensions) -> CheckAnswer | str:
        if not self.checkers or not (shard := await self.review.once(self._whole)):
            return (
                "The change has no text, or more than one checker can read; split it, or raise shard_tokens."
            )
        name = heading(dimensions[0]) if len(dimensions) == 1 else "the spec"
        self.review.notify(Event("lens", name, name, "started"))
        try:
            answer = await ask_checker(
                self.checkers, self.review.bench.snapshot, shard, self.spec, dimensions
            )
        except GapError as error:
            self.review.notify(Event("lens", name, name, "failed"))
            return f"Its checker failed: {error}"
        self.review.notify(Event("lens", name, name, "clean" if answer.verdict == "pass" else "found"))
        return answer
