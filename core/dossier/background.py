"""What a reviewer is told before the code: the author's intent and the repository's own rules."""

import textwrap
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from rebut.core.dossier.pieces import shown_name
from rebut.core.git import file_name
from rebut.core.snapshot import Snapshot, UnreadableError

_RULE_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "REVIEW.md", ".github/copilot-instructions.md")
_RULE_CHARS = 8000
_MOST_RULE_FILES = 4
_MESSAGE_CHARS = 600
_MOST_MESSAGES = 8
_MOST_NAMES = 60


class Background:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._commits: list[tuple[str, set[str]]] = []
        if snapshot.commits:
            options = [
                "-z",
                "--no-merges",
                "--no-show-signature",
                "--no-renames",
                "--name-only",
                "--max-count=200",
            ]
            log = snapshot.head.objects.git.run(
                "log", *options, "--format=%x00%x00%B", snapshot.commits, "--"
            )
            for entry in filter(None, log.split(b"\0\0")):
                message, *paths = file_name(entry).strip("\0").split("\0")
                self._commits.append((message.strip(), {path.removeprefix("\n") for path in paths}))

    def sections(self, paths: Collection[str]) -> list[str]:
        """Only what bears on `paths`, so that a shard's text does not change with other shards' files."""
        brief = self._snapshot.brief
        sections = [f"## The author's brief\n{_quoted(brief, len(brief))}"] if brief else []
        messages = [message for message, touched in self._commits if not touched.isdisjoint(paths)][
            :_MOST_MESSAGES
        ]
        if messages:
            sections.append(
                "## Commit messages\n" + "\n\n".join(_quoted(text, _MESSAGE_CHARS) for text in messages)
            )
        return sections + self._rules(paths) + self._other_files(paths)

    def _rules(self, paths: Collection[str]) -> list[str]:
        """From the base, so that a change cannot instruct its own reviewers."""
        base = self._snapshot.base
        folders = sorted(
            {folder for path in paths for folder in PurePosixPath(path).parents}, key=lambda f: f.parts
        )
        rules: dict[str, str] = {}
        for path in (str(folder / name) for folder in folders for name in _RULE_FILES):
            with suppress(UnreadableError):
                rules.setdefault(base.text(path), path)
        shown = [
            f"## The repository's rules, from {shown_name(p)}\n{_quoted(t, _RULE_CHARS)}"
            for t, p in rules.items()
        ]
        return shown[:_MOST_RULE_FILES]

    def _other_files(self, paths: Collection[str]) -> list[str]:
        others = [change for change in self._snapshot.changes if change.path not in paths]
        names = [
            f"- {shown_name(change.path)} ({change.left_out or change.status})"
            for change in others[:_MOST_NAMES]
        ]
        more = ["- and more"] * (len(others) > _MOST_NAMES)
        return (
            ["\n".join(["## Also in this change, and given to other reviewers", *names, *more])]
            if others
            else []
        )


def _quoted(text: str, limit: int) -> str:
    cut = f"\n[{len(text) - limit} more characters]" if len(text) > limit else ""
    return textwrap.indent(text[:limit].strip() + cut, "> ", lambda _: True)
