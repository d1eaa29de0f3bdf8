"""What the checks on documents return."""

from typing import Literal

from pydantic import BaseModel

from rebut.core.schemas import Conclusion, Finding, Outcome, Usage

Support = Literal["verified", "refuted", "narrowed", "unverifiable"]
Overlap = Literal["collision", "uncited-relevant", "clear-under-search", "inconclusive"]


class Record(Conclusion):
    document: str
    findings: list[Finding]
    """What stands against the document."""
    gaps: list[str]
    usage: Usage


def outcome_of(*, defects: object, gaps: object, warnings: object) -> Outcome:
    return "defects" if defects else "incomplete" if gaps else "needs_review" if warnings else "clean"


class SourcedClaim(BaseModel):
    text: str
    source: str
    line: int
    """In the document."""
    load_bearing: bool = True
    verdict: Support = "unverifiable"
    quote: str = ""
    """The source's own words. It is empty unless code found them there."""
    source_line: int | None = None
    reason: str = ""
    missing: str = ""
    """What of the source could not be read."""


class UnusedSource(BaseModel):
    source: str
    line: int
    reason: str
    """Why the model says that no claim rests on it. Without one, it is a gap."""


class SourcesRecord(Record):
    mode: Literal["full", "gate"]
    gate: Literal["GO", "NO-GO"] | None
    """None in full mode, and when no claim could be checked."""
    claims: list[SourcedClaim]
    counts: dict[Support, int]
    not_checked: list[str]
    """In gate mode, the claims that bear no load."""
    unused_sources: list[UnusedSource]


class Search(BaseModel):
    index: str
    query: str
    results: int
    error: str = ""


class PriorWork(BaseModel):
    verdict: Literal["collision", "uncited-relevant", "cited-relevant"]
    address: str
    title: str
    year: str
    quote: str
    reason: str


class SearchedClaim(BaseModel):
    text: str
    line: int
    verdict: Overlap = "inconclusive"
    reason: str = ""
    works: list[PriorWork] = []
    searches: list[Search] = []
    compared: list[str] = []
    """The address of each work whose title and abstract were read."""


class PriorArtRecord(Record):
    claims: list[SearchedClaim]
    counts: dict[Overlap, int]


class Round(BaseModel):
    findings: list[Finding]
    """With the refuted, and with the earlier round's blockers, which were tried again."""
    new: int
    """Blockers that the earlier round had not left open."""
    open: int
    edits: int = 0
    declined: list[str] = []
    """The reviser's reasons for leaving a blocker as it is."""


class ConvergeRecord(Record):
    """Its findings are about `revision`."""

    converged: bool
    stalemate: bool
    rounds: list[Round]
    revision: str
    diff: str
    written: str | None = None

    @property
    def was_cut_short(self) -> bool:
        """By a failure. Nothing is written then, so that the same command starts from the same text."""
        return not (self.converged or self.stalemate)
