"""Makes edited trees, such as the one that has one side's source and the other side's tests."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from rebut.core.git import file_name
from rebut.core.runners.results import Runner
from rebut.core.snapshot import Tree, UnreadableError
from rebut.core.snapshot.objects import Entry


def graft(runner: Runner, code: Tree, tests: Tree) -> Tree:
    """`code`, with the test files, helpers, data and runner settings of `tests`."""
    files: dict[str, Entry | str | None] = {}
    for path in differing(code, tests):
        if runner.supports(path):
            files[path] = tests.entries.get(path)
        elif path in code.entries:
            with suppress(UnreadableError):
                text = code.text(path)
                spliced = runner.splice(path, text, tests.text(path) if path in tests.entries else "")
                files |= {} if spliced == text else {path: spliced}
    return edited(code, files)


def differing(one: Tree, other: Tree) -> list[str]:
    options = ["-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"]
    names = one.objects.git.fields("diff-tree", *options, one.id, other.id)
    return sorted(map(file_name, names))


def edited(tree: Tree, files: Mapping[str, Entry | str | None]) -> Tree:
    """`tree`, with each path given another tree's entry, or a text, or removed."""
    if not files:
        return tree
    with tree.objects.index(tree) as git:
        rows = []
        for path, content in sorted(files.items(), key=lambda item: item[1] is not None):
            if isinstance(content, str):
                blob = git.text("hash-object", "-w", "--stdin", stdin=content.encode(errors="replace"))
                content = Entry(tree.entries[path].mode if path in tree.entries else "100644", blob)
            mode, blob = content or ("0", "0" * len(tree.id))
            rows.append(os.fsencode(f"{mode} {blob}\t{path}\0"))
        git.run("update-index", "--add", "--replace", "-z", "--index-info", stdin=b"".join(rows))
        return Tree(tree.objects, git.text("write-tree"))


def rewritten(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Each edit is a start and an end, in bytes of UTF-8, and what goes there. Those at one place keep their order."""
    data, pieces, done = text.encode(), list[str](), 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [data[done:start].decode(), replacement]
        done = max(done, end)
    return "".join(pieces) + data[done:].decode()
