"""Work that may outlast a tool call. A call waits a while, then hands back an id, and the work goes on."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from typing import Any

from mcp.server.mcpserver import Context

from rebut.core.errors import UsageError
from rebut.core.events import Event, Notify
from rebut.render.agent import Answer, clipped
from rebut.render.words import one_line

MOST_RUNNING = 4
_MOST_KEPT = 64
# The protocol cancels in the same way for a time-out and for a person. Only the reason tells them apart.
_TIMED_OUT = re.compile(r"time[d _-]*out|deadline", re.IGNORECASE)

Work = Callable[[Notify], Coroutine[Any, Any, Answer]]
Stamp = Callable[[], str]


class Job:
    def __init__(self, name: str, key: Hashable, work: Work, stamp: Stamp) -> None:
        self.id, self.name, self.key = secrets.token_hex(4), name, key
        self.events: list[Event] = []
        self.changed = asyncio.Event()
        self._began, self._stamp = time.monotonic(), stamp
        self._first_stamp = asyncio.create_task(asyncio.to_thread(stamp))
        self.task = asyncio.create_task(work(self._note))
        self.task.add_done_callback(lambda _: self._wake())

    @property
    def running(self) -> bool:
        return not self.task.done() and not self.task.cancelling()

    async def is_current(self) -> bool:
        return await asyncio.shield(self._first_stamp) == await asyncio.to_thread(self._stamp)

    def stop(self) -> None:
        if self.running:  # a second cancellation would cut its clean-up short
            self.task.cancel()

    def answer(self) -> Answer:
        """Raises what the work raised."""
        if self.task.cancelled():
            return Answer(
                outcome="cancelled",
                summary=f"The {self.name} was stopped and gave no verdict.",
                next=f"Call {self.name} again to resume it; answers that were paid for are kept.",
            )
        if self.task.done():
            return self.task.result()
        steps = {event.key: event.status for event in self.events}
        ended = sum(status != "started" for status in steps.values())
        return Answer(
            outcome="running",
            summary=f"No verdict yet: after {time.monotonic() - self._began:.0f} s, "
            f"{ended} of the {len(steps)} steps begun have ended.",
            next=f'Call wait with id "{self.id}" until there is a result. The {self.name} goes on meanwhile.',
            id=self.id,
        )

    def _note(self, event: Event) -> None:
        self.events.append(event)
        self._wake()

    def _wake(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class Jobs:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._jobs: dict[str, Job] = {}
        self._followed: dict[str, Job] = {}
        """By the id of each request that has had no answer."""
        self._starting = asyncio.Lock()

    async def run(self, ctx: Context, name: str, arguments: Hashable, work: Work, stamp: Stamp) -> Answer:
        """Starts `work`, or joins the same call's job. `stamp` changes when what the work looks at does."""
        key = (name, arguments)
        async with self._starting:
            job = await self._joinable(key) or self._start(name, key, work, stamp)
        return await self._follow(ctx, job)

    async def wait(self, ctx: Context, job_id: str) -> Answer:
        job = self._find(job_id)
        answer = await self._follow(ctx, job)
        if not job.task.done() or job.task.cancelled() or await job.is_current():
            return answer
        return answer.model_copy(
            update={
                "outcome": "outdated"
                if answer.outcome in ("clean", "verified", "proven")
                else answer.outcome,
                "next": f"Files changed after this {job.name} began, and it does not cover those edits: "
                f"call {job.name} again. As for the earlier state: {answer.next}",
            }
        )

    async def cancel(self, ctx: Context, job_id: str) -> Answer:
        self._find(job_id).stop()
        return await self.wait(ctx, job_id)

    def abandoned(self, request_id: str, reason: str) -> None:
        """The client gave up a request. Its job stops, unless that was a time-out or another call follows it."""
        job = self._followed.pop(request_id, None)
        if job and not _TIMED_OUT.search(reason) and job not in self._followed.values():
            job.stop()

    async def close(self) -> None:
        for job in self._jobs.values():
            job.stop()
        await asyncio.gather(*(job.task for job in self._jobs.values()), return_exceptions=True)

    async def _joinable(self, key: Hashable) -> Job | None:
        for job in list(self._jobs.values()):
            if job.key == key and job.running and await job.is_current():
                return job
        return None

    def _start(self, name: str, key: Hashable, work: Work, stamp: Stamp) -> Job:
        running = [job.id for job in self._jobs.values() if job.running]
        if len(running) >= MOST_RUNNING:
            raise UsageError(
                f"{MOST_RUNNING} jobs are running; wait for one, or cancel one: {', '.join(running)}"
            )
        for ended in [job for job in self._jobs.values() if job.task.done()][:-_MOST_KEPT]:
            del self._jobs[ended.id]
        job = Job(name, key, work, stamp)
        self._jobs[job.id] = job
        return job

    def _find(self, job_id: str) -> Job:
        if job_id.strip() not in self._jobs:
            raise UsageError(
                f"this server has no job {job_id[:40]!r}; repeat the call that began it, "
                "which reuses the answers that were paid for"
            )
        return self._jobs[job_id.strip()]

    async def _follow(self, ctx: Context, job: Job) -> Answer:
        self._followed[ctx.request_id] = job  # a cancelled request leaves it there, for `abandoned`
        told = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                while not job.task.done():
                    changed = job.changed
                    if told < len(job.events):
                        told, event = len(job.events), job.events[-1]
                        message = f"{event.kind} {clipped(one_line(event.name), 100)}: {event.status}"
                        await ctx.report_progress(told, message=message)
                    await changed.wait()
        self._followed.pop(ctx.request_id, None)
        return job.answer()
