"""Freezes the user's index or working tree as a tree, without writing to either."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rebut.core.errors import UsageError
from rebut.core.filekinds import is_code
from rebut.core.git import file_name
from rebut.core.snapshot.changes import Change
from rebut.core.snapshot.objects import Objects, Tree

MAX_UNTRACKED_BYTES = 50_000_000
_TOOL_OUTPUT = re.compile(
    r"(.*?/)??(node_modules|__pycache__|\.(pytest|mypy|ruff)_cache|[^/]+\.egg-info)/", re.DOTALL
)


def staged_tree(objects: Objects) -> Tree:
    # `git commit -a` and `git commit PATH` hand their hooks a temporary index.
    index, given = objects.git.path("index"), Path(os.environ.get("GIT_INDEX_FILE", "")).absolute()
    with objects.index(given if given.is_file() and given.parent.samefile(index.parent) else index) as git:
        if git.run("ls-files", "--unmerged"):
            raise UsageError(
                "the index has unresolved conflicts; resolve and stage them, or leave out --staged"
            )
        return Tree(objects, git.text("write-tree"))


def working_tree(
    objects: Objects, own_files: Sequence[os.stat_result] = (), earlier: Iterable[Tree] = ()
) -> tuple[Tree, list[Change]]:
    """The tree, with untracked files and without ignored ones, and the untracked things that it leaves out.

    What an `earlier` tree ignores stays out too, so that a change cannot lift the rule on a private file.
    """
    with objects.index(objects.git.path("index")) as git:
        edited = git.fields("ls-files", "-z", "--modified", "--deleted")
        untracked = git.fields("ls-files", "-z", "--others", "--exclude-standard")
        untracked = [name for name in untracked if not _is_one_of(git.root / os.fsdecode(name), own_files)]
        environments = tuple(
            name.removesuffix(b"pyvenv.cfg") for name in untracked if name.endswith(b"/pyvenv.cfg")
        )
        omitted = {name: _omission(git.root, name, environments) for name in untracked}
        if taken := [name for name in untracked if not omitted[name]]:
            omitted |= {name: _once_ignored(name) for tree in earlier for name in _ignored_by(tree, taken)}
        names = [*edited, *(name for name in untracked if not omitted[name])]
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=b"\0".join(names))
        return Tree(objects, git.text("write-tree")), list(dict.fromkeys(filter(None, omitted.values())))


def _ignored_by(tree: Tree, names: Sequence[bytes]) -> list[bytes]:
    git = tree.objects.apart(tree.id)
    for path in tree.entries:
        if f"/{path}".endswith("/.gitignore") and ".." not in path.split("/"):
            (git.root / path).parent.mkdir(parents=True, exist_ok=True)
            (git.root / path).write_bytes(tree.read(path) or b"")
    listed = b"\0".join(b"./" + name for name in names)  # a leading colon would read as a pathspec's magic
    ignored = git.fields("check-ignore", "--no-index", "-z", "--stdin", stdin=listed, ok=(0, 1))
    return [name.removeprefix(b"./") for name in ignored]


def _once_ignored(name: bytes) -> Change:
    path, reason = file_name(name), "ignored before this change; `git add` it to have it reviewed"
    return Change(path, path, "added", left_out=reason, is_gap=is_code(path))


def _is_one_of(file: Path, files: Sequence[os.stat_result]) -> bool:
    return any(os.path.samestat(file.lstat(), other) for other in files)


def _omission(root: Path, name: bytes, environments: tuple[bytes, ...]) -> Change | None:
    path, file = file_name(name), root / os.fsdecode(name)
    is_gap = False
    if name.startswith(environments):
        path, reason = file_name(next(filter(name.startswith, environments))), "virtual environment"
    elif folder := _TOOL_OUTPUT.match(path):
        path, reason = folder[0], "installed or cached by a tool"
    elif path.endswith("/"):
        reason = "nested repository"
    elif file.is_symlink():
        return None
    elif not os.access(file, os.R_OK):
        reason, is_gap = "no permission to read it", True
    elif file.stat().st_size > MAX_UNTRACKED_BYTES:
        reason, is_gap = f"untracked, and larger than the limit of {MAX_UNTRACKED_BYTES:,} bytes", True
    else:
        return None
    return Change(path, path, "added", left_out=reason, is_gap=is_gap)
