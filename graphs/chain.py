"""The chain graph: a stage's steps side by side, then the next stage, until one fails or none is left."""

import operator
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.building import Link


@dataclass(frozen=True)
class Chain:
    stages: list[list[str]]
    run: Callable[[int, str, str], Awaitable[Link]]
    """Takes the stage's number, the step and the document."""

    async def start_ahead(self) -> None:
        """Nothing starts ahead of the graph."""

    async def stop(self) -> None:
        """Each step stops its own work."""


class State(TypedDict, total=False):
    stage: int
    step: str
    document: str
    links: Annotated[list[Link], operator.add]


def _to_steps(state: State, runtime: Runtime[Chain]) -> list[Send]:
    if any(link.status == "failed" for link in state["links"]):
        return []
    steps = [step for stage in runtime.context.stages[state["stage"] :][:1] for step in stage]
    return [Send("step", state | {"step": step}) for step in steps]


async def _step(state: State, runtime: Runtime[Chain]) -> State:
    return {"links": [await runtime.context.run(state["stage"], state["step"], state["document"])]}


async def _advance(state: State) -> State:
    return {"stage": state["stage"] + 1, "document": state["links"][-1].output or state["document"]}


@cache
def chain_graph() -> CompiledStateGraph[Any, Chain, Any, Any]:
    graph = StateGraph(State, Chain)
    graph.add_node("step", _step).add_node("advance", _advance).add_edge("step", "advance")
    graph.add_conditional_edges(START, _to_steps, ["step"]).add_conditional_edges(
        "advance", _to_steps, ["step"]
    )
    return graph.compile(checkpointer=False, name="chain")
