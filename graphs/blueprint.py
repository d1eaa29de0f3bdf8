"""The blueprint graph: draft ─▶ review rounds, in which each fault of the trace is a blocker."""

import asyncio
from functools import cache
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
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
    agents = runtime.context.agents("coder")
    snapshot = await asyncio.to_thread(state["drafts"].snapshot, state["text"], "")
    return {"text": await draft_blueprint(agents, snapshot, state["request"], state["text"])}


async def _review(state: State, runtime: Runtime[Desk]) -> State:
    brief = _BRIEF
    if state["request"]:
        brief += f"\n\nIt must deliver this request:\n\n{state['request']}"
    rounds = Rounds(runtime.context, state["drafts"], brief, faults_of)
    start = {"rounds": rounds, "text": state["text"], "drafts": []}
    record = (await converge_graph().ainvoke(start, context=runtime.context))["record"]
    return {"record": record, "text": record.revision}


def _to_first(state: State) -> str:
    return "draft" if state["wants_draft"] else "review"


def _after_draft(state: State) -> str:
    return "review" if state["wants_review"] else END


@cache
def blueprint_graph() -> CompiledStateGraph[Any, Desk, Any, Any]:
    graph = StateGraph(State, Desk)
    graph.add_node("draft", _draft).add_node("review", _review)
    graph.add_conditional_edges(START, _to_first, ["draft", "review"])
    graph.add_conditional_edges("draft", _after_draft, ["review", END])
    return graph.compile(checkpointer=False, name="blueprint")
