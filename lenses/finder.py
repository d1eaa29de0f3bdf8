"""A finder: one agent that reads one shard through one lens."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, lower_case
from rebut.core.agents.protocol import Task, TooLongError, prompt
from rebut.core.agents.tools import reading_tools
from rebut.core.dossier import Shard
from rebut.core.errors import GapError
from rebut.core.location import finding_at
from rebut.core.schemas import Finding, Severity
from rebut.core.snapshot import Snapshot
from rebut.core.store import digest
from rebut.verifiers.citations import Quote, locate, misquoted

MAX_CLAIMS = 200


class Claim(Quote):
    title: str = Field(min_length=1)
    severity: Annotated[Severity, BeforeValidator(lower_case)]
    scenario: str
    fix: str = ""


class Claims(Arguments):
    """Give your final answer: every defect that you found, or an empty list."""

    tool = "report_findings"
    findings: list[Claim] = Field(max_length=MAX_CLAIMS)


@dataclass(frozen=True)
class Search:
    """What one lens made of one shard."""

    lens: str
    findings: list[Finding] = field(default_factory=list)
    gap: str = ""
    unread: frozenset[str] = frozenset()
    note: str = ""


def lens_status(searches: Sequence[Search]) -> Literal["found", "clean", "failed"]:
    if any(search.gap for search in searches):
        return "failed"
    return "found" if any(search.findings for search in searches) else "clean"


async def search(
    agents: Agents, snapshot: Snapshot, shard: Shard, lens: str, text: str, seconds: float | None = None
) -> Search:
    # A model that is asked to mend one quote often sends that finding alone, so every answer counts.
    well_cited: list[Claim] = []

    def check(answer: Claims) -> str:
        well_cited.extend(claim for claim in answer.findings if locate(snapshot, claim))
        return misquoted(snapshot, answer.findings, "Correct or drop each, and call report_findings again.")

    request = f"## Your lens: {lens}\n\n{text.strip()}"
    system = prompt(__package__, "finder.md")
    task = Task(
        f"finder/{lens}", system, shard.dossier, request, Claims, reading_tools(snapshot), check, seconds
    )
    try:
        claims, gap = (await agents.run(task)).findings, ""
    except GapError as error:
        if isinstance(error, TooLongError) and not well_cited and (parts := shard.smaller()):
            return _joined(
                await asyncio.gather(*(search(agents, snapshot, part, lens, text, seconds) for part in parts))
            )
        claims, gap = [], str(error)
    placed = (cited_finding(snapshot, lens, claim) for claim in (*well_cited, *claims))
    findings = list({(finding.id, finding.title): finding for finding in placed}.values())
    return Search(lens, findings, gap, frozenset(shard.paths if gap else ()))


def _joined(parts: list[Search]) -> Search:
    return Search(
        parts[0].lens,
        [finding for part in parts for finding in part.findings],
        next((part.gap for part in parts if part.gap), ""),
        frozenset(path for part in parts for path in part.unread),
    )


def cited_finding(snapshot: Snapshot, lens: str, claim: Claim) -> Finding:
    said: dict[str, Any] = claim.model_dump(include={"title", "severity", "scenario", "fix"}) | {"lens": lens}
    if place := locate(snapshot, claim):
        return finding_at(snapshot, place.file, place.lines, side=place.side, evidence="cited", **said)
    return Finding(
        id=digest(claim.file, claim.quote)[:10],
        file=claim.file,
        line=max(1, claim.line),
        end_line=max(1, claim.line),
        quote=claim.quote,
        state="refuted",
        reason="Its quote is nowhere in the file or its removed lines.",
        **said,
    )
