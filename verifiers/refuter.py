"""A panel of refuters: fresh agents that each try to knock one finding down."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, lower_case
from rebut.core.agents.protocol import Task, TooLongError, prompt
from rebut.core.agents.tools import reading_tools
from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.dossier import Shard, nearest
from rebut.core.errors import GapError
from rebut.core.location import finding_at
from rebut.core.schemas import CRITIC, Account, Citation, Finding, Severity
from rebut.core.snapshot import Snapshot
from rebut.verifiers.citations import Quote, locate, misquoted
from rebut.verifiers.reproduction import Script, reproduce, run_tool

# Members of a panel start from different ends, so that they do not all make the same mistake.
_ANGLES = (
    "",
    "Begin with whether the scenario can be reached from real callers.",
    "Begin with whether the behaviour is intended, or was the same before the change.",
)


_DISPUTED = (
    "A refuter of another model family has rejected this claim, and argument cannot settle that. "
    "If it holds, hand in a reproduction. The refuter said:"
)


def _unless_blank(given: object) -> object:
    """Some models fill in every field, with nothing."""
    return None if not given or (isinstance(given, dict) and not given.get("command")) else given


class Verdict(Arguments):
    """Give your final verdict on the claim."""

    tool = "report_verdict"
    reason: str
    verdict: Annotated[Literal["confirmed", "refuted"], BeforeValidator(lower_case)]
    citations: list[Quote] = Field(default_factory=list)
    reproduction: Annotated[Script | SkipJsonSchema[None], BeforeValidator(_unless_blank)] = None
    patch: str = Field(default="", description="The smallest fix, as a unified diff.")
    scenario: int = Field(default=1, description="The number of the scenario that holds.")
    severity: Severity | SkipJsonSchema[None] = None


async def verify(
    agents: Agents, bench: Bench, shard: Shard, finding: Finding, critic: Agents | None = None
) -> Finding:
    """One refutation is enough to reject it. Only a whole panel can confirm it."""
    verdicts, failure = await _panel(agents, bench, shard, finding, "refuter.md")
    if against := next((verdict for verdict in verdicts if verdict.verdict == "refuted"), None):
        if critic and critic is not agents and CRITIC in finding.lenses:
            return await _dispute(critic, bench, shard, finding, against, verdicts)
        return finding.model_copy(update={"state": "refuted", "reason": against.reason})
    if failure:
        return finding.model_copy(update={"state": "unverified", "reason": f"Its refuter failed: {failure}"})
    return await _shown_by_running(agents.budget, bench, _upheld(bench.snapshot, finding, verdicts), verdicts)


async def judge_escalation(agents: Agents, bench: Bench, shard: Shard, finding: Finding) -> Finding:
    """Against the stated intent. The fact stands either way, so only a whole panel takes it from a person."""
    verdicts, failure = await _panel(agents, bench, shard, finding, "escalation.md")
    if failure or len({verdict.verdict for verdict in verdicts}) > 1:
        return finding
    return finding.model_copy(
        update={"state": verdicts[0].verdict, "reason": f"{finding.reason} {verdicts[0].reason}"}
    )


async def _dispute(
    critic: Agents,
    bench: Bench,
    shard: Shard,
    finding: Finding,
    against: Verdict,
    verdicts: Sequence[Verdict],
) -> Finding:
    """One family does not overrule another on argument. A reproduction settles it, or a person does."""
    answers = list(verdicts)
    request = f"{_claim(finding)}\n\n{_DISPUTED}\n{against.reason}"
    with suppress(GapError):
        answers.append(await _ask(critic, bench, shard, finding, ("refuter.md", request, CRITIC)))
    own = answers[-1].reason if len(answers) > len(verdicts) else finding.scenario
    sides = f"The families disagree. The critic: {own} The refuter: {against.reason}"
    shown = await _shown_by_running(
        critic.budget, bench, finding.model_copy(update={"reason": sides}), answers
    )
    return shown.model_copy(update={"state": "confirmed" if shown.evidence == "reproduced" else "escalated"})


async def _shown_by_running(
    budget: Budget, bench: Bench, finding: Finding, verdicts: Sequence[Verdict]
) -> Finding:
    for verdict in verdicts:
        if verdict.reproduction and finding.evidence != "reproduced":
            finding = await reproduce(bench, budget, finding, verdict.reproduction, verdict.patch)
    return finding


async def _panel(
    agents: Agents, bench: Bench, shard: Shard, finding: Finding, system: str
) -> tuple[list[Verdict], GapError | None]:
    async def member(seat: int) -> Verdict | GapError:
        angle = f"\n\nYou are refuter {seat + 1}. {_ANGLES[seat % len(_ANGLES)]}" if seat else ""
        try:
            return await _ask(agents, bench, shard, finding, (system, _claim(finding) + angle, str(seat)))
        except GapError as error:
            return error

    answers = await asyncio.gather(*map(member, range(bench.settings.verifiers)))
    failure = next((answer for answer in answers if isinstance(answer, GapError)), None)
    return [answer for answer in answers if isinstance(answer, Verdict)], failure


async def _ask(
    agents: Agents, bench: Bench, shard: Shard, finding: Finding, part: tuple[str, str, str]
) -> Verdict:
    """`part` is the agent's prompt file, its request and its seat."""
    system, request, seat = part

    def check(answer: Verdict) -> str:
        quotes = answer.citations if answer.verdict == "confirmed" else []
        return misquoted(
            bench.snapshot, quotes, "Correct them, and call report_verdict again with your whole answer."
        )

    label, tools = f"refuter/{finding.id}/{seat}", [*reading_tools(bench.snapshot), run_tool(bench)]
    seconds = bench.settings.critic_seconds if seat == CRITIC else None
    try:
        return await agents.run(
            Task(label, prompt(__package__, system), shard.dossier, request, Verdict, tools, check, seconds)
        )
    except TooLongError:
        if not (parts := shard.smaller()):
            raise
        return await _ask(agents, bench, nearest(parts, finding.file, finding.line), finding, part)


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
    is_critics = CRITIC in finding.lenses  # talking its severity down would overrule it on argument
    if lead.severity and not is_critics and all(verdict.severity == lead.severity for verdict in verdicts):
        update["severity"] = lead.severity
    return finding.model_copy(update=update)
