"""The library door, which every other door goes through."""

import asyncio
import contextvars
import importlib
from collections.abc import AsyncIterator, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar, Unpack

from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.limiter import Limiter
from rebut.core.schemas import Report
from rebut.core.snapshot import Snapshot, take_snapshot
from rebut.core.store import Store
from rebut.gates.project import record_review
from rebut.graphs.context import Context
from rebut.models import open_models
from rebut.options import Options, Request, StrPath, chat_model, make_request

Result = TypeVar("Result")


def review(repo: StrPath = ".", paths: Sequence[StrPath] = (), **options: Unpack[Options]) -> Report:
    """Reviews a change in the repository that holds `repo`. Raises UsageError for bad options or input."""
    return run_blocking(areview(repo, paths, **options))


async def areview(repo: StrPath = ".", paths: Sequence[StrPath] = (), **options: Unpack[Options]) -> Report:
    """As `review`. Cancelling it stops every call and every child process."""
    return await run_review(await asyncio.to_thread(make_request, repo, paths, options), options)


async def run_review(request: Request, options: Options) -> Report:
    git, _, settings, selection, dismissals = request
    budget = Budget(settings)
    limiter = options.get("limiter") or Limiter(settings.concurrency)
    async with (
        open_snapshot(request) as snapshot,
        open_models(settings, git.root, budget, limiter, chat_model(options)) as models,
    ):
        missing_model = (models.missing("finder") or models.missing("refuter")) if selection.lenses else ""
        finders = refuters = None
        if selection.lenses and settings.model != "none" and not missing_model:
            finders, refuters = models.agents("finder"), models.agents("refuter")
        notify = options.get("on_event") or (lambda _: None)
        report = await _run_graph(
            Context(
                Bench(snapshot, settings),
                selection,
                budget,
                finders,
                refuters,
                missing_model,
                notify,
                dismissals,
            )
        )
    findings = Store(git.root, "findings")
    for finding in report.findings:
        findings.put(finding.id, finding)
    record_review(str(git.root), map(dict, report.findings))
    return report


@asynccontextmanager
async def open_snapshot(request: Request) -> AsyncIterator[Snapshot]:
    snapshots = take_snapshot(request.git, request.target, request.settings.exclude)
    snapshot = await asyncio.to_thread(snapshots.__enter__)
    try:
        yield snapshot
    finally:
        await asyncio.to_thread(snapshots.__exit__, None, None, None)


async def _run_graph(context: Context) -> Report:
    try:
        # LangGraph and the price list take a second to load, which passes while models think and tests run.
        await context.start_ahead()
        await asyncio.to_thread(_load_libraries, with_prices=context.agents is not None)
        from langchain_core.runnables.config import set_config_context
        from langsmith import tracing_context

        from rebut.graphs.review import review_graph

        # An inherited LANGSMITH_TRACING would send the user's code to a third party.
        # And inside a caller's graph, ours must not take on its checkpointer, limits or stream.
        with tracing_context(enabled=False), set_config_context({}) as apart:
            run = review_graph().ainvoke({"probed": {}}, context=context)
            state = await asyncio.create_task(run, context=apart)
    finally:
        await context.stop()
    report: Report = state["report"]
    return report


def _load_libraries(*, with_prices: bool) -> None:
    importlib.import_module("rebut.graphs.review")
    if with_prices:
        importlib.import_module("genai_prices.data")


def run_blocking(work: Coroutine[Any, Any, Result]) -> Result:
    """Runs on a loop in a thread of its own, so that it also works where a loop is running, as in a notebook."""
    running: Future[asyncio.Task[Any]] = Future()

    async def main() -> Result:
        task = asyncio.ensure_future(work)
        running.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(contextvars.copy_context().run, asyncio.run, main())
        try:
            return done.result()
        finally:
            if not done.done():  # interrupted: leaving the pool waits until the work has cleaned up
                running.result().get_loop().call_soon_threadsafe(running.result().cancel)
