"""Agents that list a document's claims: those that rest on a source, and those to be first."""

from typing import NamedTuple

from pydantic import Field

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, Part
from rebut.core.agents.protocol import Task, prompt
from rebut.core.documents import Document
from rebut.core.documents.cited import Cited, Mention
from rebut.core.documents.records import SourcedClaim, UnusedSource
from rebut.core.errors import GapError
from rebut.verifiers.passages import find_passage

MAX_CLAIMS = 300
MAX_CONTRIBUTIONS = 20


class Claim(Part):
    text: str = Field(min_length=1)
    source: str = ""
    load_bearing: bool = True


class Background(Part):
    source: str
    reason: str = Field(min_length=1)


class Claims(Arguments):
    """Give your final answer: every claim of the document."""

    tool = "report_claims"
    claims: list[Claim]
    background: list[Background] = Field(default_factory=list)


class Contribution(Part):
    text: str = Field(min_length=1)
    queries: list[str] = Field(min_length=1, max_length=4)


class Contributions(Arguments):
    """Give your final answer: everything that the document claims to be new, or an empty list."""

    tool = "report_contributions"
    claims: list[Contribution]


class Listing(NamedTuple):
    claims: list[tuple[SourcedClaim, Mention | None]]
    unused: list[UnusedSource]


async def list_claims(agents: Agents, document: Document, cited: Cited) -> Listing:
    """Raises GapError."""
    answers: list[Claims] = []

    def check(answer: Claims) -> str:
        answers.append(answer)
        listing = _listing(document, cited, answers)
        invented = [
            c.source for c, mention in listing.claims if not mention and c.source not in document.text
        ]
        unused = [one.source for one in listing.unused if not one.reason]
        faults = [
            f"- The document does not cite {source[:200]!r}; copy its own address." for source in invented
        ]
        faults += [
            f"- No claim has the source {source!r}; add its claims, or list it as background."
            for source in unused
        ]
        return "\n".join([*faults, "Call report_claims again, with your whole answer."]) if faults else ""

    system = prompt(__package__, "claims.md")
    await agents.run(
        Task("claims/sources", system, _dossier(document), "List the claims.", Claims, check=check)
    )
    listing = _listing(document, cited, answers)
    _within(len(listing.claims), MAX_CLAIMS)
    return listing


async def list_contributions(agents: Agents, document: Document) -> list[Contribution]:
    """Raises GapError."""
    system, request = prompt(__package__, "firsts.md"), "List what it claims to be new."
    answer = await agents.run(
        Task("contributions/prior-art", system, _dossier(document), request, Contributions)
    )
    _within(len(answer.claims), MAX_CONTRIBUTIONS)
    return answer.claims


def line_of(document: Document, claim: str, otherwise: int = 1) -> int:
    """A claim may have been reworded to stand alone, or have had a link taken out of it."""
    words = claim.rstrip(".").split()
    pieces = (" ".join(some) for some in (words, words[:6], words[-6:]))
    return next((found.line for piece in pieces if (found := find_passage(document.text, piece))), otherwise)


def _listing(document: Document, cited: Cited, answers: list[Claims]) -> Listing:
    """A model that is sent back often answers with the corrections alone, so earlier answers count too."""
    claims: dict[object, tuple[SourcedClaim, Mention | None]] = {}
    for answer in answers:
        again = {claim.text for claim in answer.claims}
        claims = {key: kept for key, kept in claims.items() if kept[1] or kept[0].text not in again}
        for claim in answer.claims:
            mention = cited.match(claim.source)
            line = line_of(document, claim.text, mention.line if mention else 1)
            claims[claim.text, mention and mention.source] = SourcedClaim(**dict(claim), line=line), mention
    used = {mention.source for _, mention in claims.values() if mention}
    aside = ((cited.match(one.source), one.reason) for answer in answers for one in answer.background)
    reasons = {mention.source: reason for mention, reason in aside if mention}
    unused = [
        UnusedSource(source=mention.written, line=mention.line, reason=reasons.get(source, ""))
        for source, mention in cited.plain.items()
        if source not in used
    ]
    return Listing(list(claims.values()), unused)


def _dossier(document: Document) -> str:
    return f"<document>\n{document.text}\n</document>"


def _within(claims: int, limit: int) -> None:
    if claims > limit:
        raise GapError(f"the document has {claims} claims, and the limit is {limit}; split it")
