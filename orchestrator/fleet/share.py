"""A worker's share of the fleet's limit on model calls."""

import asyncio
import itertools
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from temporalio.exceptions import TemporalError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from rebut.core.limiter import Limiter
from rebut.fleet.cluster import Connection
from rebut.fleet.workflows import LEASE_SECONDS, TASK_TIMEOUT, Claim, Ledger, Slots

_RENEW_SECONDS = 1
_LEAVING_SECONDS = 3
_TRUSTED_SECONDS = LEASE_SECONDS - 5  # the rest is for hanging up, before the slots go to another worker


class Share:
    """The worker's audits use one limiter, which admits only as many as the fleet has granted."""

    def __init__(self, connection: Connection, limit: int) -> None:
        self.limiter = Limiter(limit)
        self.limiter.ration(0)
        self._connection, self._limit = connection, limit
        self._name, self._serials = uuid.uuid4().hex, itertools.count()
        self._slots = connection.client.get_workflow_handle(f"rebut-slots/{connection.queue}")
        self._audits: set[asyncio.Task[object]] = set()
        self._busy = asyncio.Event()

    @contextmanager
    def member(self) -> Iterator[None]:
        """For an audit's task, which is cancelled if the lease runs out."""
        task = asyncio.current_task()
        assert task
        self._audits.add(task)
        self._busy.set()
        try:
            yield
        finally:
            self._audits.remove(task)

    async def keep(self, tell: Callable[[str], None]) -> None:
        while await self._busy.wait():
            try:
                await self._renew_while_busy()
            except TimeoutError:
                self.limiter.ration(0)
                for task in self._audits:
                    task.cancel()
                await asyncio.gather(*map(asyncio.shield, self._audits), return_exceptions=True)
                tell("lost touch with the cluster, so this worker gave its audits back")
            if not self._audits:
                await self.leave()

    async def leave(self) -> None:
        """Gives the slots back at once, if another worker is there to hear it. Otherwise they lapse."""
        self.limiter.ration(0)
        if self._busy.is_set():
            self._busy.clear()
            with suppress(TimeoutError, TemporalError):
                await asyncio.wait_for(self._claim(limit=0, holding=0, wanted=0), _LEAVING_SECONDS)

    async def _renew_while_busy(self) -> None:
        clock, granted = asyncio.get_running_loop().time, 0
        async with asyncio.timeout(_TRUSTED_SECONDS) as lease:
            while self._audits:
                asked, (running, wanted) = clock(), self.limiter.demand()
                with suppress(TemporalError):
                    granted = await self._claim(self._limit, max(running, granted), wanted)
                    lease.reschedule(asked + _TRUSTED_SECONDS)
                    self.limiter.ration(granted)
                await asyncio.sleep(_RENEW_SECONDS)

    async def _claim(self, limit: int, holding: int, wanted: int) -> int:
        claim = Claim(self._name, next(self._serials), limit, holding, wanted)
        try:
            return await self._slots.execute_update(Slots.claim, claim, rpc_timeout=TASK_TIMEOUT * 2)
        except TemporalError as error:
            if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND and limit:
                client, queue = self._connection
                with suppress(WorkflowAlreadyStartedError):
                    await client.start_workflow(
                        Slots.run, Ledger(), id=self._slots.id, task_queue=queue, task_timeout=TASK_TIMEOUT
                    )
                return await self._claim(limit, holding, wanted)
            if isinstance(error.__cause__, asyncio.CancelledError):  # the SDK wraps our own cancellation
                raise error.__cause__ from None
            raise


class AuditLimiter(Limiter):
    """An audit's own limit, inside the worker's share. A slot is left only when its answers are `safe`."""

    def __init__(self, limit: int, shared: Limiter, safe: Callable[[], Awaitable[None]]) -> None:
        super().__init__(limit)
        self._shared, self._safe = shared, safe

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with super().slot(), self._shared.slot():
            yield
            await self._safe()

    async def back_off(self, pause: Awaitable[None]) -> None:
        await self._shared.back_off(pause)

    def recover(self) -> None:
        self._shared.recover()
