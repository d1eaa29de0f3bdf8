"""The one limit on how many agents run at once."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable
from concurrent.futures import Future
from contextlib import asynccontextmanager

from rebut.core.errors import UsageError


class Limiter:
    """First come, first served. One instance can be shared by reviews in any threads and event loops.

    Under a provider's rate limit it halves what it admits, and widens again as answers come.
    """

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise UsageError(f"a limiter of {limit} lets nothing run; give it 1 or more")
        self._limit = limit
        self._width = float(limit)
        self._ration = limit
        self._running = 0
        self._waiting: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        try:
            await self._enter(first=False)
            yield
        finally:
            self._adjust(running=-1)

    async def back_off(self, pause: Awaitable[None]) -> None:
        """For the holder of a slot that was rate-limited: narrows the limit, pauses, and queues again in front."""
        with self._lock:
            self._width = max(1, min(self._width, self._running / 2))
        self._adjust(running=-1)
        try:
            await pause
        except BaseException:
            self._adjust(running=+1)
            raise
        await self._enter(first=True)

    def recover(self) -> None:
        """One more slot for each round of answers, as TCP widens its window."""
        with self._lock:
            self._width = min(self._limit, self._width + 1 / int(self._width))
        self._adjust()

    def ration(self, most: int) -> None:
        """Admits no more than `most` from now on, which may be 0. It is how a fleet shares one limit."""
        with self._lock:
            self._ration = most
        self._adjust()

    def demand(self) -> tuple[int, int]:
        """How many run, and how many would with no ration."""
        with self._lock:
            waiting = sum(not turn.cancelled() for turn in self._waiting)
            return self._running, min(self._running + waiting, int(self._width))

    async def _enter(self, *, first: bool) -> None:
        """The caller counts as running afterwards even if it was cancelled, since it is about to leave."""
        turn: Future[None] = Future()
        with self._lock:
            (self._waiting.appendleft if first else self._waiting.append)(turn)
        self._adjust()
        try:
            await asyncio.wrap_future(turn)
        finally:
            with self._lock:
                self._running += turn.cancel()

    def _adjust(self, running: int = 0) -> None:
        with self._lock:
            self._running += running
            while self._running < min(int(self._width), self._ration) and self._waiting:
                turn = self._waiting.popleft()
                if turn.set_running_or_notify_cancel():
                    self._running += 1
                    turn.set_result(None)
