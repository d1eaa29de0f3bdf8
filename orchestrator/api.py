"""The library door, which every other door goes through."""

import asyncio
import contextvars
import importlib
from collections.abc import AsyncIterator, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any, Generic, TypeVar, Unpack

from rebut.core.bench import Bench
from rebut.core.bench.bench import to_the_end
from rebut.core.budget import Budget
from rebut.core.limiter import Limiter
from rebut.core.schemas import Report
from rebut.core.settings import coding_agent
from rebut.core.snapshot import Snapshot, take_snapshot
from rebut.core.store import Store
from rebut.gates.project import record_review
from rebut.graphs.context import Context
from rebut.graphs.running import run_graph
from rebut.graphs.tally import make_report
from rebut.models import Models, open_models
from rebut.options import Options, Request, StrPath, chat_model, make_request

Result = TypeVar("Result")


def review(repo: StrPath = ".", paths: Sequence[StrPath] = (), **options: Unpack[Options]) -> Report:
    """Reviews a change in the repository that holds `repo`. Raises UsageError for bad options or input."""
    return run_blocking(areview(repo, paths, **options))


async def areview(repo: StrPath = ".", paths: Sequence[StrPath] = (), **options: Unpack[Options]) -> Report:
    """As `review`. Cancelling it stops every call and every child process."""
    return await run_review(await asyncio.to_thread(make_request, repo, paths, options), options)


async def run_review(request: Request, options: Options) -> Report:
    async with open_review(request, options) as (context, _):
        report = await review_in(context)
    remember(request, report)
    return report


async def review_in(context: Context) -> Report:
    if not context.finders:
        return await _probes_alone(context)
    report: Report = (await run_graph(lambda: _load_graph(context), context, {"probed": {}}))["report"]
    return report


def remember(request: Request, report: Report) -> None:
    """For `rebut replay`, `rebut dismiss` and the gates."""
    findings = Store(request.git.root, "findings")
    for finding in report.findings:
        findings.put(finding.id, finding)
    record_review(str(request.git.root), map(dict, report.findings))


@asynccontextmanager
async def open_review(request: Request, options: Options) -> AsyncIterator[tuple[Context, Models]]:
    git, _, settings, selection, dismissals = request
    budget, chat = Budget(settings), chat_model(options)
    limiter = options.get("limiter") or Limiter(settings.concurrency)
    is_endpoint = settings.model not in (None, "none") and not (coding_agent(settings.model) or chat)
    if selection.lenses and is_endpoint:
        # The client takes half a second to load, which passes while git works.
        asyncio.get_running_loop().run_in_executor(
            None, importlib.import_module, "rebut.core.agents.endpoint"
        )
    async with (
        open_snapshot(request) as snapshot,
        open_models(settings, git.root, budget, limiter, chat) as models,
    ):
        missing = models.missing("finder") or models.missing("refuter")
        has_model = settings.model != "none" and not missing
        finders = models.agents("finder") if has_model and selection.lenses else None
        critic = models.critic(finders)
        # With a brief, refuters also judge what the probes escalate.
        needs_refuters = finders or (has_model and snapshot.brief) or (critic and critic.agents)
        context = Context(
            bench=Bench(snapshot, settings),
            selection=selection,
            budget=budget,
            agents=finders,
            refuters=models.agents("refuter") if needs_refuters else None,
            critic=critic,
            missing_model=missing if selection.lenses else "",
            notify=options.get("on_event") or (lambda _: None),
            dismissals=dismissals,
        )
        yield context, models


@asynccontextmanager
async def open_snapshot(request: Request) -> AsyncIterator[Snapshot]:
    stack = ExitStack()
    try:
        snapshots = take_snapshot(request.git, request.target, request.settings.exclude)
        yield await to_the_end(lambda: stack.enter_context(snapshots))
    finally:
        await to_the_end(stack.close)


async def _probes_alone(context: Context) -> Report:
    """With one stage there is nothing to wire, and loading LangGraph would take longer than a small suite."""
    try:
        results = await asyncio.gather(*map(context.probe, context.probes))
    finally:
        await context.stop()
    return make_report(context, [], [], dict(zip(context.probes, results, strict=True)))


def _load_graph(context: Context) -> object:
    from rebut.graphs.review import review_graph

    if context.refuters:  # the price list is slow to load too
        importlib.import_module("genai_prices.data")
    return review_graph()


class OwnLoop(Generic[Result]):
    """Work for an event loop of its own, which another thread can cancel."""

    def __init__(self, work: Coroutine[Any, Any, Result]) -> None:
        self._work = work
        self.started: Future[asyncio.Task[Result]] = Future()

    def run(self) -> Result:
        async def main() -> Result:
            self.started.set_result(task := asyncio.ensure_future(self._work))
            return await task

        return asyncio.run(main())

    def cancel(self) -> None:
        """Blocks until the work has started."""
        task = self.started.result()
        with suppress(RuntimeError):  # it has just ended, and its loop is closed
            task.get_loop().call_soon_threadsafe(task.cancel)


def run_blocking(work: Coroutine[Any, Any, Result]) -> Result:
    """Runs on a loop in a thread of its own, so that it also works where a loop is running, as in a notebook."""
    loop = OwnLoop(work)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(contextvars.copy_context().run, loop.run)
        try:
            return done.result()
        finally:
            if not done.done():  # interrupted: leaving the pool waits until the work has cleaned up
                loop.cancel()
