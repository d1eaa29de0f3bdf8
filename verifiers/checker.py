"""A checker: one agent that holds a change against one dimension of its spec, or against all six."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, Part, lower_case
from rebut.core.agents.protocol import Task, TooLongError, prompt
from rebut.core.agents.tools import reading_tools
from rebut.core.dossier import Shard
from rebut.core.snapshot import Snapshot
from rebut.core.spec import DIMENSIONS, Spec, criteria, heading
from rebut.verifiers.citations import Quote, misquoted

CRITERIA = "acceptance_criteria"


class Judgement(Part):
    reason: str = ""
    verdict: Annotated[Literal["pass", "fail"], BeforeValidator(lower_case)]
    citations: list[Quote] = Field(default_factory=list)
    tests: list[str] = Field(default_factory=list)


class OnCriterion(Judgement):
    number: int


class CheckAnswer(Judgement, Arguments, json_schema_extra={"required": ["reason", "verdict", "criteria"]}):
    """Give your final verdict on the delivery."""

    tool = "report_check"
    criteria: list[OnCriterion] = Field(default_factory=list)
    failing: list[str] = Field(
        default_factory=list, description="When you judge several dimensions: those that fail."
    )


async def ask_checker(
    agents: Agents, snapshot: Snapshot, shard: Shard, spec: Spec, dimensions: Sequence[str]
) -> CheckAnswer:
    """Raises GapError when there is no valid answer."""

    def check(answer: CheckAnswer) -> str:
        passes = [part for part in (answer, *answer.criteria) if part.verdict == "pass"]
        again = "Call report_check again with your whole answer."
        if answer.verdict == "pass" and not any(part.citations or part.tests for part in passes):
            return f"A pass needs evidence: a citation from the change, or a test that exercises it. {again}"
        quotes = [quote for part in passes for quote in part.citations]
        return misquoted(snapshot, quotes, again) if answer.verdict == "pass" else ""

    sections = [f"## Your dimension: {heading(name)}\n\n{_text(spec, name)}" for name in dimensions]
    label = f"checker/{'all' if tuple(dimensions) == DIMENSIONS else dimensions[0]}"
    system, tools = prompt(__package__, "checker.md"), reading_tools(snapshot)
    try:
        return await agents.run(
            Task(label, system, shard.dossier, "\n\n".join(sections), CheckAnswer, tools, check)
        )
    except TooLongError:
        if not shard.room:  # a verdict on half of a change is none
            raise
        return await ask_checker(agents, snapshot, replace(shard, room=0), spec, dimensions)


def _text(spec: Spec, dimension: str) -> str:
    if dimension != CRITERIA:
        return spec[dimension]
    return "\n".join(f"{number}. {text}" for number, text in enumerate(criteria(spec), 1))
