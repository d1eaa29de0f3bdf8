"""Sees which files changed since the last look, by whatever route, with one `git status`.

A commit changes nothing here. Outside git, only the files that a tool call has named are watched.
"""

from __future__ import annotations

import os
import re

from rebut.core.errors import GapError
from rebut.gates import git
from rebut.gates.digests import (
    LITTER,
    digest,
    is_folder,
    is_litter,
    is_output,
    is_own_report,
    nested_digest,
    stat_of,
)
from rebut.gates.git import ABSENT
from rebut.gates.log import Log, restore, save

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from rebut.gates.settings import Settings

_UNKNOWN = "?"
_MOST_IN_AN_EVENT = 1_000
_MOST_WRITES_KEPT = 200
_MOST_FILES_READ = 2_000
_CONFIG = (
    r"(?!docs?/|\.?rebut|\.[\w-]+/).*(\.(toml|json|ya?ml|ini|cfg|lock|mod)|Makefile|requirements[^/]*\.txt)"
)


class Tree:
    def __init__(self, root: str, log: Log, settings: Settings) -> None:
        self._root, self._log, self._settings = root, log, settings
        self._memory = log.path + ".tree"
        folder, self._name = os.path.split(log.path)
        self._claims = os.path.join(folder, "written")
        self.in_git = os.path.exists(os.path.join(root, ".git"))

    @property
    def known(self) -> bool:
        return os.path.exists(self._memory)

    def uncommitted(self) -> tuple[str, dict[str, str]]:
        """As of the last look: HEAD, and the digest of each file that differs from it."""
        memory = restore(self._memory)
        files = memory.get("files", {}).items()
        return memory.get("head", ""), {path: file[1] for path, file in files if not is_litter(path, file[0])}

    def look(
        self,
        *,
        by_agent: bool,
        named: Sequence[str] = (),
        written: bool = False,
        checked_out: bool = False,
        remember: bool = True,
    ) -> list[str]:
        """Logs the changes, and returns the source files among those that are the agent's.

        `named` are about to be written, or have just been `written`. Files that were `checked_out` are no edits.
        """
        memory = restore(self._memory)
        if not memory and self._log.state.last_run:
            self._log.record("tree_lost")
        current = self._survey(memory, named)
        changes = {
            path: [kind, old, new]
            for path, old, new in self._differences(memory, current, named if written else ())
            if (kind := self._kind(path, old))
        }
        edits = {path for path in changes if by_agent and (path in current["files"] or not checked_out)}
        edits -= self._written_by_others(edits.difference(named))
        entries = [(path, [*change, path in edits]) for path, change in changes.items()]
        for start in range(0, len(entries), _MOST_IN_AN_EVENT):
            self._log.record("tree", changes=dict(entries[start : start + _MOST_IN_AN_EVENT]))
        if remember and memory != current:
            save(self._memory, current)
        if remember:
            self._drop_undone_deletions()
        if written:
            self._claim(edits.intersection(named))
        return sorted(path for path in edits if changes[path][0] == "source")

    def _survey(self, memory: dict[str, Any], named: Sequence[str]) -> dict[str, Any]:
        """HEAD, and for each file that differs from it: its blob there, its digest, and the stat that is of."""
        before = memory.get("files", {})
        head, dirty = memory.get("head", ""), dict.fromkeys([*before, *named], _UNKNOWN)
        if self.in_git:
            try:
                head, dirty = git.status(self._root)
            except GapError as error:
                self._log.faults.append(f"{error}. Until then, only the files that tools name are watched.")
        read = len(dirty) <= _MOST_FILES_READ
        files = {path: [blob, *self._digest(path, before.get(path), read)] for path, blob in dirty.items()}
        return {"head": head, "files": files}

    def _differences(
        self, memory: dict[str, Any], current: dict[str, Any], written: Sequence[str]
    ) -> Iterator[tuple[str, str, str]]:
        """Each file that changed between two surveys, with its old and its new digest."""
        before, now, head = memory.get("files", {}), current["files"], current["head"]
        committed = (
            git.committed(self._root, memory["head"], head) if memory.get("head", head) != head else {}
        )
        # What was there before the first look at it is no change, unless a tool has just written it.
        first_seen = {path for path in now if path not in before and (not memory or now[path][0] == _UNKNOWN)}
        for path in {*before, *now, *committed} - first_seen.difference(written):
            old, new = self._ends(path, before.get(path), now.get(path), committed.get(path))
            if old != new:
                yield path, old, new

    def _claim(self, paths: set[str]) -> None:
        """Tells the project's other conversations that these edits are not theirs."""
        if paths:
            earlier = [claim for claim in restore(self._claims).get("files", []) if claim[0] not in paths]
            own = [[path, stat_of(os.path.join(self._root, path)), self._name] for path in paths]
            save(self._claims, {"files": [*earlier, *own][-_MOST_WRITES_KEPT:]})

    def _drop_undone_deletions(self) -> None:
        """All deletions have one signature, so such a claim would also fit the file's next deletion."""
        claims = restore(self._claims).get("files", [])
        standing = [claim for claim in claims if claim[1] or not stat_of(os.path.join(self._root, claim[0]))]
        if standing != claims:
            save(self._claims, {"files": standing})

    def _written_by_others(self, paths: set[str]) -> set[str]:
        claims = restore(self._claims).get("files", []) if paths else []
        return {
            path
            for path, signature, writer in claims
            if writer != self._name and path in paths and signature == stat_of(os.path.join(self._root, path))
        }

    def _ends(
        self, path: str, before: list[str] | None, now: list[str] | None, committed: tuple[str, str] | None
    ) -> tuple[str, str]:
        """A file's digest at the last look and now. When it is not listed, it is as HEAD has it."""
        if not before:
            old, new = committed or (now[0] if now else ABSENT, ABSENT)
            return old, now[1] if now else new
        if now:
            return before[1], now[1]
        # Read again, since git's own digest differs where it converts line ends.
        new = self._digest(path, before, read=True)[0]
        return before[1], new if new == before[1] or committed else before[0]

    def _kind(self, path: str, old: str) -> str:
        """Empty for a file that has no bearing on a test run."""
        from rebut.gates.reading.paths import label

        if not LITTER.isdisjoint(path.split("/")):
            return ""
        if os.path.exists(os.path.join(self._root, path, ".git")):
            return "source"
        if path.endswith(".html") and is_own_report(os.path.join(self._root, path)):
            return ""
        if (kind := label(path, self._settings.test_paths)) != "other":
            return kind
        return "config" if old != ABSENT and re.fullmatch(_CONFIG, path) else ""

    def _digest(self, path: str, known: list[str] | None, read: bool) -> tuple[str, str]:
        full = os.path.join(self._root, path)
        if not (signature := stat_of(full)):
            return ABSENT, ""
        if known and known[2] == signature:
            return known[1], signature
        if is_folder(full):
            return nested_digest(full), ""
        return (digest(full) if read else signature), signature


def fingerprint(root: str) -> str:
    """Changes with any file that git would commit, docs included, and not with a commit or a report of ours."""
    from hashlib import sha256

    head, dirty = git.status(root)
    files = {path: blobs[1] for path, blobs in git.committed(root, "", head).items()}
    for path, blob in dirty.items():
        full = os.path.join(root, path)
        if not (is_litter(path, blob) or (blob == ABSENT and is_output(full, path))):
            files[path] = nested_digest(full) if is_folder(full) else digest(full)
    return sha256(ascii(sorted(item for item in files.items() if item[1])).encode()).hexdigest()[:16]
