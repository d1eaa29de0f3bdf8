"""The architect: an agent that drafts a blueprint from a request."""

from pydantic import Field

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments
from rebut.core.agents.protocol import Task, prompt
from rebut.core.agents.tools import reading_tools
from rebut.core.blueprint import faults_of
from rebut.core.snapshot import Snapshot
from rebut.core.spec import MAX_BYTES
from rebut.lenses.coder import listing


class Draft(Arguments):
    """Hand in the whole blueprint."""

    tool = "report_blueprint"
    markdown: str = Field(min_length=1, max_length=MAX_BYTES // 4, pattern=r"^[^\x00]*$")


async def draft_blueprint(agents: Agents, snapshot: Snapshot, request: str, earlier: str) -> str:
    """With `earlier`, the request is for a change to that blueprint. Raises GapError."""

    def check(answer: Draft) -> str:
        faults = "; ".join(faults_of(answer.markdown))
        return faults and f"It does not check: {faults}. Call report_blueprint again, with all of it."

    asked = [f"## The blueprint to revise, changing no more than is asked\n\n{earlier}"] if earlier else []
    asked.append(f"## The request\n\n{request}")
    system, tools = prompt(__package__, "architect.md"), reading_tools(snapshot)
    task = Task(
        "architect/blueprint", system, listing(snapshot.head), "\n\n".join(asked), Draft, tools, check
    )
    return (await agents.run(task)).markdown.replace("\r\n", "\n")
