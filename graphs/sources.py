"""The graph that checks a document against its sources.

list ─▶ check × claim ─▶ report
"""

import operator
from functools import cache
from typing import Annotated, Any, Literal, TypedDict, get_args

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.documents.cited import Mention
from rebut.core.documents.records import SourcedClaim, SourcesRecord, Support, UnusedSource, outcome_of
from rebut.core.errors import GapError
from rebut.core.events import Event
from rebut.core.schemas import Citation, Finding
from rebut.graphs.desk import Desk
from rebut.lenses.claims import list_claims
from rebut.verifiers.support import check_support

_CHARS_A_TOKEN = 4


class State(TypedDict, total=False):
    gate: bool
    queue: list[tuple[SourcedClaim, Mention | None]]
    not_checked: list[str]
    unused: list[UnusedSource]
    gap: str
    claims: Annotated[list[SourcedClaim], operator.add]
    a_checker_failed: Annotated[bool, operator.or_]
    record: SourcesRecord


async def _list(state: State, runtime: Runtime[Desk]) -> State:
    desk, gate = runtime.context, state["gate"]
    try:
        claims, unused = await list_claims(desk.agents("finder"), desk.document, desk.cited)
    except GapError as error:
        return {"gap": f"the claims were not listed: {error}"}
    if not claims:
        return {"unused": [] if gate else unused, "gap": "no claim was found, so nothing was checked"}
    if not gate:
        return {"queue": claims, "unused": unused}
    queue = [(claim, mention) for claim, mention in claims if claim.load_bearing]
    return {
        "queue": queue,
        "not_checked": [claim.text for claim, _ in claims if not claim.load_bearing],
        "gap": "" if queue else "no load-bearing claim was found, so nothing was checked",
    }


def _to_checks(state: State) -> list[Send] | str:
    return [Send("check", {"queue": [one]}) for one in state.get("queue", [])] or "report"


async def _check(state: State, runtime: Runtime[Desk]) -> State:
    desk, [(claim, mention)] = runtime.context, state["queue"]
    key = f"{claim.source} {claim.text}"
    desk.notify(Event("finding", claim.text, key, "started"))
    try:
        claim, failed = await _checked(desk, claim, mention), False
    except GapError as error:
        claim, failed = claim.model_copy(update={"reason": f"Its checker failed: {error}"}), True
    desk.notify(Event("finding", claim.text, key, claim.verdict))
    return {"claims": [claim], "a_checker_failed": failed}


async def _checked(desk: Desk, claim: SourcedClaim, mention: Mention | None) -> SourcedClaim:
    """Raises GapError when the checker fails."""
    if not claim.source:
        return claim.model_copy(update={"reason": "Its source is not given."})
    if not mention:
        reason = "Its source is not a file, URL, DOI or arXiv id that the document cites."
        return claim.model_copy(update={"reason": reason})
    try:
        source, missing = await desk.shelf.text(mention.source)
    except GapError as error:
        return claim.model_copy(update={"reason": f"Its source was not read: {error}."})
    claim = claim.model_copy(update={"missing": missing})
    part_chars = desk.settings.shard_tokens * _CHARS_A_TOKEN
    return await check_support(desk.agents("checker"), claim, source, part_chars)


async def _report(state: State, runtime: Runtime[Desk]) -> State:
    desk, claims, unused = runtime.context, state["claims"], state.get("unused", [])
    if claims and not (state["a_checker_failed"] or desk.budget.spent):
        desk.shelf.texts.release()
    counts = {verdict: sum(claim.verdict == verdict for claim in claims) for verdict in get_args(Support)}
    gaps = [state["gap"]] if state.get("gap") else []
    gaps += [
        f"line {claim.line}, unverifiable: {claim.text} ({claim.source or 'no source'}) {claim.reason}"
        for claim in claims
        if claim.verdict == "unverifiable"
    ]
    gaps += [f"line {one.line} cites {one.source}, which no claim covers" for one in unused if not one.reason]
    gate: Literal["GO", "NO-GO"] | None = None
    if state["gate"] and claims:
        gate = "NO-GO" if counts["refuted"] or counts["unverifiable"] or counts["narrowed"] > 1 else "GO"
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    opening = f"{gate} on the load-bearing claims" if gate else "Claims"
    record = SourcesRecord(
        outcome=outcome_of(
            defects=counts["refuted"] or gate == "NO-GO", gaps=gaps, warnings=counts["narrowed"]
        ),
        summary=f"{opening}: {tally}." if claims else "No claim was checked.",
        document=desk.document.name,
        findings=[_finding(desk, claim) for claim in claims if claim.verdict in ("refuted", "narrowed")],
        gaps=gaps,
        usage=desk.budget.usage(),
        mode="gate" if state["gate"] else "full",
        gate=gate,
        claims=claims,
        counts=counts,
        not_checked=state.get("not_checked", []),
        unused_sources=unused,
    )
    return {"record": record}


def _finding(desk: Desk, claim: SourcedClaim) -> Finding:
    against = Citation(file=claim.source, line=claim.source_line or 1, quote=claim.quote)
    severity: Literal["major", "minor"] = "major" if claim.verdict == "refuted" else "minor"
    return desk.finding("sources", severity, claim.text, claim.line, claim.verdict, against, claim.reason)


@cache
def sources_graph() -> CompiledStateGraph[Any, Desk, Any, Any]:
    graph = StateGraph(State, Desk)
    graph.add_node("list", _list).add_node("check", _check).add_node("report", _report)
    graph.add_edge(START, "list").add_edge("check", "report")
    graph.add_conditional_edges("list", _to_checks, ["check", "report"])
    return graph.compile(checkpointer=False, name="sources")
