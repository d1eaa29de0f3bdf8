"""A working tree of an earlier moment, made a git tree again."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rebut.core.git import file_name
from rebut.core.snapshot.objects import Tree


class Recorded(NamedTuple):
    commit: str
    """Empty before the first commit."""
    files: Mapping[str, tuple[str, bytes]]
    """Each file that differed from it, with its kind (file, program, link, absent or unkept) and its content."""


def recorded_tree(recorded: Recorded, work: Tree) -> Tree:
    """A file of which there is no copy, or that `work` leaves out on purpose, counts as unchanged."""
    objects = work.objects
    folder = Path(tempfile.mkdtemp(prefix="recorded", dir=objects.scratch))
    names, unchanged = [], []
    for path, (kind, content) in recorded.files.items():
        name, file = os.fsencode(path), folder / path
        entry, now = work.entries.get(file_name(name)), objects.git.root / path
        if kind == "unkept" or (kind != "absent" and not entry and now.is_file()):
            mode, blob = entry or ("0", "0" * len(work.id))
            unchanged.append(f"{mode} {blob}\t".encode() + name + b"\0")
            continue
        names.append(name)
        if kind != "absent":
            file.parent.mkdir(parents=True, exist_ok=True)
        if kind == "link":
            file.symlink_to(os.fsdecode(content))
        elif kind != "absent":
            file.write_bytes(content)
            file.chmod(0o700 if kind == "program" else 0o600)
    with objects.index(objects.tree(recorded.commit)) as git:
        # Through a work tree, so that git converts line ends as it does for `work`.
        git.with_env(GIT_WORK_TREE=str(folder)).run(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=b"\0".join(names)
        )
        git.run("update-index", "-z", "--index-info", stdin=b"".join(unchanged))
        return Tree(objects, git.text("write-tree"))
