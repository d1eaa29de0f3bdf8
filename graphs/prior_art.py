"""The graph that looks for earlier work on what a document claims to be first in.

list ─▶ search and compare × claim ─▶ report
"""

import asyncio
import operator
import re
from functools import cache
from typing import Annotated, Any, TypedDict, get_args

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.documents.cited import remote_source
from rebut.core.documents.records import Overlap, PriorArtRecord, Search, SearchedClaim, outcome_of
from rebut.core.errors import GapError
from rebut.core.events import Event
from rebut.core.schemas import Citation, Finding
from rebut.core.settings import Index
from rebut.core.web.indexes import Work, search_words
from rebut.graphs.desk import Desk
from rebut.lenses.claims import Contribution, line_of, list_contributions
from rebut.verifiers.overlap import compare
from rebut.verifiers.passages import find_passage


class State(TypedDict, total=False):
    queue: list[Contribution]
    gaps: Annotated[list[str], operator.add]
    claims: Annotated[list[SearchedClaim], operator.add]
    a_checker_failed: Annotated[bool, operator.or_]
    record: PriorArtRecord


async def _list(state: State, runtime: Runtime[Desk]) -> State:
    desk = runtime.context
    try:
        queue = await list_contributions(desk.agents("finder"), desk.document)
    except GapError as error:
        return {"gaps": [f"the claims were not listed: {error}"]}
    return {
        "queue": queue,
        "gaps": [] if queue else ["no claim to be first was found, so nothing was searched"],
    }


def _to_searches(state: State) -> list[Send] | str:
    return [Send("search", {"queue": [one]}) for one in state.get("queue", [])] or "report"


async def _search(state: State, runtime: Runtime[Desk]) -> State:
    desk, [given] = runtime.context, state["queue"]
    desk.notify(Event("finding", given.text, given.text, "started"))
    queries = dict.fromkeys(filter(None, map(search_words, given.queries)))
    asked = await asyncio.gather(*(_ask(desk, name, q) for q in queries for name in desk.shelf.indexes.names))
    claim = SearchedClaim(
        text=given.text, line=line_of(desk.document, given.text), searches=[s for s, _ in asked]
    )
    undone = list(dict.fromkeys(f"{s.index} was not searched: {s.error}" for s in claim.searches if s.error))
    works = list(dict.fromkeys(work for _, found in asked for work in found))
    failed = False
    try:
        undone += await _compare(desk, claim, works)
    except GapError as error:
        undone, failed = [*undone, f"its checker failed: {error}"], True
    claim.verdict, claim.reason = _verdict(claim, undone), "; ".join(undone)
    desk.notify(Event("finding", given.text, given.text, claim.verdict))
    gap = f"line {claim.line}, {claim.verdict}: {claim.text} ({claim.reason})"
    return {"claims": [claim], "gaps": [gap] if undone else [], "a_checker_failed": failed}


async def _ask(desk: Desk, index: Index, query: str) -> tuple[Search, list[Work]]:
    try:
        works = await desk.shelf.search(index, query)
    except GapError as error:
        return Search(index=index, query=query, results=0, error=str(error)), []
    return Search(index=index, query=query, results=len(works)), works


async def _compare(desk: Desk, claim: SearchedClaim, works: list[Work]) -> list[str]:
    """Fills in the claim's works, and returns what was left undone. Raises GapError when the checker fails."""
    if not works:
        return ["no work was found to compare it with"]
    cited = [work for work in works if _is_cited(desk, work)]
    claim.works, unquoted = await compare(desk.agents("checker"), claim.text, works, cited)
    claim.compared = list(dict.fromkeys(work.address for work in works))
    return ["the checker alleged an overlap, with no quote that is in the work"] if unquoted else []


def _is_cited(desk: Desk, work: Work) -> bool:
    names = {re.sub(r"v\d+$", "", source.name) for source in desk.cited.plain}
    if (source := remote_source(work.address)) and re.sub(r"v\d+$", "", source.name) in names:
        return True
    return len(work.title.split()) > 3 and bool(find_passage(desk.document.text.lower(), work.title.lower()))


def _verdict(claim: SearchedClaim, undone: list[str]) -> Overlap:
    found = {work.verdict for work in claim.works}
    if "collision" in found:
        return "collision"
    if undone:
        return "inconclusive"
    return "uncited-relevant" if "uncited-relevant" in found else "clear-under-search"


async def _report(state: State, runtime: Runtime[Desk]) -> State:
    desk, claims = runtime.context, state["claims"]
    if claims and not (state["a_checker_failed"] or desk.budget.spent):
        desk.shelf.searches.release()
    counts = {verdict: sum(claim.verdict == verdict for claim in claims) for verdict in get_args(Overlap)}
    findings = [finding for claim in claims for finding in _findings(desk, claim)]
    searched = dict.fromkeys(
        search.index for claim in claims for search in claim.searches if not search.error
    )
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    scope = f"Searched {', '.join(searched) or 'no index'}; earlier work may exist that was not found."
    record = PriorArtRecord(
        outcome=outcome_of(defects=counts["collision"], gaps=state["gaps"], warnings=findings),
        summary=f"Claims: {tally}. {scope}" if claims else "Nothing was searched.",
        document=desk.document.name,
        findings=sorted(findings, key=Finding.rank),
        gaps=state["gaps"],
        usage=desk.budget.usage(),
        claims=claims,
        counts=counts,
    )
    return {"record": record}


def _findings(desk: Desk, claim: SearchedClaim) -> list[Finding]:
    return [
        desk.finding(
            "prior-art",
            "major" if work.verdict == "collision" else "minor",
            claim.text,
            claim.line,
            work.verdict,
            Citation(file=work.address, line=1, quote=work.quote),
            f"{work.title} ({work.year or 'no date'}). {work.reason}".strip(),
        )
        for work in claim.works
        if work.verdict != "cited-relevant"
    ]


@cache
def prior_art_graph() -> CompiledStateGraph[Any, Desk, Any, Any]:
    graph = StateGraph(State, Desk)
    graph.add_node("list", _list).add_node("search", _search).add_node("report", _report)
    graph.add_edge(START, "list").add_edge("search", "report")
    graph.add_conditional_edges("list", _to_searches, ["search", "report"])
    return graph.compile(checkpointer=False, name="prior-art")
