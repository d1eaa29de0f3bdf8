"""A panel of refuters: fresh agents that each try to knock one finding down."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, Part
from rebut.core.agents.protocol import Task, TooLongError, prompt
from rebut.core.agents.tools import reading_tools
from rebut.core.bench import Bench
from rebut.core.dossier import Shard
from rebut.core.errors import GapError
from rebut.core.location import finding_at
from rebut.core.schemas import Account, Citation, Finding, Severity
from rebut.core.snapshot import Snapshot
from rebut.verifiers.citations import locate, misquoted
from rebut.verifiers.reproduction import Script, reproduce, run_tool

# Members of a panel start from different ends, so that they do not all make the same mistake.
_ANGLES = (
    "",
    "Begin with whether the scenario can be reached from real callers.",
    "Begin with whether the behaviour is intended, or was the same before the change.",
)


class Quote(Part):
    file: str
    line: int
    quote: str


def _unless_blank(given: object) -> object:
    """Some models fill in every field, with nothing."""
    return None if not given or (isinstance(given, dict) and not given.get("command")) else given


class Verdict(Arguments):
    """Give your final verdict on the claim."""

    tool = "report_verdict"
    reason: str
    verdict: Annotated[
        Literal["confirmed", "refuted"], BeforeValidator(lambda word: str(word).strip().lower())
    ]
    citations: list[Quote] = Field(default_factory=list)
    reproduction: Annotated[Script | SkipJsonSchema[None], BeforeValidator(_unless_blank)] = None
    patch: str = Field(default="", description="The smallest fix, as a unified diff.")
    scenario: int = Field(default=1, description="The number of the scenario that holds.")
    severity: Severity | SkipJsonSchema[None] = None


async def verify(agents: Agents, bench: Bench, shard: Shard, finding: Finding) -> Finding:
    """One refutation is enough to reject it. Only a whole panel can confirm it."""

    async def member(seat: int) -> Verdict | GapError:
        try:
            return await _refute(agents, bench, shard, finding, seat)
        except GapError as error:
            return error

    answers = await asyncio.gather(*map(member, range(bench.settings.verifiers)))
    verdicts = [answer for answer in answers if isinstance(answer, Verdict)]
    if against := next((verdict for verdict in verdicts if verdict.verdict == "refuted"), None):
        return finding.model_copy(update={"state": "refuted", "reason": against.reason})
    if failure := next((answer for answer in answers if isinstance(answer, GapError)), None):
        return finding.model_copy(update={"state": "unverified", "reason": f"Its refuter failed: {failure}"})
    finding = _upheld(bench.snapshot, finding, verdicts)
    for verdict in verdicts:
        if verdict.reproduction and finding.evidence != "reproduced":
            finding = await reproduce(bench, finding, verdict.reproduction, verdict.patch)
    return finding


async def _refute(agents: Agents, bench: Bench, shard: Shard, finding: Finding, seat: int) -> Verdict:
    snapshot = bench.snapshot

    def check(answer: Verdict) -> str:
        quotes = answer.citations if answer.verdict == "confirmed" else []
        return misquoted(
            snapshot, quotes, "Correct them, and call report_verdict again with your whole answer."
        )

    request = _claim(finding) + (
        f"\n\nYou are refuter {seat + 1}. {_ANGLES[seat % len(_ANGLES)]}" if seat else ""
    )
    tools = [*reading_tools(snapshot), run_tool(bench)]
    system = prompt(__package__, "refuter.md")
    try:
        return await agents.run(
            Task(f"refuter/{finding.id}/{seat}", system, shard.dossier, request, Verdict, tools, check)
        )
    except TooLongError:
        if not (parts := shard.smaller()):
            raise
        nearest = max(
            parts, key=lambda part: (part.shows(finding.file, finding.line), finding.file in part.paths)
        )
        return await _refute(agents, bench, nearest, finding, seat)


def _claim(finding: Finding) -> str:
    where = f"{finding.file}, line {finding.line}" + (
        " of the old file (removed)" if finding.side == "base" else ""
    )
    scenarios = [
        f"\nScenario {n}: {told.title}\n{told.scenario}" for n, told in enumerate(_scenarios(finding), 1)
    ]
    code = [f"{line.number:>5} {line.mark} {line.text}" for line in finding.diff if line.cited]
    return "\n".join(
        [f"## The claim to refute\n\nA {finding.severity} defect at {where}:", *code, *scenarios]
    )


def _scenarios(finding: Finding) -> list[Account]:
    distinct: dict[tuple[str, str], Account] = {}
    for account in finding.accounts():
        distinct.setdefault((account.title, account.scenario), account)
    return list(distinct.values())


def _upheld(snapshot: Snapshot, finding: Finding, verdicts: Sequence[Verdict]) -> Finding:
    places = [(quote, locate(snapshot, quote)) for verdict in verdicts for quote in verdict.citations]
    citations = {
        (place.file, place.lines.start): Citation(file=place.file, line=place.lines.start, quote=quote.quote)
        for quote, place in places
        if place
    }
    argued = all(verdict.citations for verdict in verdicts) and all(place for _, place in places)
    lead = verdicts[0]
    update: dict[str, object] = {
        "state": "confirmed",
        "evidence": "argued" if argued else "cited",
        "reason": lead.reason,
        "citations": list(citations.values()),
    }
    if held := dict(enumerate(_scenarios(finding)[1:], 2)).get(lead.scenario):
        told = held.model_dump(exclude={"line", "end_line"})
        finding = finding_at(
            snapshot, finding.file, range(held.line, held.end_line + 1), side=finding.side, **told
        )
    if lead.severity and all(verdict.severity == lead.severity for verdict in verdicts):
        update["severity"] = lead.severity
    return finding.model_copy(update=update)
