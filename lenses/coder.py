"""The coder: an agent that works on one item of a blueprint, in that item's worktree."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rebut.core.agents import Agents
from rebut.core.agents.arguments import Arguments, Part, lower_case
from rebut.core.agents.protocol import Task, prompt
from rebut.core.blueprint import Item
from rebut.core.filekinds import is_secret
from rebut.core.snapshot import Tree, UnreadableError
from rebut.core.snapshot.changes import list_changes, under
from rebut.lenses.worktree import Edit, Worktree, Write

_MOST_LISTED = 300
_ROOM_CHARS = 80_000
_STEPS = {
    "red": "Write the tests for this item's criteria, and nothing else yet. They must fail for want of the behaviour.",
    "green": "Write the code that meets this item's criteria, so that every test passes.",
}


class Answer(Part):
    finding: str = Field(description="Its id.")
    answer: Annotated[Literal["fix", "reject", "escalate"], BeforeValidator(lower_case)]
    reason: str = ""


class Work(Arguments):
    """Hand in your work. Call it alone: other calls in the same turn are not carried out."""

    tool = "report_work"
    summary: str = Field(description="What the item's change does, for its commit message.")
    files: list[Write] = Field(default_factory=list, description="Files to write first.")
    edits: list[Edit] = Field(default_factory=list, description="Edits to make then.")
    dispositions: list[Answer] = Field(default_factory=list)
    blueprint_defect: str = Field(default="", description="Only if the item cannot be built as written: why.")


@dataclass(frozen=True)
class _Coding(Task[Work]):
    worktree: Worktree = field(kw_only=True)

    @property
    def tree(self) -> Tree:
        """A coding agent gets a copy of the work as it stands at each turn."""
        return self.worktree.tree


async def ask_coder(
    agents: Agents, worktree: Worktree, item: Item, brief: str, failures: Sequence[str], number: int
) -> Work:
    """Raises GapError when there is no valid answer."""
    step = "red" if worktree.tests_only else "green"
    request = [f"## Round {number} of {item.id}\n\n{_STEPS[step]}"]
    if failures:
        request += ["## What failed in the last round", *failures]
    label, system = f"coder/{item.id}/{step}/{number}", prompt(__package__, "coder.md")
    dossier = "\n\n".join(["<dossier>", brief, *_files(worktree, item), "</dossier>"])
    return await agents.run(
        _Coding(label, system, dossier, "\n\n".join(request), Work, worktree.tools(), worktree=worktree)
    )


def listing(tree: Tree) -> str:
    """The files nearest the root."""
    paths = sorted((path for path in tree.entries if not is_secret(path)), key=lambda path: path.count("/"))
    more = [f"[{len(paths) - _MOST_LISTED} more]"] if len(paths) > _MOST_LISTED else []
    return "\n".join(["## The repository's files", *sorted(paths[:_MOST_LISTED]), *more])


def _files(worktree: Worktree, item: Item) -> list[str]:
    tree, room = worktree.tree, _ROOM_CHARS
    changed = [change.path for change in list_changes(worktree.base, tree)]
    shown = [listing(tree), f"## Changed by you so far\n{', '.join(changed) or 'Nothing.'}"]
    for path in dict.fromkeys(["AGENTS.md", *changed, *(p for p in tree.entries if under(p, item.files))]):
        with suppress(UnreadableError):
            if len(text := tree.text(path)) <= room:
                room -= len(text)
                shown.append(f"## {path}, as it is now\n<file>\n{text}</file>")
    return shown
