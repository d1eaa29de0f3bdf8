"""The report on a delivery: the suite, the review and the checks against the spec, and one verdict."""

import asyncio
import importlib
from dataclasses import replace
from typing import Unpack

from rebut.api import open_review, remember, run_blocking
from rebut.core.delivery import Delivery, Tests, Trail
from rebut.core.spec import SPEC_FILE, Spec, is_spec, read_spec
from rebut.graphs.checking import Checking
from rebut.graphs.running import run_graph
from rebut.lenses.catalog import probes_at
from rebut.options import Options, Request, StrPath, make_request


def report(repo: StrPath = ".", **options: Unpack[Options]) -> Delivery:
    """Runs everything again on the tree as it is. The spec is `spec`, or else the one that was recorded."""
    return run_blocking(areport(repo, **options))


async def areport(repo: StrPath = ".", **options: Unpack[Options]) -> Delivery:
    return await run_report(await asyncio.to_thread(report_request, repo, options), options, Trail())


def report_request(repo: StrPath, options: Options) -> Request:
    request = make_request(repo, (), options)
    settings, recorded = request.settings, request.git.root / SPEC_FILE
    spec: Spec | None = request.target.spec or (read_spec(str(recorded)) if recorded.is_file() else None)
    # Choosing lenses must not switch off the probes that a proof rests on.
    probes = list(dict.fromkeys([*probes_at(settings.depth), *request.selection.probes]))
    return request._replace(
        target=replace(request.target, spec=spec, brief_may_name=False),
        settings=settings.without_test_budget(),
        selection=request.selection._replace(probes=probes),
    )


async def run_report(request: Request, options: Options, trail: Trail) -> Delivery:
    settings, spec = request.settings, request.target.spec
    async with open_review(request, options) as (context, models):
        snapshot = context.bench.snapshot
        edits = [
            c.path
            for c in snapshot.changes
            if not (c.path.endswith(".md") and is_spec(snapshot.head.read(c.path)))
        ]
        delivery = Delivery(
            spec=spec,
            edits=edits,
            tree=snapshot.head.id,
            tests=Tests(outcome="not_run", reason="there is nothing to prove yet"),
            verify=settings.verify,
            min_coverage=settings.min_coverage,
            **dict(trail),
        )
        if spec is None or not edits:
            return delivery
        wanted = settings.verify != "none" and settings.model != "none" and not models.missing("checker")
        checking = Checking(context, spec, models.agents("checker") if wanted else None)
        state = await run_graph(
            lambda: importlib.import_module("rebut.graphs.delivery").delivery_graph(), checking, {}
        )
    review = state["report"].model_copy(
        update={"usage": context.budget.usage(), "timeline": context.budget.timeline}
    )
    remember(request, review)
    read = any(file.status == "read" and file.lenses for file in review.files)
    update = {
        "tests": state["suite"].tests,
        "review": review,
        "checks": state["checks"],
        "was_reviewed": read,
    }
    return delivery.model_copy(update=update)
