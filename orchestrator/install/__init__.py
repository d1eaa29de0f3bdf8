"""Puts rebut into coding agents' project settings, and takes it out again."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.settings import Settings
from rebut.install.agents import AGENTS, Project, edits_for, server_edit
from rebut.install.checks import check_edits
from rebut.install.document import Document, Found
from rebut.install.edits import Edit, Setting, label, place
from rebut.install.receipt import Receipt

_CHECKS = "checks"
"""In the receipt, the owner of the edits that are the project's and no agent's."""


class Step(NamedTuple):
    verb: Literal["added", "updated", "removed", "unchanged", "kept", "skipped"]
    """`kept` is the user's own version of something; `skipped` is a file that could not be edited."""
    text: str
    edit: Edit | None = None


class Installer:
    def __init__(self, git: Git, settings: Settings, *, dry_run: bool = False) -> None:
        key_variables = (role.api_key_env for role in settings.roles.values() if role.api_key_env)
        self.project = Project(git.root, tuple(key_variables))
        self._git, self._dry_run = git, dry_run
        self._receipt_file = git.path("rebut-init.json")
        self._receipt = Receipt.read(self._receipt_file)

    def install(self, names: Sequence[str]) -> list[Step]:
        own = {name: edits_for(AGENTS[name], self.project) for name in names}
        if checks := check_edits(self._git):
            own[_CHECKS] = checks
        wanted = [edit for edits in own.values() for edit in edits]
        places = list(map(place, wanted))
        replaced = [edit for edit in self._written(list(AGENTS)) if place(edit) in places]
        earlier_own = self._unshared(names, self._written(names))
        old = [edit for edit in (*replaced, *earlier_own) if edit not in wanted]
        steps = self._apply(old, wanted, forced=[])
        standing = [step.edit for step in steps if step.verb in ("added", "updated", "unchanged")]
        gone = [place(step.edit) for step in steps if step.edit and step.verb != "kept"]
        for name, edits in own.items():
            earlier = [edit for edit in self._written([name]) if place(edit) not in gone]
            self._receipt.written[name] = earlier + [edit for edit in edits if edit in standing]
        self._keep_receipt()
        return steps

    def remove(self, names: Sequence[str]) -> list[Step]:
        current = [edit for name in names for edit in edits_for(AGENTS[name], self.project)]
        if self._receipt.written.keys() <= {*names, _CHECKS}:  # the checks go with the last agent
            names = [*names, _CHECKS]
        written = self._written(names)
        forced: list[Edit] = [edit for edit in written if isinstance(edit, Setting)]
        steps = self._apply(self._unshared(names, written + current), [], forced)
        if not any(step.verb == "skipped" for step in steps):
            self._receipt.written = {n: edits for n, edits in self._receipt.written.items() if n not in names}
        self._keep_receipt()
        return steps

    def open(self, name: str) -> Document:
        path = self._git.root / name
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self._git.root) or real.is_relative_to(self._git.root / ".git"):
            # The user may link to their own files; a repository may not steer a write out of its work tree.
            route = [str(part) for part in (PurePosixPath(name), *PurePosixPath(name).parents[:-1])]
            links = [part for part in route if (self._git.root / part).is_symlink()]
            if self._git.fields("ls-files", "-z", "--", *links):
                raise UsageError(f"{name} leads out of the repository by a tracked link; replace the link")
        return Document(path, name, self._receipt.found.setdefault(name, Found()))

    def is_set_up(self, name: str) -> bool:
        edit = server_edit(AGENTS[name], self.project)
        try:
            return self.open(edit.file).standing(edit) != "absent"
        except (UsageError, OSError):
            return name in self._receipt.written

    def _written(self, names: Sequence[str]) -> list[Edit]:
        return [edit for name in names for edit in self._receipt.written.get(name, [])]

    def _unshared(self, names: Sequence[str], edits: list[Edit]) -> list[Edit]:
        """Without those that another agent still needs."""
        others = [agent for name, agent in AGENTS.items() if name not in names and self.is_set_up(name)]
        needed = [place(edit) for agent in others for edit in edits_for(agent, self.project)]
        return [edit for edit in edits if place(edit) not in needed]

    def _apply(self, old: list[Edit], wanted: list[Edit], forced: list[Edit]) -> list[Step]:
        """Each file is changed whole or not at all. `forced` go even where the user has adjusted them."""
        steps: list[Step] = []
        for name in dict.fromkeys(edit.file for edit in (*wanted, *old)):
            document = None
            try:
                document = self.open(name)
                made = list(_edit(document, _of(name, old), _of(name, wanted), forced))
                if document.changed and not self._dry_run:
                    self._save(name, document)
                steps += made
            except UsageError as error:
                if wanted or document is None or "rebut" in document.text:  # else there is nothing to remove
                    steps.append(Step("skipped", str(error)))
            except OSError as error:
                cure = "make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "repair its folder"
                steps.append(Step("skipped", f"{name} cannot be edited ({error.strerror}); {cure}"))
        return steps

    def _save(self, name: str, document: Document) -> None:
        folders = {str(folder): self._git.root / folder for folder in PurePosixPath(name).parents[:-1]}
        found_empty = self._receipt.empty_folders
        found_empty |= {
            key for key, folder in folders.items() if folder.is_dir() and not any(folder.iterdir())
        }
        document.save()
        for key, folder in folders.items():
            if key not in found_empty:
                with suppress(OSError):  # it holds something
                    folder.rmdir()

    def _keep_receipt(self) -> None:
        if not self._dry_run:
            self._receipt.write(self._receipt_file)


def _of(file: str, edits: list[Edit]) -> list[Edit]:
    return [edit for at, edit in enumerate(edits) if edit.file == file and edit not in edits[:at]]


def _edit(document: Document, old: list[Edit], wanted: list[Edit], forced: list[Edit]) -> Iterator[Step]:
    removed, places = [], list(map(place, wanted))
    for edit in old:
        standing = document.standing(edit)
        if standing == "present" or (standing == "different" and edit in forced):
            document.remove(edit)
            removed.append(place(edit))
            if place(edit) not in places:
                yield Step("removed", label(edit), edit)
    left = {label(e): e for e in old if place(e) not in places and document.standing(e) == "different"}
    for text, edit in left.items():
        yield Step("kept", f"{text}, which is not as rebut wrote it; delete it if it should go", edit)
    for edit in wanted:
        standing = document.standing(edit)
        if standing == "absent":
            document.add(edit)
            yield Step("updated" if place(edit) in removed else "added", label(edit), edit)
        elif standing == "present":
            yield Step("unchanged", label(edit), edit)
        else:
            yield Step("kept", f"{label(edit)}, which is your own version; delete it to get rebut's", edit)
