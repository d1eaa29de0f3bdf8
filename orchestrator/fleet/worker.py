"""Runs submitted audits: each in a fresh clone, through the same graph as a local one."""

import asyncio
import gc
import importlib
import logging
import traceback
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from rebut.api import OwnLoop, open_review, review_in
from rebut.audit import conclude
from rebut.core.budget import Budget
from rebut.core.errors import GapError, UsageError
from rebut.core.events import Event
from rebut.core.schemas import Report, Usage
from rebut.core.scratch import scratch_folder
from rebut.core.settings import load_settings
from rebut.fleet.cluster import Cluster, Connection
from rebut.fleet.job import Job, plan_job
from rebut.fleet.remotes import as_prefix, clone, require_allowed
from rebut.fleet.share import AuditLimiter, Share
from rebut.fleet.shelf import send_report, shelved_answers
from rebut.fleet.workflows import Audit, Ending, Shelf, Slots
from rebut.models import missing_model
from rebut.options import Options

MAX_AUDITS = 256
_BEAT = timedelta(seconds=2)
_EVENTS_IN_A_BEAT = 100
_NAME_CHARS = 200
_ATTEMPTS_AT_A_GAP = 3
Result = TypeVar("Result")


class Terms(NamedTuple):
    """What the worker's operator decides, and no submitter."""

    options: Options
    allowed: Sequence[str]
    audits: int


async def serve(cluster: Cluster, terms: Terms, tell: Callable[[str], None]) -> None:
    """Until it is cancelled. Its audits then go to other workers."""
    if not 1 <= terms.audits <= MAX_AUDITS:
        raise UsageError(f"--audits must be from 1 to {MAX_AUDITS}")
    terms = terms._replace(allowed=list(map(as_prefix, terms.allowed)))
    settings = load_settings(Path.cwd(), terms.options, lambda _: None)
    if settings.model and (missing := missing_model(settings, "finder")):
        raise UsageError(missing)  # such a worker would be the quickest to take audits, and spoil them all
    # Loaded later, these would hold the interpreter for long enough to stall the workflows.
    for module in ("rebut.graphs.review", "rebut.core.agents.endpoint", "genai_prices.data"):
        importlib.import_module(module)
    gc.freeze()
    logging.getLogger("temporalio").setLevel(logging.ERROR)  # it repeats what we tell, with a traceback
    connection = await cluster.connect()
    share = Share(connection, settings.concurrency)
    with ThreadPoolExecutor(terms.audits) as threads:
        worker = Worker(
            connection.client,
            task_queue=connection.queue,
            workflows=[Audit, Shelf, Slots],
            activities=[_Auditor(connection, terms, share, threads, tell).audit],
            max_concurrent_activities=terms.audits,
            # Temporal's sandbox checks that workflows are deterministic by importing them anew for each run.
            workflow_runner=UnsandboxedWorkflowRunner(),
            sticky_queue_schedule_to_start_timeout=_BEAT,
            max_heartbeat_throttle_interval=_BEAT,
            # Else the worker that happens to start an audit's workflow would also take the audit.
            disable_eager_activity_execution=True,
        )
        tell(
            f"serving the task queue {connection.queue} at {connection.address}: "
            f"{terms.audits} audits at once here, {settings.concurrency} agents at once on all its workers"
        )
        try:
            async with worker:
                await share.keep(tell)
        finally:
            await share.leave()


class _Progress:
    """Goes out with each heartbeat: the events for the submitter, and the spending for the next attempt."""

    def __init__(self, earlier: Sequence[Any]) -> None:
        self.earlier = Usage(**earlier[0]["spent"]) if earlier and earlier[0]["spent"] else None
        self.budget: Budget | None = None
        self._events: dict[str, Event] = {}

    def notify(self, event: Event) -> None:
        self._events.pop(event.key, None)
        self._events[event.key] = replace(event, name=event.name[:_NAME_CHARS])

    async def beat(self) -> None:
        spent = await asyncio.to_thread(self.budget.usage) if self.budget else self.earlier
        events = list(self._events.values())[-_EVENTS_IN_A_BEAT:]
        activity.heartbeat({"spent": spent and spent.model_dump(), "events": events})


@dataclass(frozen=True)
class _Auditor:
    connection: Connection
    terms: Terms
    share: Share
    threads: ThreadPoolExecutor
    tell: Callable[[str], None]
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    @activity.defn
    async def audit(self, sent: dict[str, Any]) -> Ending:
        """A failure's cause stays here, since no one has vetted its words for the history."""
        info = activity.info()
        progress = _Progress(info.heartbeat_details)
        self.tell(f"{info.workflow_id}: attempt {info.attempt}")
        try:
            with self.share.member():
                ending = await self._apart(self._run(sent, progress, info), progress)
        except (UsageError, GapError, OSError, RPCError) as error:
            self.tell(f"{info.workflow_id}: {error}")
            is_usage = isinstance(error, UsageError)
            is_final = is_usage or (isinstance(error, GapError) and info.attempt >= _ATTEMPTS_AT_A_GAP)
            raise ApplicationError(
                str(error), type="usage" if is_usage else "gap", non_retryable=is_final
            ) from None
        except Exception as error:
            traceback.print_exc()
            message = f"a bug in rebut ({type(error).__name__}); please report it, with the worker's log"
            raise ApplicationError(message, type="gap", non_retryable=True) from None
        finally:
            gc.collect()  # the command line has made collections rare, which suits only a short life
        self.tell(f"{info.workflow_id}: {ending.summary}")
        return ending

    async def _apart(self, work: Coroutine[Any, Any, Result], progress: _Progress) -> Result:
        """On a loop of its own, where parsing a large change cannot hold up the heartbeats or the lease."""
        loop = OwnLoop(work)
        done = asyncio.wrap_future(self.threads.submit(loop.run))
        try:
            while not done.done():
                await progress.beat()
                await asyncio.wait([done], timeout=_BEAT.total_seconds())
            return done.result()
        finally:
            if not done.done():
                await asyncio.wrap_future(loop.started)
                loop.cancel()
                await asyncio.gather(asyncio.shield(done), return_exceptions=True)
            await progress.beat()

    async def _run(self, sent: dict[str, Any], progress: _Progress, info: activity.Info) -> Ending:
        job = Job.received(sent)
        require_allowed(job.url, self.terms.allowed, self.connection.address)
        report = await self._review(job, progress, str(info.workflow_run_id))
        handle = self.connection.client.get_workflow_handle(
            str(info.workflow_id), run_id=info.workflow_run_id
        )
        return await send_report(handle, report)

    async def _review(self, job: Job, progress: _Progress, run_id: str) -> Report:
        with scratch_folder() as scratch:
            git = await clone(job.url, scratch / "clone", job.head, job.commits)
            plan = await asyncio.to_thread(plan_job, job, git, self.terms.options)
            # Audits from one merge base share their answers, unless this one is to use no earlier answer.
            subject = job.url, run_id if plan.afresh else plan.start
            async with shelved_answers(self.connection, self.loop, *subject) as safe:
                limiter = AuditLimiter(plan.request.settings.concurrency, self.share.limiter, safe)
                options: Options = {"limiter": limiter, "on_event": progress.notify}
                async with open_review(plan.request, options) as (context, _):
                    if progress.earlier:
                        context.budget.carry(progress.earlier)
                    progress.budget = context.budget
                    report = await review_in(context)
        return conclude(report.model_copy(update={"target": plan.label}), job.paths, plan.notes)
