"""The steps of one review, with what they share. None of that goes through the graph's state."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from rebut.core.agents import Agents
from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.dossier import Shard, make_shards, nearest
from rebut.core.errors import GapError
from rebut.core.events import Event, Notify
from rebut.core.schemas import CRITIC, Dismissal, Finding
from rebut.graphs.running import Steps
from rebut.lenses.catalog import Selection
from rebut.lenses.critic import Critic
from rebut.lenses.finder import Search, lens_status, search
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes import PROBES
from rebut.verifiers.refuter import judge_escalation, verify

Result = TypeVar("Result")


@dataclass(frozen=True)
class Context(Steps):
    bench: Bench
    selection: Selection
    budget: Budget
    agents: Agents | None
    """The finders'."""
    refuters: Agents | None
    critic: Critic | None
    missing_model: str
    """What to set to get a model; empty when there is one, or none was wanted."""
    notify: Notify
    dismissals: Mapping[str, Dismissal]
    _started: dict[object, asyncio.Task[Any]] = field(default_factory=dict)

    @property
    def probes(self) -> list[str]:
        return self.selection.probes if self.bench.snapshot.changes else []

    @property
    def finders(self) -> list[str]:
        """The critic goes first, as it is the one with a time limit and often the slowest."""
        return [CRITIC] * bool(self.critic) + list(self.selection.lenses if self.agents else ())

    def is_dismissed(self, finding: Finding) -> bool:
        return finding.id in self.dismissals and self.dismissals[finding.id].covers(finding)

    def shards(self) -> asyncio.Task[list[Shard]]:
        return self.once(self._shards)

    def find(self, shard: int, lens: str) -> asyncio.Task[Search]:
        return self.once(self._find, shard, lens)

    def probe(self, name: str) -> asyncio.Task[ProbeResult]:
        return self.once(self._probe, name)

    async def verify(self, shard: int, finding: Finding) -> Finding:
        assert self.refuters
        self.notify(Event("finding", finding.title, finding.id, "started"))
        judged = await verify(
            self.refuters,
            self.bench,
            (await self.shards())[shard],
            finding,
            self.critic.agents if self.critic else None,
        )
        self.notify(Event("finding", finding.title, finding.id, judged.state))
        return judged

    async def start_ahead(self) -> None:
        """Starts the steps that wait for no other. The graph's nodes then join them."""
        for name in self.probes:
            self.probe(name)
        for shard in range(len(await self.shards())):
            for lens in self.finders:
                self.find(shard, lens)

    async def stop(self) -> None:
        for task in self._started.values():
            if not task.cancelling():  # a second cancellation would cut its clean-up short
                task.cancel()
        await asyncio.gather(*self._started.values(), return_exceptions=True)

    def once(
        self, step: Callable[..., Coroutine[Any, Any, Result]], *subject: object
    ) -> asyncio.Task[Result]:
        """Starts a step, or joins it where it has been started."""
        key = (step.__name__, subject)
        if key not in self._started:
            self._started[key] = asyncio.create_task(step(*subject))
        return self._started[key]

    async def _shards(self) -> list[Shard]:
        tokens = self.bench.settings.shard_tokens
        return (
            await asyncio.to_thread(make_shards, self.bench.snapshot, tokens)
            if self.refuters or self.critic
            else []
        )

    async def _find(self, number: int, lens: str) -> Search:
        shard, key = (await self.shards())[number], f"{lens}/{number}"
        self.notify(Event("lens", lens, key, "started"))
        if self.critic and lens == CRITIC:
            found = await self.critic.search(self.bench.snapshot, shard)
        else:
            assert self.agents
            found = await search(self.agents, self.bench.snapshot, shard, lens, self.selection.lenses[lens])
        self.notify(Event("lens", lens, key, lens_status([found])))
        return found

    async def _probe(self, name: str) -> ProbeResult:
        self.notify(Event("probe", name, name, "started"))
        try:
            async with self.budget.deadline():
                with self.budget.span(f"probe/{name}"):
                    result = await PROBES[name](self.bench)
        except GapError as error:
            result = ProbeResult([], gap=str(error))
        except Exception as error:  # a fault of ours must not cost the user the answers that were paid for
            result = ProbeResult([], gap=f"it crashed with {error!r}; please report this")
        self.notify(Event("probe", name, name, result.coverage(name).status))
        return replace(
            result, findings=list(await asyncio.gather(*map(self._against_intent, result.findings)))
        )

    async def _against_intent(self, finding: Finding) -> Finding:
        is_open = finding.state == "escalated" and not self.is_dismissed(finding)
        if not (is_open and self.refuters and self.bench.snapshot.brief and (shards := await self.shards())):
            return finding
        return await judge_escalation(
            self.refuters, self.bench, nearest(shards, finding.file, finding.line), finding
        )
