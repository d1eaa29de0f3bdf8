"""The chain graph: a stage's steps side by side, then the next stage, until one fails or none is left."""

import operator
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.building import Link
from rebut.graphs.running import Steps


@dataclass(frozen=True)
class Chain(Steps):
    stages: list[list[str]]
    run: Callable[[int, str, str], Awaitable[Link]]
    """Takes the stage's number, the step and the document."""


class State(TypedDict, total=False):
    stage: int
    step: str
    document: str
    links: Annotated[list[Link], operator.add]


def _to_steps(state: State, runtime: Runtime[Chain]) -> list[Send] | str:
    stages = runtime.context.stages
    if state["stage"] == len(stages) or any(link.status == "failed" for link in state["links"]):
        return END
    return [Send("step", state | {"step": step}) for step in stages[state["stage"]]]


async def _step(state: State, runtime: Runtime[Chain]) -> State:
    return {"links": [await runtime.context.run(state["stage"], state["step"], state["document"])]}


async def _advance(state: State) -> State:
    return {"stage": state["stage"] + 1, "document": state["links"][-1].output or state["document"]}


@cache
def chain_graph() -> CompiledStateGraph[Any, Chain, Any, Any]:
    graph = StateGraph(State, Chain)
    graph.add_node("step", _step).add_node("advance", _advance).add_edge("step", "advance")
    graph.add_conditional_edges(START, _to_steps, ["step"])
    graph.add_conditional_edges("advance", _to_steps, ["step", END])
    return graph.compile(checkpointer=False, name="chain")
