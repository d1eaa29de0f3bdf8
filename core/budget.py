"""The one budget of a run: calls, tokens, cost and time, as rebut measures them."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from rebut.core.errors import GapError, UsageError
from rebut.core.prices import Tokens, price
from rebut.core.schemas import Span, Usage
from rebut.core.settings import Settings


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._limits = settings
        self._started = time.monotonic()
        self._charges: list[tuple[str, Tokens]] = []
        self._calls = self._tokens = self.cache_hits = 0
        self._cost = 0.0
        self._earlier = Usage(cost=0)
        self.timeline: list[Span] = []
        self.spent = ""
        """Which limit has stopped something, once one has."""

    def require_price(self, model: str) -> None:
        if self._limits.max_cost and price(model, Tokens()) is None:
            raise UsageError(
                f"max_cost cannot be kept, as the price of {model} is unknown; set max_tokens instead"
            )

    @contextmanager
    def call(self, model: str, expected: Tokens) -> Iterator[None]:
        """Holds a call's expected size while it is in flight, so that parallel calls cannot each spend the rest."""
        limits = self._limits
        self._count(model, expected, +1)
        try:
            for name, limit, used in (
                ("max_calls", limits.max_calls, self._calls + 1),
                ("max_tokens", limits.max_tokens, self._tokens),
                ("max_cost", limits.max_cost, self._cost),
            ):
                if limit and used > limit:
                    self.spent = f"the budget ran out ({name} = {limit}); raise it and run again"
                    raise GapError(self.spent)
            self._calls += 1
            yield
        finally:
            self._count(model, expected, -1)

    def charge(self, model: str, tokens: Tokens) -> None:
        self._charges.append((model, tokens))
        self._count(model, tokens, +1)

    def carry(self, earlier: Usage) -> None:
        """Takes over what an earlier attempt at this run spent, before this one spends anything."""
        self._earlier = earlier
        self._calls += earlier.calls
        self._tokens += earlier.input_tokens + earlier.output_tokens
        self._cost += earlier.cost or 0

    def _count(self, model: str, tokens: Tokens, sign: int) -> None:
        self._tokens += sign * (tokens.input + tokens.output)
        if self._limits.max_cost:
            self._cost += sign * (price(model, tokens) or 0)

    @property
    def _elapsed(self) -> float:
        return round(time.monotonic() - self._started, 3)

    @contextmanager
    def span(self, label: str) -> Iterator[None]:
        self.timeline.append(span := Span(label=label, start=self._elapsed, end=self._elapsed))
        try:
            yield
        finally:
            span.end = self._elapsed

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        limit = self._limits.max_seconds
        left = None if limit is None else limit - self._elapsed
        spent = GapError(f"the time budget ran out (max_seconds = {limit}); raise it and run again")
        if left is not None and left <= 0:
            self.spent = str(spent)
            raise spent
        try:
            async with asyncio.timeout(left) as timer:
                yield
        except TimeoutError:
            if timer.expired():
                self.spent = str(spent)
                raise spent from None
            raise

    def usage(self) -> Usage:
        earlier, charged = self._earlier, [tokens for _, tokens in self._charges]
        prices = [earlier.cost, *(price(model, tokens) for model, tokens in self._charges)]
        return Usage(
            calls=self._calls,
            input_tokens=earlier.input_tokens + sum(tokens.input for tokens in charged),
            cached_tokens=earlier.cached_tokens + sum(tokens.cached for tokens in charged),
            output_tokens=earlier.output_tokens + sum(tokens.output for tokens in charged),
            seconds=self._elapsed,
            cost=None if None in prices else round(sum(filter(None, prices)), 6),
            cache_hits=self.cache_hits,
        )
