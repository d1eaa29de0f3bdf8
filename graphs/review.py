"""The review graph.

    plan ─┬▶ shard × n ─┬▶ report          shard:  find × lens ─▶ rank ─▶ verify × finding ─▶ join
          └▶ probe × n ─┘

LangGraph ends each step before it starts the next. So a shard is a subgraph: its refuters wait for its own
finders, and not for other shards or for the probes.
"""

import operator
from functools import cache
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.schemas import Finding, Report
from rebut.graphs.context import Context
from rebut.graphs.tally import make_report
from rebut.lenses.finder import Search
from rebut.lenses.probe import ProbeResult
from rebut.verifiers.causes import one_for_each_cause
from rebut.verifiers.merge import merge, within_budget


class Results(TypedDict, total=False):
    searches: Annotated[list[Search], operator.add]
    findings: Annotated[list[Finding], operator.add]


class ShardState(Results, total=False):
    shard: int
    lens: str
    queue: list[Finding]
    judged: Annotated[list[Finding], operator.add]


class ReviewState(Results, total=False):
    shards: int
    probe: str
    probed: Annotated[dict[str, ProbeResult], operator.or_]
    report: Report


async def _plan(state: ReviewState, runtime: Runtime[Context]) -> ReviewState:
    return {"shards": len(await runtime.context.shards()) if runtime.context.finders else 0}


def _to_branches(state: ReviewState, runtime: Runtime[Context]) -> list[Send] | str:
    shards = [Send("shard", {"shard": number}) for number in range(state["shards"])]
    return shards + [Send("probe", {"probe": name}) for name in runtime.context.probes] or "report"


def _to_finders(state: ShardState, runtime: Runtime[Context]) -> list[Send]:
    return [Send("find", state | {"lens": lens}) for lens in runtime.context.finders]


async def _find(state: ShardState, runtime: Runtime[Context]) -> Results:
    return {"searches": [await runtime.context.find(state["shard"], state["lens"])]}


async def _rank(state: ShardState, runtime: Runtime[Context]) -> ShardState:
    context = runtime.context
    merged = merge((finding for found in state["searches"] for finding in found.findings), context.dismissals)
    dismissed = [finding for finding in merged if context.is_dismissed(finding)]
    others = [finding for finding in merged if not context.is_dismissed(finding)]
    queue, settled = within_budget(others, context.bench.settings.findings_a_shard)
    return {"queue": queue, "findings": settled + dismissed}


def _to_refuters(state: ShardState) -> list[Send]:
    return [Send("verify", {"shard": state["shard"], "queue": [finding]}) for finding in state["queue"]]


async def _verify(state: ShardState, runtime: Runtime[Context]) -> ShardState:
    return {"judged": [await runtime.context.verify(state["shard"], *state["queue"])]}


async def _join(state: ShardState, runtime: Runtime[Context]) -> Results:
    context = runtime.context
    return {"findings": await one_for_each_cause(context.bench, context.budget, state["judged"])}


async def _probe(state: ReviewState, runtime: Runtime[Context]) -> ReviewState:
    return {"probed": {state["probe"]: await runtime.context.probe(state["probe"])}}


async def _report(state: ReviewState, runtime: Runtime[Context]) -> ReviewState:
    return {"report": make_report(runtime.context, state["searches"], state["findings"], state["probed"])}


def shard_graph() -> CompiledStateGraph[Any, Context, Any, Any]:
    graph = StateGraph(ShardState, Context, output_schema=Results)
    graph.add_node("find", _find).add_node("rank", _rank).add_node("verify", _verify).add_node("join", _join)
    graph.add_conditional_edges(START, _to_finders, ["find"])
    graph.add_edge("find", "rank")
    graph.add_conditional_edges("rank", _to_refuters, ["verify"])
    graph.add_edge("verify", "join")
    return graph.compile(checkpointer=False)


@cache
def review_graph() -> CompiledStateGraph[Any, Context, Any, Any]:
    """It takes no checkpointer: the cache of answers is what lets a review resume."""
    graph = StateGraph(ReviewState, Context)
    graph.add_node("plan", _plan).add_node("shard", shard_graph())
    graph.add_node("probe", _probe).add_node("report", _report)
    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", _to_branches, ["shard", "probe", "report"])
    graph.add_edge("shard", "report").add_edge("probe", "report")
    return graph.compile(checkpointer=False, name="review")
