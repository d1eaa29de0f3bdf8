"""The source check: does the source say what the claim says? A verdict counts only with a quote that is there."""

import asyncio
import re
from typing import Annotated

from pydantic import BeforeValidator

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, lower_case
from rebut.core.agents.protocol import Task, TooLongError, prompt
from rebut.core.documents.records import SourcedClaim, Support
from rebut.core.errors import GapError
from rebut.core.store import digest
from rebut.verifiers.passages import RULE, find_passage

_OVERLAP = 600
_SMALLEST_PART = 4000
_QUOTATION = re.compile(r'["\u201c]([^"\u201c\u201d]+)["\u201d]')
_OMISSION = re.compile(r"\.\.\.|\u2026|\[[^\]]*\]")


class Ruling(Arguments):
    """Give your verdict on the claim."""

    tool = "report_support"
    reason: str = ""
    quote: str = ""
    verdict: Annotated[Support, BeforeValidator(lower_case)]


async def check_support(agents: Agents, claim: SourcedClaim, source: str, part_chars: int) -> SourcedClaim:
    """Every part of a long source is read. Raises GapError when one was not, unless another refutes the claim."""

    async def read(part: str, size: int) -> list[SourcedClaim | GapError]:
        if len(part) > size + _OVERLAP:
            parts = (part[at : at + size + _OVERLAP] for at in range(0, len(part) - _OVERLAP, size))
            return [one for some in await asyncio.gather(*(read(p, size) for p in parts)) for one in some]
        try:
            return [await _judge(agents, claim, source, part)]
        except GapError as error:
            if isinstance(error, TooLongError) and len(part) > _SMALLEST_PART:
                return await read(part, len(part) // 2)
            return [error]

    answers = await read(source, part_chars)
    judged = {one.verdict: one for one in reversed(answers) if isinstance(one, SourcedClaim)}
    if "refuted" in judged and "verified" in judged:
        against, backing = judged["refuted"].quote, judged["verified"].quote
        return claim.model_copy(update={"reason": f"The source says both {backing!r} and {against!r}."})
    if "refuted" in judged:
        return judged["refuted"]
    if failure := next((one for one in answers if isinstance(one, GapError)), None):
        raise failure
    return judged.get("narrowed") or judged.get("verified") or judged["unverifiable"]


async def _judge(agents: Agents, claim: SourcedClaim, source: str, part: str) -> SourcedClaim:
    def check(answer: Ruling) -> str:
        if answer.verdict == "unverifiable" or find_passage(source, answer.quote):
            return ""
        return f"That quote is not in the source. {RULE} Correct it, or answer unverifiable."

    extent = "" if part == source else " (one part of it)"
    ruling = await agents.run(
        Task(
            f"support/{digest(claim.text, part)[:10]}",
            prompt(__package__, "support.md"),
            f"<source>\n{part}\n</source>",
            f"## The claim\n\n{claim.text}\n\nIt cites the source above{extent}: {claim.source}",
            Ruling,
            check=check,
        )
    )
    if ruling.verdict == "unverifiable":
        return claim.model_copy(update={"reason": ruling.reason or "The source does not settle it."})
    if not (passage := find_passage(source, ruling.quote)):
        return claim.model_copy(update={"reason": "The checker gave no quote that is in the source."})
    if ruling.verdict == "verified" and (words := _misquotation(claim.text, source)):
        reason = f"The sense is supported, but the source does not have the words {words!r}."
        ruling = Ruling(verdict="narrowed", reason=reason)
    told = {"verdict": ruling.verdict, "reason": ruling.reason}
    return claim.model_copy(update=told | {"quote": passage.text, "source_line": passage.line})


def _misquotation(claim: str, source: str) -> str:
    """Words that the claim puts in quotation marks, and the source does not have, markup and punctuation aside."""

    def bare(text: str) -> str:
        return re.sub(r"[^\w\s]|_", " ", re.sub(r"(?<=\d)[.,](?=\d)|\xad", "", text.casefold()))

    quoted = (piece.strip() for whole in _QUOTATION.findall(claim) for piece in _OMISSION.split(whole))
    long = [words for words in quoted if len(words.split()) > 3]
    text = bare(source) if long else ""
    return next((words for words in long if not find_passage(text, bare(words))), "")
