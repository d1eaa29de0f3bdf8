"""A review as a part of the caller's own LangGraph or LangChain agent."""

import contextvars
import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack, cast

from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, ConfigDict, Field

from rebut.api import areview, run_blocking
from rebut.core.errors import UsageError
from rebut.options import Options, StrPath
from rebut.render.agent import ReviewAnswer
from rebut.render.words import one_line
from rebut.streaming import also_telling


class ReviewInput(Options, total=False):
    repo: StrPath
    paths: Sequence[StrPath]


class ReviewOutput(TypedDict, total=False):
    report: dict[str, Any]
    """A `Report` as JSON data. LangGraph warns of any class of ours that it finds in a checkpoint."""


class _State(ReviewInput, ReviewOutput, total=False):
    pass


def review_graph(**defaults: Unpack[Options]) -> CompiledStateGraph[Any, None, ReviewInput, ReviewOutput]:
    """Reads `repo`, `paths` and any option from the state, and writes `report`.

    `defaults` is the place for what no checkpoint should hold: a chat model, a limiter, a key.
    """

    async def review(state: ReviewInput) -> ReviewOutput:
        given: dict[str, Any] = {name: value for name, value in state.items() if value is not None}
        repo, paths = given.pop("repo", "."), given.pop("paths", ())
        # The writer looks for its graph in the context, and events come from inside another one.
        write, here = get_stream_writer(), contextvars.copy_context()
        options = also_telling(lambda event: here.run(write, event), defaults | cast(Options, given))
        return {"report": (await areview(repo, paths, **options)).model_dump(mode="json")}

    graph = StateGraph(_State, input_schema=ReviewInput, output_schema=ReviewOutput)
    node = RunnableLambda(lambda state: run_blocking(review(state)), review, name="review")
    graph.add_node("review", node, input_schema=ReviewInput).add_edge(START, "review")
    return graph.compile(name="rebut")


class _Call(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: str = Field(
        default="",
        description="What the change is meant to do. It may name commits or files; "
        "otherwise the uncommitted changes are reviewed, or else the branch.",
    )
    base: str | None = Field(
        default=None, description="Review everything since the merge base with this ref."
    )
    paths: list[str] | None = Field(default=None, description="Only the changes under these paths.")
    depth: Literal["quick", "full"] | None = None


_DESCRIPTION = (
    "Review a code change for defects. Independent reviewers propose findings, others try to refute them, "
    "and reproductions are run. It takes minutes and costs model calls, so use it on a finished change."
)


def review_tool(repo: StrPath = ".", **options: Unpack[Options]) -> BaseTool:
    """A `review` tool for one repository. The model gets a short text; the artifact is the report as JSON data."""

    async def review(**arguments: Any) -> tuple[str, dict[str, Any]]:
        call = _Call(**arguments)
        asked = {"brief": call.target, "base": call.base, "depth": call.depth}
        given = cast(Options, {name: value for name, value in asked.items() if value})
        try:
            report = await areview(repo, call.paths or (), **(options | given))
        except UsageError as error:
            raise ToolException(one_line(str(error))) from None
        return "\n".join(ReviewAnswer.of(report, os.fspath(repo)).lines()), report.model_dump(mode="json")

    return StructuredTool(
        name="review",
        description=_DESCRIPTION,
        args_schema=_Call,
        func=lambda **arguments: run_blocking(review(**arguments)),
        coroutine=review,
        response_format="content_and_artifact",
        handle_tool_error=True,
        handle_validation_error=lambda error: one_line(str(error)),
    )
