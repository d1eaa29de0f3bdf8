"""The one branch that a build adds to the repository."""

import re
from collections.abc import Iterator
from itertools import count, islice

from pydantic import BaseModel

from rebut.core.documents import Document
from rebut.core.errors import GapError, UsageError
from rebut.core.git import Git, GitError
from rebut.core.snapshot.history import History
from rebut.core.store import Store, digest

_MOST_TRIES = 20


class _Unfinished(BaseModel):
    """Marks a commit as the tip of a build that a gap cut short."""


class Branch:
    def __init__(self, git: Git, blueprint: Document, named: str | None) -> None:
        """Raises UsageError for a name that is taken, or that no branch can have here."""
        stem = re.sub(r"\W+", "-", blueprint.file.stem.removeprefix("rebut-")).strip("-") or "blueprint"
        self._git, self._blueprint, self._wanted = git, blueprint, named or f"rebut/{stem}"
        self._marks, self._is_named = Store(git.root, "builds"), bool(named)
        try:
            git.run("check-ref-format", "--branch", self._wanted)
            git.run("check-ref-format", f"refs/heads/{self._wanted}")
        except ValueError:
            raise UsageError(
                f"{self._wanted!r} cannot be a branch; give another name with --branch"
            ) from None
        if above := next((name for name in self._taken() if self._wanted.startswith(f"{name}/")), None):
            raise UsageError(
                f"the branch {above} leaves no room for {self._wanted}; give another name with --branch"
            )
        name, _ = next(self._places())
        if named and name != named:
            raise UsageError(f"the branch {named} exists; give a new name, such as --branch {name}")

    def publish(self, history: History, *, unfinished: bool) -> str:
        """Returns the name, which is the next free one if another run has taken or locked the one wanted."""
        commits = f"{history.tip}\n^{history.start}\n".encode()
        pack = history.tree.objects.git.run("pack-objects", "-q", "--revs", "--stdout", stdin=commits)
        self._git.run("unpack-objects", "-q", stdin=pack)
        if unfinished:
            self._marks.put(self._mark(history.tip), _Unfinished())
        for name, old_tip in islice(self._places(), _MOST_TRIES):
            try:
                self._git.run("update-ref", "-m", "rebut build", f"refs/heads/{name}", history.tip, old_tip)
                return name
            except GitError as error:
                refusal = error
        raise GapError(f"no branch was made ({refusal}); the work is the commit {history.tip}")

    def _places(self) -> Iterator[tuple[str, str]]:
        """Each name that may be used, and the commit that it must be at: none, for a new branch."""
        if self._is_named and (tip := self._unfinished_tip()):
            yield self._wanted, tip
        taken = self._taken()
        for number in count(1):
            name = self._wanted if number == 1 else f"{self._wanted}-{number}"
            if not any(f"{other}/".startswith(f"{name}/") for other in taken):
                yield name, ""

    def _unfinished_tip(self) -> str | None:
        """The same command takes its own branch up again, unless that has been moved or checked out."""
        ref = f"refs/heads/{self._wanted}"
        if self._git.text("for-each-ref", "--format=%(worktreepath)", ref):
            return None
        tip = self._git.commit(ref)
        return tip if tip and self._marks.get(self._mark(tip), _Unfinished) else None

    def _mark(self, tip: str) -> str:
        return digest(self._blueprint.text, tip)

    def _taken(self) -> list[str]:
        return self._git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")
