"""Compares a claim to be first with the works that a search found. An overlap counts only with its quote."""

from collections.abc import Container, Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, Part, lower_case
from rebut.core.agents.protocol import Task, prompt
from rebut.core.documents.records import PriorWork
from rebut.core.store import digest
from rebut.core.web.indexes import Work
from rebut.verifiers.passages import RULE, Passage, find_passage


class Match(Part):
    work: int
    quote: str
    reason: str = ""
    verdict: Annotated[Literal["collision", "relevant"], BeforeValidator(lower_case)]


class Matches(Arguments):
    """Give your final answer: each work that collides with the claim or is close to it, or an empty list."""

    tool = "report_overlap"
    matches: list[Match]


async def compare(
    agents: Agents, claim: str, works: Sequence[Work], cited: Container[Work]
) -> tuple[list[PriorWork], int]:
    """The overlaps, and how many more were alleged without a quote that matches. Raises GapError."""
    numbered = dict(enumerate(works, 1))
    quoted: dict[int, tuple[Match, Passage]] = {}
    unquoted: set[int] = set()

    # A model that is asked to mend one quote often sends that match alone, so every answer counts.
    def check(answer: Matches) -> str:
        # Of two matches with one work, the later stands.
        for match in sorted(answer.matches, key=lambda match: match.verdict == "collision"):
            work = numbered.get(match.work)
            if passage := work and find_passage(work.text, match.quote):
                quoted[match.work] = match, passage
                unquoted.discard(match.work)
            else:
                unquoted.add(match.work)
        if not unquoted:
            return ""
        wrong = ", ".join(map(str, sorted(unquoted)))
        return f"The quotes for these works are not in their texts: {wrong}. {RULE} Correct them."

    listed = "\n\n".join(f"[{n}] ({work.year or 'no date'})\n{work.text}" for n, work in numbered.items())
    system, dossier = prompt(__package__, "overlap.md"), f"<works>\n{listed}\n</works>"
    label, request = f"overlap/{digest(claim)[:10]}", f"## The claim\n\n{claim}"
    await agents.run(Task(label, system, dossier, request, Matches, check=check))
    found = [_prior(numbered[n], match, passage, cited) for n, (match, passage) in quoted.items()]
    return found, len(unquoted)


def _prior(work: Work, match: Match, passage: Passage, cited: Container[Work]) -> PriorWork:
    near: Literal["cited-relevant", "uncited-relevant"] = (
        "cited-relevant" if work in cited else "uncited-relevant"
    )
    return PriorWork(
        verdict="collision" if match.verdict == "collision" else near,
        address=work.address,
        title=work.title,
        year=work.year,
        quote=passage.text,
        # No search can show that, so a model's opinion on it is not passed on.
        reason="" if "novel" in match.reason.lower() else match.reason,
    )
