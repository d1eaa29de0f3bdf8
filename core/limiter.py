"""The one limit on how many agents run at once."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager

from rebut.core.errors import UsageError


class Limiter:
    """First come, first served. One instance can be shared by reviews in any threads and event loops."""

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise UsageError(f"a limiter of {limit} lets nothing run; give it 1 or more")
        self._free = limit
        self._waiting: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        turn: Future[None] = Future()
        with self._lock:
            self._waiting.append(turn)
            self._admit()
        try:
            await asyncio.wrap_future(turn)
            yield
        finally:
            with self._lock:
                if not turn.cancel():  # it had been admitted
                    self._free += 1
                    self._admit()

    def _admit(self) -> None:
        while self._free and self._waiting:
            turn = self._waiting.popleft()
            if turn.set_running_or_notify_cancel():
                self._free -= 1
                turn.set_result(None)
