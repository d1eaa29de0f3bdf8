"""The report and answer tools."""

import asyncio
import importlib
from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, ToolAnnotations
from pydantic import Field

import rebut
from rebut.core.events import Notify
from rebut.mcp.project import Name, Repo, Roots, find_project
from rebut.mcp.server import Server, reply
from rebut.render.agent import Answer
from rebut.render.agent_delivery import DeliveryAnswer

_WRITES_OWN_LOG = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_Base = Annotated[Name | None, Field(description="A branch, tag or commit, in place of the task's start")]
_Reason = Annotated[str, Field(max_length=4000, description="Needed to reject or escalate")]


def register(server: Server) -> None:
    async def report(
        ctx: Context, roots: Roots, base: _Base = None, repo: Repo = None
    ) -> Annotated[CallToolResult, DeliveryAnswer]:
        """Shows whether the task's change delivers its recorded spec: runs the suite, the review and a checker
        for each part of the spec, and derives one verdict. Only `proven` and `verified` mean done, and any later
        edit takes them away. A slow report answers `running` with an id for `wait`."""
        project, base = await asyncio.to_thread(find_project, repo, roots), (base or "").strip() or None

        async def work(on_event: Notify) -> DeliveryAnswer:
            areport = await asyncio.to_thread(lambda: rebut.areport)  # which loads the engine
            return DeliveryAnswer.of(await areport(project.folder, base=base, on_event=on_event))

        return reply(await server.jobs.run(ctx, "report", (project.folder, base), work, project.stamp))

    async def answer(
        ctx: Context,
        roots: Roots,
        finding: Name,
        disposition: Literal["fix", "reject", "escalate"],
        reason: _Reason = "",
        repo: Repo = None,
    ) -> Annotated[CallToolResult, Answer]:
        """Answers, by its id, a finding that rebut's hook has put to you. `fix` is checked, so repair the code
        first. A reproduced finding cannot be rejected. `escalate` leaves it to the person."""
        project = await asyncio.to_thread(find_project, repo, roots)

        async def work(_: Notify) -> Answer:
            answers = await asyncio.to_thread(importlib.import_module, "rebut.delivery.answers")
            given = await answers.answer(str(project.folder), finding, disposition, reason)
            summary, step = answers.outcome(given)
            return Answer(outcome="accepted" if given.accepted else "refused", summary=summary, next=step)

        arguments = (project.folder, finding, disposition, reason)
        return reply(await server.jobs.run(ctx, "answer", arguments, work, project.stamp))

    server.offer(report)
    server.offer(answer, _WRITES_OWN_LOG)
