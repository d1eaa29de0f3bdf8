"""The tools that turn a document into a branch. They add files and branches, and overwrite only a blueprint."""

import asyncio
import importlib
from collections.abc import Hashable
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, ListRootsResult, ToolAnnotations
from pydantic import Field

from rebut.core.errors import UsageError
from rebut.core.events import Notify
from rebut.core.freeze import BLUEPRINT_FILE
from rebut.mcp.documents import DocumentAnswer, in_workspace
from rebut.mcp.project import Name, Roots
from rebut.mcp.server import Server, reply

_File = Annotated[Name, Field(description="A path in the workspace")]
_Text = Annotated[str | None, Field(max_length=50_000)]
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False)
_NEXT = {
    "defects": "Tell the user what stopped it. Do not edit a frozen blueprint, or finish a stopped item unasked.",
    "incomplete": "This is not a pass: cure the gaps and call again, which resumes, or tell the user of them.",
    "needs_review": "Tell the user of the findings, and have them confirm that the result is what they want.",
    "clean": "Have the user confirm that the result is what they want, before you build on it or merge it.",
}


def register(server: Server) -> None:
    async def run(ctx: Context, name: str, call: str, *given: Hashable, **own: Any) -> CallToolResult:
        async def work(on_event: Notify) -> DocumentAnswer:
            door = await asyncio.to_thread(importlib.import_module, "rebut.building")
            return DocumentAnswer.of(await getattr(door, call)(*given, on_event=on_event, **own), _NEXT)

        # These write files, so an edit meanwhile says nothing. Each checks its own input again at the end.
        return reply(await server.jobs.run(ctx, name, (call, *given, *own.values()), work, str))

    async def path(name: str, roots: ListRootsResult) -> Hashable:
        return await asyncio.to_thread(in_workspace, name, roots)

    async def blueprint(
        ctx: Context,
        roots: Roots,
        request: _Text = None,
        document: _File | None = None,
        file: _File = BLUEPRINT_FILE,
        revise_because: _Text = None,
    ) -> Annotated[CallToolResult, DocumentAnswer]:
        """Turns a `request` in words, or a `document`, into a reviewed and frozen blueprint in `file`.
        With `revise_because`, which the user must have agreed to, it revises that frozen file instead."""
        target, source = await path(file, roots), await path(document, roots) if document else None
        if revise_because and not request:
            by = "a coding agent, through MCP"
            return await run(ctx, "blueprint", "arevise", target, why=revise_because, source=source, by=by)
        if revise_because or bool(request) == bool(source):
            raise UsageError("give one of request, document and revise_because")
        # The line break keeps a request from being read as the name of a file outside the workspace.
        return await run(ctx, "blueprint", "ablueprint", source or f"{request}\n", to=target)

    async def build(
        ctx: Context, roots: Roots, blueprint: _File = BLUEPRINT_FILE, branch: Name | None = None
    ) -> Annotated[CallToolResult, DocumentAnswer]:
        """Builds a frozen blueprint test-first, with review, to a new branch. The checkout is left as it is."""
        return await run(ctx, "build", "abuild", await path(blueprint, roots), branch=branch)

    async def chain(
        ctx: Context, roots: Roots, document: _File, steps: Name
    ) -> Annotated[CallToolResult, DocumentAnswer]:
        """Runs `steps` on a document in order, such as "sources+prior-art converge blueprint build".
        A failed step stops it, and the same call resumes."""
        return await run(ctx, "chain", "achain", await path(document, roots), steps)

    server.offer(blueprint, _WRITES)
    server.offer(build, _WRITES)
    server.offer(chain, _WRITES.model_copy(update={"open_world_hint": True}))
