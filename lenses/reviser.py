"""The reviser: an agent that proposes edits to a document, which code then makes."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, Part
from rebut.core.agents.protocol import Task, prompt
from rebut.core.agents.tools import reading_tools
from rebut.core.documents import MAX_DOCUMENT_BYTES
from rebut.core.errors import GapError
from rebut.core.schemas import Finding
from rebut.core.snapshot import Snapshot


class Edit(Part):
    old: str = Field(min_length=1)
    new: str


class Revision(Arguments):
    """Give your final answer: every edit, and the reason for each blocker that you leave."""

    tool = "report_revision"
    edits: list[Edit]
    declined: list[str] = Field(default_factory=list)


class Revised(NamedTuple):
    text: str
    edits: int
    declined: list[str]


async def revise(agents: Agents, snapshot: Snapshot, text: str, blockers: Sequence[Finding]) -> Revised:
    """Raises GapError."""

    def check(answer: Revision) -> str:
        try:
            _edited(text, answer.edits)
        except GapError as error:
            return f"No edit was made: {error}. Call report_revision again, with your whole answer."
        return ""

    dossier = f"<brief>\n{snapshot.brief}\n</brief>\n\n{snapshot.label}:\n<document>\n{text}\n</document>"
    request, system = (
        "\n\n".join(["## The blockers", *map(_told, blockers)]),
        prompt(__package__, "reviser.md"),
    )
    answer = await agents.run(
        Task("reviser/document", system, dossier, request, Revision, reading_tools(snapshot), check)
    )
    return Revised(_edited(text, answer.edits), len(answer.edits), answer.declined)


def _told(blocker: Finding) -> str:
    parts = [f"### Line {blocker.line}: {blocker.title}", blocker.scenario, blocker.reason]
    return "\n".join(filter(None, [*parts, blocker.fix and f"Suggested: {blocker.fix}"]))


def _edited(text: str, edits: Sequence[Edit]) -> str:
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: text.find(edit.old)):
        if (count := text.count(edit.old)) != 1:
            raise GapError(f"{edit.old[:100]!r} is in the document {count} times, and must be there once")
        if (at := text.index(edit.old)) < done:
            raise GapError(f"the edit of {edit.old[:100]!r} overlaps another")
        pieces += [text[done:at], edit.new.replace("\r\n", "\n")]
        done = at + len(edit.old)
    revised = "".join([*pieces, text[done:]])
    if not revised.strip() or "\0" in revised or len(revised.encode()) > MAX_DOCUMENT_BYTES:
        raise GapError(f"the result must be text of 1 to {MAX_DOCUMENT_BYTES:,} bytes")
    return revised
