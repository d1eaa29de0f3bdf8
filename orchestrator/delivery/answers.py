"""A coding agent's answer to a finding of the review gates. Code checks it before it counts."""

import asyncio
from pathlib import Path
from typing import Literal

from rebut.api import open_review
from rebut.core.delivery import Disposition
from rebut.core.errors import GapError, UsageError
from rebut.core.schemas import Finding
from rebut.core.store import Store
from rebut.delivery.detached import gate_request
from rebut.delivery.sequel import TAMPERING, check_fix, follow_up
from rebut.delivery.task import Task, for_the_log
from rebut.gates.places import Project


async def answer(
    folder: str, name: str, kind: Literal["fix", "reject", "escalate"], reason: str
) -> Disposition:
    name, reason = name.strip(), reason.strip().encode(errors="replace").decode()
    if kind != "fix" and not reason:
        raise UsageError(f"{kind} needs a reason; say why, in words that the person can check")
    task = await asyncio.to_thread(_asked, Project.at(folder), name)
    entry, accepted = task.state.objections[name], True
    if kind == "fix":
        accepted, reason = await _is_fixed(task, name)
    elif kind == "reject" and entry["firm"]:
        accepted = False
        reason = (
            f"only a person can reject what was reproduced or escalated, so fix it or escalate it ({reason})"
        )
    given = Disposition(
        finding=name, title=entry["title"], answer=kind, reason=for_the_log(reason), accepted=accepted
    )
    try:
        await asyncio.to_thread(task.record, [given])
    except OSError as error:
        raise GapError(
            f"the gates' log cannot be written ({error.strerror}); use rebut's MCP tool `answer`"
        ) from None
    return given


def outcome(given: Disposition) -> tuple[str, str]:
    """How the answer fared, and what to do now."""
    said = f"{given.answer} of {given.finding} is {'accepted' if given.accepted else 'not accepted'}: {given.reason}"
    if not given.accepted:
        return said, "The finding stays open. Repair the code and answer fix, or answer escalate."
    if given.answer == "fix":
        return said, "Run the tests on the tree as it is now."
    return said, "Tell the person of the finding, and of your reason."


def _asked(project: Project, name: str) -> Task:
    """A call names no conversation, so it is the latest that has the finding."""
    for log in project.conversations():
        if name in (task := Task(project, log)).state.objections:
            return task
    raise UsageError(
        f"the gates have no finding {name[:40]!r} to answer; `rebut status` lists those that are open"
    )


async def _is_fixed(task: Task, name: str) -> tuple[bool, str]:
    finding = Store(Path(task.project.root), "findings").get(name, Finding)
    if finding is None:
        return False, "it is no longer kept, so it cannot be checked"
    needs_refuter = not finding.reproduction and finding.lens != TAMPERING
    request = await asyncio.to_thread(gate_request, task, with_model=needs_refuter)
    async with open_review(request, {}) as (context, _):
        try:
            if finding.reproduction or needs_refuter:
                return await check_fix(context, finding, task.state.objections[name]["tree"])
            sequel = await follow_up(context, request, task, (await context.probe(TAMPERING)).findings)
        finally:
            await context.stop()
    before = task.state.answers.get(name, {})
    was_gone = bool(before.get("accepted")) and before["answer"] == "fix"
    is_gone = was_gone or any(fixed.finding == name for fixed in sequel.fixed)
    return is_gone, "tampering no longer reports it" if is_gone else "tampering has not cleared it"
