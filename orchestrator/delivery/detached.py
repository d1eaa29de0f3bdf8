"""The review at a turn's end. The hook starts it as `python -m rebut.delivery.detached ROOT LOG JOB`."""

import asyncio
import os
import select
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rebut.api import open_review, review_in
from rebut.core.errors import GapError, UsageError
from rebut.core.schemas import Finding
from rebut.core.store import Store
from rebut.delivery.sequel import TAMPERING, follow_up
from rebut.delivery.task import Task, for_the_log
from rebut.detach import GO_ON
from rebut.gates.log import Log, read_state
from rebut.gates.places import Project
from rebut.gates.settings import Settings
from rebut.gates.traces import masked
from rebut.options import Request, make_request
from rebut.render.agent import ShortFinding, clipped
from rebut.render.words import one_line

_POLL_SECONDS = 0.25
_MOST_SECONDS = 3600
Event = dict[str, Any]


def gate_request(task: Task, *, with_model: bool) -> Request:
    """With a model, the user's lenses and critic. Of the probes, only `tampering`."""
    request = task.applied_to(make_request(task.project.root, (), {}))
    probes = [] if Settings(task.state.settings).level("tampering") == "off" else [TAMPERING]
    return request._replace(
        target=replace(request.target, spec=task.state.spec, brief_may_name=False),
        settings=request.settings if with_model else request.settings.model_copy(update={"model": "none"}),
        selection=request.selection._replace(
            lenses=request.selection.lenses if with_model else {}, probes=probes
        ),
    )


async def _review(task: Task, *, with_model: bool) -> Event:
    request = gate_request(task, with_model=with_model)
    async with open_review(request, {}) as (context, _):
        try:
            report = await review_in(context)
            fresh, gaps = report.findings, [gap for gap in report.gaps if " is escalated: " not in gap]
            sequel = await follow_up(context, request, task, fresh)
        finally:
            await context.stop()
        tree = context.bench.snapshot.head.id
    if request.target.start is None:
        gaps.append("the tree at the task's start is not known, so the default change was reviewed")
    standing = [
        finding
        for finding in sorted([*fresh, *sequel.findings], key=Finding.rank)
        if finding.state in ("confirmed", "escalated") and finding.id not in request.dismissals
    ]
    for finding in standing:
        Store(request.git.root, "findings").put(finding.id, finding)
    task.record(sequel.fixed)
    entries = [_entry(finding, tree) | {"asks": finding.id not in sequel.test_first} for finding in standing]
    return {"findings": entries, "gaps": [*gaps, *sequel.gaps]}


def _entry(finding: Finding, tree: str) -> Event:
    lines = list(ShortFinding.of(finding, in_full=True).lines())
    if finding.reproduction:
        lines.append(f"  reproduction: {clipped(one_line(finding.reproduction.command), 300)}")
    return {
        "id": finding.id,
        "gate": "tampering" if finding.lens == TAMPERING else "review",
        "title": for_the_log(finding.title),
        "text": masked("\n".join(lines)),
        "firm": finding.evidence == "reproduced" or finding.state == "escalated",
        "tree": tree,
    }


async def _run(task: Task) -> Event:
    gates = Settings(task.state.settings)
    with_model = gates.level("review") != "off"
    try:
        return await _review(task, with_model=with_model)
    except (UsageError, GapError) as error:
        if not with_model or gates.level("tampering") == "off":
            raise
        # A critic that is refused must not cost the probe.
        result = await _review(task, with_model=False)
        return result | {"gaps": [str(error), *result["gaps"]]}


async def _until_unwanted(project: Project, log: str, job: str) -> None:
    """Returns once the hook is cancelled, the gates are switched off, or a later review has begun."""
    detached = False
    for _ in range(int(_MOST_SECONDS / _POLL_SECONDS)):
        if not detached and select.select([0], [], [], 0)[0]:
            if os.read(0, 1) != GO_ON:
                return
            detached = True
        if read_state(log).job != job or read_state(project.log).switch is False:
            return
        await asyncio.sleep(_POLL_SECONDS)
    raise GapError(f"it was stopped after {_MOST_SECONDS // 60} minutes")


async def _serve(root: str, log: str, job: str) -> None:
    task = Task(Project(root), log)
    watch = asyncio.create_task(_until_unwanted(task.project, log, job))
    review = asyncio.create_task(_run(task))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, watch.cancel)
    await asyncio.wait([watch, review], return_when=asyncio.FIRST_COMPLETED)
    kind, result = "review_lost", dict[str, list[str]](gaps=["it was cancelled"])
    try:
        if review.done():
            kind, result = "review_ended", review.result()
        elif not watch.cancelled():
            watch.result()
    except (UsageError, GapError, OSError) as error:
        result = {"gaps": [str(error)]}
    finally:
        for pending in (watch, review):
            pending.cancel()
        await asyncio.gather(watch, review, return_exceptions=True)
    with suppress(OSError), Log(log) as opened:  # the next hook sees that there is no result
        opened.record(kind, job=job, **result | {"gaps": [for_the_log(gap) for gap in result["gaps"][:8]]})


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
