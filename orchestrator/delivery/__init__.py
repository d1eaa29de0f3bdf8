"""The report on a delivery: the suite, the review and the checks against the spec, and one verdict."""

import asyncio
import importlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from rebut.api import open_review, remember, run_blocking
from rebut.core.delivery import Delivery, Tests, was_read
from rebut.core.documents import read_document
from rebut.core.errors import UsageError
from rebut.core.schemas import Finding, Report, at_least
from rebut.core.settings_files import project_table
from rebut.core.snapshot import Snapshot
from rebut.core.snapshot.changes import EXCLUDED
from rebut.core.spec import Spec, is_spec, read_spec
from rebut.delivery.sequel import Sequel, follow_up
from rebut.delivery.task import Task
from rebut.gates import settings as gate_settings
from rebut.gates.project import record_verdict
from rebut.gates.tree import fingerprint
from rebut.graphs.checking import Checking
from rebut.graphs.running import run_graph
from rebut.lenses.catalog import probes_at
from rebut.options import Options, Request, StrPath, make_request


def report(repo: StrPath = ".", **options: Unpack[Options]) -> Delivery:
    """Runs everything again on the tree as it is. The spec is `spec`, or else the one that was recorded."""
    return run_blocking(areport(repo, **options))


async def areport(repo: StrPath = ".", **options: Unpack[Options]) -> Delivery:
    request = await asyncio.to_thread(report_request, repo, options)
    task, root = await asyncio.to_thread(Task.behind, request), str(request.git.root)
    tree = await asyncio.to_thread(fingerprint, root) if request.target.is_of_the_work_tree else ""
    delivery = await run_report(await asyncio.to_thread(task.applied_to, request), options, task)
    if tree:
        await asyncio.to_thread(record_verdict, root, delivery.verdict, tree)
    return delivery


def report_request(repo: StrPath, options: Options) -> Request:
    request = make_request(repo, (), options)
    settings = request.settings
    spec = request.target.spec or _recorded_spec(request.git.root)
    # Choosing lenses must not switch off the probes that a proof rests on.
    probes = list(dict.fromkeys([*probes_at(settings.depth), *request.selection.probes]))
    return request._replace(
        target=replace(request.target, spec=spec, brief_may_name=False),
        settings=settings.without_test_budget(),
        selection=request.selection._replace(probes=probes),
    )


async def run_report(request: Request, options: Options, task: Task) -> Delivery:
    settings, spec = request.settings, request.target.spec
    async with open_review(request, options) as (context, models):
        snapshot = context.bench.snapshot
        edits = [c.path for c in snapshot.changes if not is_spec(c.path, snapshot.head.read(c.path))]
        delivery = Delivery(
            spec=spec,
            edits=edits,
            tree=snapshot.head.id,
            tests=Tests(outcome="not_run", reason="there is nothing to prove yet"),
            verify=settings.verify,
            min_coverage=settings.min_coverage,
            **dict(task.trail()),
        )
        if spec is None or not edits:
            return delivery
        softened = _softened(snapshot)
        wanted = settings.verify != "none" and settings.model != "none" and not models.missing("checker")
        checking = Checking(context, spec, models.agents("checker") if wanted else None)
        state = await run_graph(
            lambda: importlib.import_module("rebut.graphs.delivery").delivery_graph(), checking, {}
        )
        try:
            sequel = await follow_up(context, request, task, state["report"].findings)
        finally:
            await context.stop()
    review = _with_sequel(state["report"], sequel, request, task).model_copy(
        update={"usage": context.budget.usage(), "timeline": context.budget.timeline}
    )
    review.gaps += softened
    remember(request, review)
    with suppress(OSError):  # an agent's sandbox may keep us from the log
        await asyncio.to_thread(task.record, sequel.fixed)
    update = {
        "tests": state["suite"].tests,
        "review": review,
        "checks": state["checks"],
        "was_reviewed": was_read(review),
        "dispositions": list(
            {given.finding: given for given in (*delivery.dispositions, *sequel.fixed)}.values()
        ),
    }
    return delivery.model_copy(update=update)


def _recorded_spec(root: Path) -> Spec | None:
    """The change under review may have chosen its name, or made it a link."""
    file = root / gate_settings.Settings(gate_settings.load(str(root))[0]).spec_file
    if not file.is_file():
        return None
    if not (found := read_document(file).file).is_relative_to(root.resolve()):
        raise UsageError(f"{file} is outside the repository; name the spec with --spec")
    return read_spec(str(found))


def _softened(snapshot: Snapshot) -> list[str]:
    """A change cannot lower the bar for its own proof."""
    try:
        before, after = (project_table(tree.read)[1] for tree in (snapshot.base, snapshot.head))
    except UsageError:  # the base's settings were broken, and the change mends them
        return []
    floors = [table.get("min_coverage", table.get("min-coverage", 0)) for table in (before, after)]
    excludes = any(change.left_out == EXCLUDED for change in snapshot.changes)
    lowered = {
        "min_coverage": isinstance(floors[0], int | float) and float(floors[1]) < floors[0],
        "exclude": excludes and before.get("exclude") != after.get("exclude"),
    }
    return [
        f"the change itself relaxes {name}; commit that on its own first"
        for name, is_so in lowered.items()
        if is_so
    ]


def _with_sequel(review: Report, sequel: Sequel, request: Request, task: Task) -> Report:
    """A finding of the task that still stands takes the place of a fresh one with its id."""
    findings = {finding.id: finding for finding in (*review.findings, *sequel.findings)}
    settled = [request.dismissals[name] for name in task.state.objections if name in request.dismissals]
    gaps = [*review.gaps, *sequel.gaps]
    if task.state.base and not (request.target.start or request.target.named):
        gaps.append("the tree at the task's start is no longer kept; name the change with --base")
    outcome = "incomplete" if gaps and review.outcome != "defects" else review.outcome
    if any(
        f.state == "confirmed" and at_least(f.severity, request.settings.fail_on) for f in sequel.findings
    ):
        outcome = "defects"
    elif sequel.findings and outcome == "clean":
        outcome = "needs_review"
    more = f"{len(findings)} findings and {len(gaps)} gaps, with those of the task's red runs and earlier reviews."
    return review.model_copy(
        update={
            "outcome": outcome,
            "summary": more if sequel.findings or gaps != review.gaps else review.summary,
            "findings": sorted(findings.values(), key=Finding.rank),
            "gaps": gaps,
            "dismissed": list({entry.id: entry for entry in (*review.dismissed, *settled)}.values()),
        }
    )
