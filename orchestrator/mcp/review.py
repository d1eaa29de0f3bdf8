"""The review tool."""

import asyncio
from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from mcp_types import CallToolResult
from pydantic import Field

import rebut
from rebut.core.errors import UsageError
from rebut.core.events import Notify
from rebut.mcp.project import Name, Repo, Roots, find_project
from rebut.mcp.server import Server, reply
from rebut.render.agent import ReviewAnswer

_Target = Annotated[
    str,
    Field(
        description="In prose: what was changed, what it is meant to do, and what must keep working. "
        "The reviewers see none of your conversation."
    ),
]
_Base = Annotated[
    Name | None, Field(description="A branch, tag or commit: review all since the merge base with it")
]
_Paths = Annotated[
    list[Name] | None,
    Field(max_length=1000, description="Review only the changes under these files or folders"),
]
_Depth = Annotated[
    Literal["quick", "full"] | None, Field(description="quick is two lenses; full, the default, is all")
]


def register(server: Server) -> None:
    async def review(
        ctx: Context,
        roots: Roots,
        target: _Target,
        base: _Base = None,
        paths: _Paths = None,
        depth: _Depth = None,
        repo: Repo = None,
    ) -> Annotated[CallToolResult, ReviewAnswer]:
        """Adversarial review of a code change: by default the uncommitted changes, or else the branch.
        Independent reviewers look for defects, others try to refute each, and reproductions are run in a
        sandbox. It changes no file. Use it once a change to behaviour is finished, not after each edit.
        A slow review answers `running` with an id for `wait`."""
        if not target.strip():
            raise UsageError("target is empty; say what was changed and what it is meant to do")
        project = await asyncio.to_thread(find_project, repo, roots)
        base, chosen = (base or "").strip() or None, sorted(set(filter(None, paths or [])))

        async def work(on_event: Notify) -> ReviewAnswer:
            areview = await asyncio.to_thread(lambda: rebut.areview)  # which loads the engine
            report = await areview(
                project.folder, chosen, brief=target, base=base, depth=depth, on_event=on_event
            )
            return ReviewAnswer.of(report, str(project.git.root))

        arguments = (project.folder, target.strip(), base, tuple(chosen), depth)
        return reply(await server.jobs.run(ctx, "review", arguments, work, project.stamp))

    server.offer(review)
