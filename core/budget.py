"""The one budget of a run: calls, tokens, cost and time, as rebut measures them."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from rebut.core.errors import GapError, UsageError
from rebut.core.prices import Tokens, price
from rebut.core.schemas import Span, Usage
from rebut.core.settings import Settings

_SHORTEST_ANSWER = 500
_ROOMY_ANSWER = 8000
_LONGEST_ANSWER = 128_000
"""No model writes more in one reply."""


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._limits = settings
        self._started = time.monotonic()
        self._charges: list[tuple[str, Tokens]] = []
        self._calls = self._tokens = self.cache_hits = 0
        self._cost = 0.0
        self._earlier = Usage(cost=0)
        self._in_flight = 0
        self._landed = asyncio.Event()
        self.timeline: list[Span] = []
        self.spent = ""
        """Which limit has stopped something, once one has."""

    def require_price(self, model: str) -> None:
        if self._limits.max_cost and price(model, Tokens()) is None:
            raise UsageError(
                f"max_cost cannot be kept, as the price of {model} is unknown; set max_tokens instead"
            )

    @asynccontextmanager
    async def call(self, model: str, sent: int, cut_offs: int) -> AsyncIterator[int | None]:
        """Yields the most tokens that the answer may have. They are held, so parallel calls cannot each spend them."""
        limits, wanted = self._limits, _ROOMY_ANSWER * 4**cut_offs
        while self._in_flight and min(self._room(model, sent).values()) < wanted:
            self._landed.clear()
            await self._landed.wait()  # a call seldom uses all that it holds
        rooms = self._room(model, sent)
        if limits.max_calls and self._calls >= limits.max_calls:
            rooms = {"max_calls": 0}
        name, room = min(rooms.items(), key=lambda item: item[1])
        if room < _SHORTEST_ANSWER:
            self.spent = f"the budget ran out ({name} = {getattr(limits, name)}); raise it and run again"
            raise GapError(self.spent)
        most = int(min(room, max(wanted, room / limits.concurrency), _LONGEST_ANSWER))
        self._calls += 1
        self._in_flight += 1
        self._count(model, Tokens(sent, 0, most), +1)
        try:
            yield most if most < _LONGEST_ANSWER else None
        finally:
            self._count(model, Tokens(sent, 0, most), -1)
            self._in_flight -= 1
            self._landed.set()

    def _room(self, model: str, sent: int) -> dict[str, float]:
        """The tokens of output that each limit leaves for a call."""
        limits = self._limits
        rooms = {"max_tokens": (limits.max_tokens or math.inf) - self._tokens - sent}
        if limits.max_cost:
            prompt = price(model, Tokens(sent)) or 0
            each = ((price(model, Tokens(sent, 0, 1000)) or 0) - prompt) / 1000
            left = limits.max_cost - self._cost - prompt
            rooms["max_cost"] = left / each if each > 0 else math.copysign(math.inf, left)
        return rooms

    def charge(self, model: str, tokens: Tokens) -> None:
        self._charges.append((model, tokens))
        self._count(model, tokens, +1)

    def carry(self, earlier: Usage) -> None:
        """Takes over what an earlier attempt at this run spent, before this one spends anything."""
        self._earlier = earlier
        self._started -= earlier.seconds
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
