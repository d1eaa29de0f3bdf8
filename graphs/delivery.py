"""The delivery graph.

start ─┬▶ suite ─────────────┬▶ weigh
       ├▶ review ────────────┤
       └▶ check × dimension ─┘
"""

import operator
from functools import cache
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.delivery import Check
from rebut.core.schemas import Report
from rebut.graphs.checking import Checking, Dimensions
from rebut.graphs.review import review_graph
from rebut.verifiers.checker import CheckAnswer
from rebut.verifiers.suite import SuiteRun


class DeliveryState(TypedDict, total=False):
    dimensions: Dimensions
    answers: Annotated[list[tuple[Dimensions, CheckAnswer | str]], operator.add]
    suite: SuiteRun
    report: Report
    checks: list[Check]


def _fan_out(state: DeliveryState, runtime: Runtime[Checking]) -> list[Send | str]:
    return ["suite", "review", *(Send("check", {"dimensions": group}) for group in runtime.context.groups)]


async def _suite(state: DeliveryState, runtime: Runtime[Checking]) -> DeliveryState:
    return {"suite": await runtime.context.suite()}


async def _review(state: DeliveryState, runtime: Runtime[Checking]) -> DeliveryState:
    reviewed = await review_graph().ainvoke({"probed": {}}, context=runtime.context.review)
    return {"report": reviewed["report"]}


async def _check(state: DeliveryState, runtime: Runtime[Checking]) -> DeliveryState:
    return {"answers": [(state["dimensions"], await runtime.context.ask(state["dimensions"]))]}


async def _weigh(state: DeliveryState, runtime: Runtime[Checking]) -> DeliveryState:
    return {"checks": runtime.context.weigh(state["suite"], state["answers"])}


@cache
def delivery_graph() -> CompiledStateGraph[Any, Checking, Any, Any]:
    graph = StateGraph(DeliveryState, Checking)
    graph.add_node("suite", _suite).add_node("review", _review)
    graph.add_node("check", _check).add_node("weigh", _weigh)
    graph.add_conditional_edges(START, _fan_out, ["suite", "review", "check"])
    graph.add_edge("suite", "weigh").add_edge("review", "weigh").add_edge("check", "weigh")
    return graph.compile(checkpointer=False, name="delivery")
