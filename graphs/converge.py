"""The graph that reviews and revises a document in rounds.

review ─┬▶ revise ─▶ review        while a blocker is confirmed
        ├▶ review                  until two rounds in a row bring no new one
        └▶ report
"""

from functools import cache
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from rebut.core.documents.drafts import diff
from rebut.core.documents.records import ConvergeRecord, outcome_of
from rebut.core.errors import GapError
from rebut.core.schemas import Finding
from rebut.graphs.desk import Desk
from rebut.graphs.rounds import Draft, Rounds
from rebut.lenses.reviser import revise

_QUIET_ROUNDS = 2


class State(TypedDict, total=False):
    rounds: Rounds
    text: str
    drafts: list[Draft]
    gap: str
    stalemate: str
    record: ConvergeRecord


async def _review(state: State, runtime: Runtime[Desk]) -> State:
    drafts, cap = state["drafts"], runtime.context.settings.max_rounds
    try:
        draft = await state["rounds"].review(state["text"], len(drafts) + 1, drafts[-1] if drafts else None)
    except GapError as error:
        return {"gap": str(error)}
    drafts = [*drafts, draft]
    if _failed(draft) or _converged(drafts):
        return {"drafts": drafts}
    if {blocker.state for blocker in draft.blockers} == {"escalated"}:
        return {"drafts": drafts, "stalemate": "the critic and the refuter disagree"}
    if len(drafts) == cap:
        return {"drafts": drafts, "stalemate": f"the cap was reached (max_rounds = {cap})"}
    return {"drafts": drafts}


def _after_review(state: State) -> str:
    drafts = state["drafts"]
    if _stopped(state) or _failed(drafts[-1]) or _converged(drafts):
        return "report"
    return "revise" if _confirmed(drafts[-1]) else "review"


async def _revise(state: State, runtime: Runtime[Desk]) -> State:
    draft = state["drafts"][-1]
    try:
        revised = await revise(runtime.context.agents("coder"), draft.snapshot, draft.text, _confirmed(draft))
    except GapError as error:
        return {"gap": f"the reviser failed: {error}"}
    draft.round.edits, draft.round.declined = revised.edits, revised.declined
    return (
        {"stalemate": "the reviser changed nothing"} if revised.text == draft.text else {"text": revised.text}
    )


def _after_revise(state: State) -> str:
    return "report" if _stopped(state) else "review"


def _stopped(state: State) -> bool:
    return bool(state.get("gap") or state.get("stalemate"))


def _confirmed(draft: Draft) -> list[Finding]:
    return [blocker for blocker in draft.blockers if blocker.state == "confirmed"]


def _failed(draft: Draft) -> bool:
    return bool(draft.gaps) or any(blocker.state == "unverified" for blocker in draft.blockers)


def _converged(drafts: list[Draft]) -> bool:
    quiet = [draft for draft in drafts[-_QUIET_ROUNDS:] if not draft.round.new and not draft.gaps]
    return len(quiet) == _QUIET_ROUNDS and not drafts[-1].blockers


async def _report(state: State, runtime: Runtime[Desk]) -> State:
    desk, drafts, stalemate = runtime.context, state["drafts"], state.get("stalemate")
    gaps = [state["gap"]] if state.get("gap") else []
    findings, confirmed, blockers = [], [], []
    if drafts:
        findings = [finding for finding in drafts[-1].round.findings if finding.state != "refuted"]
        confirmed, blockers = _confirmed(drafts[-1]), drafts[-1].blockers
        gaps += drafts[-1].gaps
        gaps += [f"a blocker is {b.state}: {b.title} ({b.reason})" for b in blockers if b not in confirmed]
    gaps += [f"stalemate: {stalemate}, so a person must decide"] if stalemate else []
    converged, patch = _converged(drafts), diff(desk.document, state["text"])
    summary = "The document was not reviewed."
    if drafts:
        ending = "Converged" if converged else "Stalemate" if stalemate else "Stopped"
        subject = "its revision" if patch else "the document"
        summary = f"{ending} in round {len(drafts)}. Blockers open in {subject}: {len(blockers)}."
    record = ConvergeRecord(
        outcome=outcome_of(defects=confirmed, gaps=gaps, warnings=findings),
        summary=summary,
        document=desk.document.name,
        findings=findings,
        gaps=gaps,
        usage=desk.budget.usage(),
        converged=converged,
        stalemate=bool(stalemate),
        rounds=[draft.round for draft in drafts],
        revision=state["text"],
        diff=patch,
    )
    return {"record": record}


@cache
def converge_graph() -> CompiledStateGraph[Any, Desk, Any, Any]:
    graph = StateGraph(State, Desk)
    graph.add_node("review", _review).add_node("revise", _revise).add_node("report", _report)
    graph.add_edge(START, "review")
    graph.add_conditional_edges("review", _after_review, ["review", "revise", "report"])
    graph.add_conditional_edges("revise", _after_revise, ["review", "report"])
    return graph.compile(checkpointer=False, name="converge")
