"""Turns what the user named into the two sides of a change."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rebut.core.errors import UsageError
from rebut.core.git import Git, GitError, file_name
from rebut.core.snapshot.changes import Change
from rebut.core.snapshot.objects import Objects, Tree
from rebut.core.snapshot.recorded import Recorded, recorded_tree
from rebut.core.snapshot.worktree import staged_tree, working_tree
from rebut.core.spec import Spec

MAX_PATCH_BYTES = 100_000_000
_CONTENTLESS = re.compile(rb"^Binary files (?:a/)?(.+) and (?:/dev/null|(?:b/)?(.+)) differ$", re.MULTILINE)
MAIN_BRANCHES = (
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
    "trunk",
    "develop",
    "@{upstream}",
)


@dataclass(frozen=True)
class Target:
    paths: Sequence[str] = ()
    """Relative to the repository's root."""
    base: str | None = None
    staged: bool = False
    range: str | None = None
    diff: bytes | None = None
    brief: str = ""
    brief_may_name: bool = True
    """Whether the brief names the target when there is no change."""
    spec: Spec | None = None
    folder: str = "."
    """Where the user stands, which the names in a diff may start from."""
    own_files: Sequence[os.stat_result] = ()
    """Files that this run writes, such as its report."""
    start: Recorded | None = None
    """The tree at the start of a coding agent's task: the base, unless a flag names the change."""

    def __post_init__(self) -> None:
        if len(self.named) > 1:
            raise UsageError(f"{' and '.join(self.named)} each name a change; give one of them")

    @property
    def is_of_the_work_tree(self) -> bool:
        return self.named in ([], ["--base"])

    @property
    def named(self) -> list[str]:
        given = {
            "--base": self.base,
            "--staged": self.staged or None,
            "--range": self.range,
            "--diff": self.diff,
        }
        return [flag for flag, value in given.items() if value is not None]


class Sides(NamedTuple):
    label: str
    base: Tree
    head: Tree
    omitted: Sequence[Change] = ()
    commits: str = ""
    """The change's commits, as a range that git takes."""


def resolve(objects: Objects, target: Target) -> Sides:
    git = objects.git
    if target.range is not None:
        return commit_range(objects, target.range)
    tip = objects.tree(git.commit("HEAD"))
    if target.staged:
        return Sides("staged changes", tip, staged_tree(objects))
    work, omitted = working_tree(objects, target.own_files, _earlier_trees(objects, tip, target.base))
    if target.diff is not None:
        return _patch(target.diff, work, tip, target.folder)
    if target.start and not target.named:
        return Sides("changes since the task began", recorded_tree(target.start, work), work, omitted)
    uncommitted = Sides("uncommitted changes", tip, work, omitted)
    return uncommitted if target.base is None else _since(objects, target.base, uncommitted)


def _earlier_trees(objects: Objects, tip: Tree, base: str | None) -> Iterator[Tree]:
    yield tip
    git = objects.git
    if start := git.commit(base or _main_line(git) or "HEAD"):
        fork = git.text("merge-base", start, "HEAD", ok=(0, 1, 128))
        if fork and (tree := objects.tree(fork)).id != tip.id:
            yield tree


def _main_line(git: Git) -> str | None:
    return next(filter(git.commit, MAIN_BRANCHES), None) if git.commit("HEAD") else None


def branch(objects: Objects, uncommitted: Sides) -> Sides:
    """The branch since it left the main line; with no main line, `uncommitted` as it is."""
    main = _main_line(objects.git)
    return uncommitted if main is None else _since(objects, main, uncommitted)


def _since(objects: Objects, ref: str, uncommitted: Sides) -> Sides:
    base = _merge_base(objects.git, ref, "HEAD")
    return uncommitted._replace(
        label=f"changes since {ref}", base=objects.tree(base), commits=f"{base}..HEAD"
    )


def range_ends(text: str) -> tuple[str, str]:
    start, dots, end = text.replace("...", "..").partition("..")
    if not dots:
        raise UsageError(
            f"{text!r} is not a range; write it as A..B, such as {text or 'HEAD'}~1..{text or 'HEAD'}"
        )
    return start or "HEAD", end or "HEAD"


def commit_range(objects: Objects, text: str) -> Sides:
    git, (start, end) = objects.git, range_ends(text)
    base, head = _merge_base(git, start, end), known_commit(git, end)
    if base == head != known_commit(git, start):
        raise UsageError(
            f"{end} comes before {start}, so {text} holds no commit; did you mean {end}..{start}?"
        )
    return Sides(text, objects.tree(base), objects.tree(head), commits=f"{base}..{head}")


def _merge_base(git: Git, ref: str, tip: str) -> str:
    """Never falls back on comparing tips, which would blame the change for other people's commits."""
    if base := git.text("merge-base", known_commit(git, ref), known_commit(git, tip), ok=(0, 1)):
        return base
    raise UsageError(
        f"{ref} and {tip} have no merge base; {shallow_cure(git) or 'name a ref that shares history'}"
    )


def known_commit(git: Git, ref: str) -> str:
    if commit := git.commit(ref):
        return commit
    cure = shallow_cure(git) or "name a branch, tag or commit that exists here, or fetch it first"
    raise UsageError(f"unknown ref {ref!r}; {cure}")


def shallow_cure(git: Git) -> str:
    if git.text("rev-parse", "--is-shallow-repository") != "true":
        return ""
    return (
        "history is missing from this shallow clone: deepen it with `git fetch --unshallow --tags` "
        "(with actions/checkout, set `fetch-depth: 0`)"
    )


def _patch(patch: bytes, work: Tree, tip: Tree, folder: str) -> Sides:
    if len(patch) > MAX_PATCH_BYTES:
        raise UsageError(
            f"the diff is larger than the limit of {MAX_PATCH_BYTES:,} bytes; review it in parts"
        )
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if not patch.strip():
        return Sides("the diff", work, work)
    # git never ends a header with CRLF: an editor did, and then to every line.
    if patch.count(b"\n") == patch.count(b"\r\n"):
        patch = patch.replace(b"\r\n", b"\n")
    patch = patch if patch.endswith(b"\n") else patch + b"\n"
    # Without --binary, git names a binary file and leaves out its content.
    sections = re.split(rb"(?m)^(?=diff --git )", patch)
    binary = [match for section in sections if (match := _CONTENTLESS.search(section))]
    omitted = [
        Change(name, name, "modified", left_out="binary")
        for name in (file_name(m[2] or m[1]) for m in binary)
    ]
    patch = b"".join(section for section in sections if not _CONTENTLESS.search(section))
    if binary and not patch.strip():
        return Sides("the diff", work, work, omitted)
    complaints = []
    for layout in ([], ["-p0"], [f"--directory={folder}"]):
        for tree, direction in ((work, ["--reverse"]), (work, []), (tip, [])):
            try:
                other = tree.patched(patch, *direction, *layout)
            except GitError as error:
                complaints.append(error)
            else:
                return Sides("the diff", *((other, tree) if direction else (tree, other)), omitted=omitted)
    raise UsageError(
        f"the diff fits neither the working tree nor HEAD ({complaints[2]}); "
        "give a unified diff in UTF-8, and check out the commit that it was made from"
    )
