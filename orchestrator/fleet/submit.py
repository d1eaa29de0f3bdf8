"""Hands audits to the fleet, and waits for their reports."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError, TerminatedError, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from rebut.core.errors import GapError, UsageError
from rebut.core.events import Event, Notify
from rebut.core.schemas import Report
from rebut.core.store import digest
from rebut.fleet.cluster import Cluster, Connection, through_outages
from rebut.fleet.job import Job
from rebut.fleet.remotes import short_name
from rebut.fleet.shelf import read_report
from rebut.fleet.workflows import MAX_ATTEMPTS, TASK_TIMEOUT, Audit, Ending

PATIENCE_SECONDS = 300
"""For a cluster that has gone away, or a queue with no worker: long enough to start a machine."""
_LOOK_SECONDS = 2
_STOP_SECONDS = 30
_ABANDONED = "its submitter was stopped"
_REQUESTS_AT_ONCE = 16
Handle = WorkflowHandle[Any, Ending]
Tell = Callable[[str], None]


class Fleet:
    def __init__(self, connection: Connection, tell: Tell) -> None:
        self._connection, self._tell = connection, tell
        self._requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._unfinished: set[asyncio.Task[tuple[Handle, bool]]] = set()

    async def audit(self, job: Job, notify: Notify | None = None) -> Report:
        """Joins the same audit if it is running. Raises UsageError or GapError, as a local audit does."""
        with self._connection.explained():
            async with self._requests:
                # Shielded, so that `stop` can learn whether this command started it.
                self._unfinished.add(start := asyncio.create_task(self._start(job)))
                handle, _ = await asyncio.shield(start)
            ending = await self._wait(handle, notify)
            self._unfinished.remove(start)
            if isinstance(ending, Ending):
                async with self._requests:
                    report: Report = await through_outages()(
                        read_report, self._connection.client, handle, ending
                    )
                return report
        if isinstance(ending, TerminatedError) and ending.message == _ABANDONED:
            return await self.audit(job, notify)  # this command had only joined it, and still wants it
        raise _meaning(ending, handle)

    async def _wait(self, handle: Handle, notify: Notify | None) -> Ending | BaseException:
        showing = asyncio.create_task(self._show(handle, notify)) if notify else None
        try:
            ending: Ending = await through_outages()(handle.result)
            return ending
        except WorkflowFailureError as failure:
            return failure.cause
        finally:
            if showing:
                showing.cancel()

    async def _start(self, job: Job) -> tuple[Handle, bool]:
        """The audit's workflow, and whether this call started it."""
        client, queue = self._connection
        sent = job.sent()
        workflow_id = f"rebut-audit/{short_name(job.url)[-100:]}/{digest(queue, sent)[:16]}"
        try:
            started = await client.start_workflow(
                Audit.run, sent, id=workflow_id, task_queue=queue, task_timeout=TASK_TIMEOUT
            )
            run_id, is_new = started.result_run_id, True
        except WorkflowAlreadyStartedError as running:
            self._tell(f"joined {workflow_id}, which is running already")
            run_id, is_new = running.run_id, False
        return client.get_workflow_handle_for(Audit.run, workflow_id, run_id=run_id), is_new

    async def _show(self, handle: Handle, notify: Notify) -> None:
        while True:
            with suppress(RPCError):
                for pending in (await handle.describe()).raw_description.pending_activities:
                    payloads = pending.heartbeat_details.payloads
                    for beat in await self._connection.client.data_converter.decode(payloads):
                        for event in beat["events"]:
                            notify(Event(**event))
            await asyncio.sleep(_LOOK_SECONDS)

    async def watch(self) -> GapError:
        """Returns when it is time to give up."""
        last_served, told = time.monotonic(), ""
        while True:
            # Asked twice, since a healthy cluster closes each connection now and then.
            trouble = await self._trouble() and await self._trouble()
            if not trouble:
                last_served = time.monotonic()
            elif time.monotonic() - last_served > PATIENCE_SECONDS:
                return GapError(f"gave up waiting: {trouble}")
            elif trouble != told:
                self._tell(f"{trouble} (waiting up to {PATIENCE_SECONDS} s)")
            told = trouble
            await asyncio.sleep(_LOOK_SECONDS)

    async def _trouble(self) -> str:
        queue, address = self._connection.queue, self._connection.address
        try:
            is_served = await self._connection.has_workers()
        except RPCError:
            return f"Temporal at {address} does not answer"
        return (
            "" if is_served else f"no worker serves the task queue {queue} at {address}; start `rebut worker`"
        )

    async def stop(self) -> None:
        """Ends the unfinished audits that this command started. Their answers stay on the cluster."""

        async def end(start: asyncio.Task[tuple[Handle, bool]]) -> None:
            handle, is_ours = await start
            if is_ours:  # a cancellation would wait for a worker, and there may be none
                await handle.terminate(reason=_ABANDONED)
            else:
                self._tell(f"{handle.id} goes on, since another command started it")

        starts = [start for start in self._unfinished if not (start.done() and start.exception())]
        ends = [asyncio.wait_for(end(start), _STOP_SECONDS) for start in starts]
        if any(await asyncio.gather(*ends, return_exceptions=True)):
            self._tell("an audit could not be stopped, and may go on; the same command joins it")


@asynccontextmanager
async def open_fleet(cluster: Cluster, tell: Tell) -> AsyncIterator[Fleet]:
    fleet = Fleet(await cluster.connect(), tell)
    body, watch = asyncio.current_task(), asyncio.create_task(fleet.watch())
    assert body
    watch.add_done_callback(lambda _: watch.cancelled() or body.cancel())
    try:
        yield fleet
    except asyncio.CancelledError:
        if watch.done():
            raise watch.result() from None
        raise
    finally:
        watch.cancel()
        await fleet.stop()


def _meaning(failure: BaseException, handle: Handle) -> Exception:
    cause = failure.__cause__
    if isinstance(cause, ApplicationError) and cause.type in ("usage", "gap"):
        return (UsageError if cause.type == "usage" else GapError)(cause.message)
    what = f"lost its worker {MAX_ATTEMPTS} times" if cause else "was stopped"
    return GapError(f"{handle.id} {what}; run the same command again, and it goes on from where it was")
