"""A change, frozen as two git trees. The user's working tree, index and refs are only read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.paths import BASELINE
from rebut.core.scratch import scratch_folder
from rebut.core.snapshot import brief
from rebut.core.snapshot.changes import EXCLUDED, Change, Hunk, examine, list_changes, under
from rebut.core.snapshot.objects import Objects, Tree, UnreadableError
from rebut.core.snapshot.target import Sides, Target, branch, commit_range, resolve
from rebut.core.spec import is_spec, write_spec

__all__ = ["Change", "Hunk", "Snapshot", "Target", "Tree", "UnreadableError", "take_snapshot"]

MAX_CHANGED_FILES = 20_000


@dataclass(frozen=True)
class Snapshot:
    root: Path
    scratch: Path
    """A temporary folder that lasts as long as the snapshot."""
    label: str
    base: Tree
    head: Tree
    changes: Sequence[Change]
    """Only those under the target's paths; the trees are always whole."""
    omitted: Sequence[Change]
    """Untracked things that are in neither tree, such as a virtual environment that git does not ignore."""
    brief: str
    commits: str

    @cached_property
    def by_path(self) -> dict[str, Change]:
        return {change.path: change for change in self.changes}


@contextmanager
def take_snapshot(git: Git, target: Target, exclude: Sequence[str] = ()) -> Iterator[Snapshot]:
    with scratch_folder() as scratch, closing(Objects(git, scratch)) as objects:
        sides = resolve(objects, target)
        changes = _changes(sides, target)
        if not (target.named or target.start) and all(
            _is_incidental(change, sides.head) for change in changes
        ):
            sides, changes = _without_uncommitted_changes(objects, sides, target)
        for path in target.paths:
            _check_path(git, sides, path)
        if len(changes) > MAX_CHANGED_FILES:
            raise UsageError(
                f"{len(changes):,} files changed, and the limit is {MAX_CHANGED_FILES:,}; "
                "review it by PATH, or have git ignore what is not source"
            )
        omitted = [
            replace(change, left_out=EXCLUDED, is_gap=False) if under(change.path, exclude) else change
            for change in sides.omitted
            if under(change.path, target.paths or ["."])
        ]
        changes = examine(changes, sides.base, sides.head, exclude)
        intent = "\n\n".join(filter(None, [target.brief, write_spec(target.spec) if target.spec else ""]))
        yield Snapshot(
            git.root,
            scratch,
            sides.label,
            sides.base,
            sides.head,
            changes,
            omitted,
            intent,
            sides.commits,
        )


def _check_path(git: Git, sides: Sides, path: str) -> None:
    if any(under(name, [path]) for tree in (sides.head, sides.base) for name in tree.entries):
        return
    if not os.path.lexists(git.root / path):
        raise UsageError(
            f"no file or folder {path!r} in the repository; check the path (a ref goes after --base)"
        )
    if git.run("check-ignore", "--", path, ok=(0, 1, 128)):
        raise UsageError(f"git ignores {path!r}, so it is never reviewed; add it with `git add -f`")


def _changes(sides: Sides, target: Target) -> list[Change]:
    paths = target.paths or ["."]
    changes = (change for change in list_changes(sides.base, sides.head) if change.path != BASELINE)
    return [change for change in changes if under(change.path, paths) or under(change.old_path, paths)]


def _is_incidental(change: Change, head: Tree) -> bool:
    """A spec, or the empty file that `| tee report.txt` has just made, must not stand in for the whole branch."""
    content = head.read(change.path)
    return (change.status == "added" and content == b"") or is_spec(change.path, content)


def _without_uncommitted_changes(
    objects: Objects, clean: Sides, target: Target
) -> tuple[Sides, list[Change]]:
    """The branch. Only where that is empty too does the brief name the target, since it may merely mention one."""
    sides = branch(objects, clean)
    if changes := _changes(sides, target):
        return sides, changes
    if not (target.brief and target.brief_may_name):
        return clean, []
    if commits := brief.named_range(objects.git, target.brief):
        sides = commit_range(objects, commits)
        return sides, _changes(sides, target)
    files = [path for path in clean.head.entries if under(path, target.paths)]
    files = (
        files or brief.named_files(clean.head, target.brief) or brief.likely_files(clean.head, target.brief)
    )
    standing = Sides("the files that the brief speaks of", clean.head, clean.head)
    return standing, [Change(path, path, "unchanged") for path in files]
