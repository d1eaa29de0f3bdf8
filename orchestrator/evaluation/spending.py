"""What each stage of a case spends, within the one budget of the whole run."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from rebut.core.budget import Budget
from rebut.core.prices import Tokens
from rebut.core.schemas import Finding, Usage
from rebut.core.settings import Settings
from rebut.core.store import Store, digest
from rebut.evaluation.results import Spent


class Meter(Budget):
    def __init__(self, whole: Budget, records: Store, subject: str) -> None:
        super().__init__(Settings())
        self._whole, self._records, self._subject = whole, records, subject
        self._read, self._spans_read = Usage(cost=0), 0

    def require_price(self, model: str) -> None:
        self._whole.require_price(model)

    @asynccontextmanager
    async def call(self, model: str, sent: int, cut_offs: int) -> AsyncIterator[int | None]:
        async with self._whole.call(model, sent, cut_offs) as most, super().call(model, sent, cut_offs):
            yield most

    def charge(self, model: str, tokens: Tokens) -> None:
        self._whole.charge(model, tokens)
        super().charge(model, tokens)

    def deadline(self) -> AbstractAsyncContextManager[None]:  # type: ignore[override]
        return self._whole.deadline()

    def stage(self, name: str, findings: list[Finding]) -> Spent | None:
        """Since the last stage. One that the cache answered costs what it did when it was asked."""
        before, now, spans = self._read, self.usage(), self.timeline[self._spans_read :]
        self._read, self._spans_read = now, len(self.timeline)
        key = digest(self._subject, name, [(f.id, f.title, f.state) for f in findings])
        if now.cache_hits > before.cache_hits:
            return self._records.get(key, Spent) if now.calls == before.calls else None
        # Agents of one role work side by side, and their wait for the limiter is other cases' doing.
        slowest = {
            s.label.partition("/")[0]: s.end - s.start for s in sorted(spans, key=lambda s: s.end - s.start)
        }
        spent = Spent(
            calls=now.calls - before.calls,
            tokens=now.input_tokens + now.output_tokens - before.input_tokens - before.output_tokens,
            cost=None if now.cost is None or before.cost is None else now.cost - before.cost,
            seconds=sum(slowest.values()),
        )
        self._records.put(key, spent)
        return spent


def added(one: Spent | None, other: Spent | None) -> Spent | None:
    if one is None or other is None:
        return None
    return Spent(
        calls=one.calls + other.calls,
        tokens=one.tokens + other.tokens,
        cost=None if one.cost is None or other.cost is None else one.cost + other.cost,
        seconds=one.seconds + other.seconds,
    )
