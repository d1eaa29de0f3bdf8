"""The spec, status and skills tools. A call names no conversation, so the hooks tie a spec to its caller."""

import asyncio
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp_types import CallToolResult, ListRootsResult, ToolAnnotations
from pydantic import Field

from rebut.core.errors import UsageError
from rebut.core.spec import checked_spec
from rebut.gates.places import Project
from rebut.gates.project import record_spec
from rebut.gates.status import Status
from rebut.mcp.project import Name, Repo, Roots, find_project
from rebut.mcp.server import Server, reply
from rebut.render.agent import Answer

_SKILLS = Path(__file__).parent.parent / "skills"
_WRITES_OWN_FILE = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_Text = Annotated[str, Field(max_length=8000)]


def register(server: Server) -> None:
    server.offer(spec, _WRITES_OWN_FILE)
    server.offer(status)
    server.offer(skills)


async def spec(
    ctx: Context,
    roots: Roots,
    goal: _Text,
    scope: _Text,
    acceptance_criteria: _Text | list[_Text],
    failure_modes: _Text,
    priorities: _Text,
    non_goals: _Text,
    repo: Repo = None,
) -> Annotated[CallToolResult, Answer]:
    """Records the current task's spec, as settled with the person, and writes it to rebut-spec.md.
    It opens the grill gate. Each acceptance criterion is a result that a test could show."""
    if isinstance(acceptance_criteria, list):
        acceptance_criteria = "\n".join(f"- {criterion}" for criterion in acceptance_criteria)
    parts = checked_spec(
        {
            "goal": goal,
            "scope": scope,
            "acceptance_criteria": acceptance_criteria,
            "failure_modes": failure_modes,
            "priorities": priorities,
            "non_goals": non_goals,
        }
    )
    said = await asyncio.to_thread(lambda: record_spec(_project(repo, roots), parts))
    return reply(
        Answer(outcome="recorded", summary=said, next="Write a test for a criterion, and see it fail.")
    )


async def status(ctx: Context, roots: Roots, repo: Repo = None) -> Annotated[CallToolResult, Answer]:
    """Where this conversation stands with rebut's gates: the spec, and which tests have run on this tree."""
    text = await asyncio.to_thread(lambda: Status.of(_project(repo, roots)).text())
    return reply(Answer(outcome="status", summary=text, next="Take the step it names."))


async def skills(name: Name | None = None) -> Annotated[CallToolResult, Answer]:
    """Lists rebut's skills, or loads the one that is named."""
    texts = {
        file.parent.name: file.read_text(encoding="utf-8") for file in sorted(_SKILLS.glob("*/SKILL.md"))
    }
    if not name:
        lines = (
            f"{skill}: {text.partition('description: ')[2].splitlines()[0]}" for skill, text in texts.items()
        )
        return reply(Answer(outcome="listed", summary="\n".join(lines), next="Load one by its name."))
    if name not in texts:
        raise UsageError(f"there is no skill {name[:40]!r}; use one of {', '.join(texts)}")
    return reply(Answer(outcome="loaded", summary=texts[name], next="Follow it."))


def _project(repo: str | None, roots: ListRootsResult) -> Project:
    try:
        return Project.at(str(find_project(repo, roots).folder))
    except UsageError:
        if repo or len(roots.roots) > 1:
            raise
        return Project.at(".")  # the gates need no repository
