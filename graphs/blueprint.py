"""The blueprint graph: draft ─▶ review rounds, in which each fault of the trace is a blocker."""

import asyncio
from functools import cache
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from rebut.core.blueprint import faults_of
from rebut.core.documents.drafts import Drafts
from rebut.core.documents.records import ConvergeRecord
from rebut.graphs.converge import converge_graph
from rebut.graphs.desk import Desk
from rebut.graphs.rounds import Rounds
from rebut.lenses.architect import draft_blueprint

_BRIEF = (
    "This is a blueprint. Coders will build its items apart, with nobody to ask, and each may change only its "
    "item's Files and tests. Look for gaps, over-engineering, contradictions with itself or the code, and criteria "
    "that no test could decide. Keep its headings, ids and fields, which code reads."
)


class State(TypedDict, total=False):
    drafts: Drafts
    request: str
    """What the blueprint is for."""
    text: str
    wants_draft: bool
    wants_review: bool
    record: ConvergeRecord


async def _draft(state: State, runtime: Runtime[Desk]) -> State:
    if not state["wants_draft"]:
        return {}
    agents = runtime.context.agents("coder")
    snapshot = await asyncio.to_thread(state["drafts"].snapshot, state["text"], "")
    return {"text": await draft_blueprint(agents, snapshot, state["request"], state["text"])}


async def _review(state: State, runtime: Runtime[Desk]) -> State:
    if not state["wants_review"]:
        return {}
    brief = _BRIEF + (state["request"] and f"\n\nIt must deliver this request:\n\n{state['request']}")
    start: dict[str, Any] = {"text": state["text"], "drafts": []}
    start["rounds"] = Rounds(runtime.context, state["drafts"], brief, faults_of)
    record = (await converge_graph().ainvoke(start, context=runtime.context))["record"]
    return {"record": record, "text": record.revision}


@cache
def blueprint_graph() -> CompiledStateGraph[Any, Desk, Any, Any]:
    graph = StateGraph(State, Desk)
    graph.add_node("draft", _draft).add_node("review", _review)
    graph.add_edge(START, "draft").add_edge("draft", "review")
    return graph.compile(checkpointer=False, name="blueprint")
