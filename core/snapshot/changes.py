"""What differs between two trees: the files, their hunks, and which of them cannot be read."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, NamedTuple

from rebut.core.filekinds import is_code, is_generated, is_lock
from rebut.core.git import file_name
from rebut.core.snapshot.objects import SYMLINK, Tree, UnreadableError

EXCLUDED = "excluded by the settings"
MAX_LINE_CHARS = 20_000
_HUNK = re.compile(rb"^diff --git a/(\d+) |^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_GENERATED_MARK = re.compile(
    rb"^\s*(#|//|/?\*|--|<!--)\W*(@generated\b"
    rb"|(code |this file (is|was) )?(auto-?|automatically )?generated\b.*do not edit)",
    re.IGNORECASE | re.MULTILINE,
)
_NOTHING_TO_READ = ("environment file", "symbolic link", "submodule", "binary")
_LONGEST_PATH = 4096
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Hunk(NamedTuple):
    """Lines `old` of the base became lines `new` of the head. An empty range starts at the line that follows."""

    old: range
    new: range


@dataclass(frozen=True)
class Change:
    path: str
    old_path: str
    status: Literal["added", "deleted", "modified", "renamed", "unchanged"]
    """`unchanged` is a file that a brief asked to have reviewed whole."""
    hunks: tuple[Hunk, ...] = ()
    left_out: str = ""
    """Why no lens reads it."""
    is_gap: bool = False
    """It is left out although it may hold a defect."""
    note: str = ""

    def touches(self, lines: range) -> bool:
        """Whether it adds one of these lines of the head, or removes something from among them or their end."""
        return any(
            hunk.new.start < lines.stop and lines.start < hunk.new.stop
            if hunk.new
            else lines.start < hunk.new.start <= lines.stop
            for hunk in self.hunks
        )

    @cached_property
    def added(self) -> set[int]:
        return {line for hunk in self.hunks for line in hunk.new}

    @cached_property
    def removed(self) -> set[int]:
        return {line for hunk in self.hunks for line in hunk.old}


def list_changes(base: Tree, head: Tree) -> list[Change]:
    options = ["-r", "-z", "-M", "-l5000", "--ignore-submodules=none"]
    fields = iter(head.objects.git.fields("diff-tree", *options, base.id, head.id))
    changes = []
    for about in fields:
        old_mode, new_mode, _, _, letter = about.decode().lstrip(":").split()
        old_path = file_name(next(fields))
        if letter == "A":
            changes.append(Change(old_path, old_path, "added"))
        elif letter == "D":
            changes.append(Change(old_path, old_path, "deleted"))
        else:
            note = f"mode {old_mode} became {new_mode}" if old_mode != new_mode else ""
            path = file_name(next(fields)) if letter[0] == "R" else old_path
            changes.append(Change(path, old_path, "modified" if path == old_path else "renamed", note=note))
    return sorted(changes, key=lambda change: change.path)


def under(path: str, patterns: Sequence[str]) -> bool:
    """Whether `path` is, lies in, or matches as a glob, one of `patterns`."""
    return any(
        f"{path}/".startswith(f"{pattern.rstrip('/')}/")
        or pattern == "."
        or fnmatchcase(path, pattern.replace("**/", "*"))
        for pattern in patterns
    )


def examine(changes: Sequence[Change], base: Tree, head: Tree, exclude: Sequence[str]) -> list[Change]:
    """Fills in the hunks of each change, or the reason why it is left out."""
    generated = _marked_generated(changes, base)
    examined = [_examine(change, base, head, exclude, generated) for change in changes]
    edited = {
        number: change
        for number, change in enumerate(examined)
        if change.status in ("modified", "renamed") and not change.left_out and not change.hunks
    }
    for number, hunks in _hunks(edited, base, head).items():
        examined[number] = replace(examined[number], hunks=tuple(hunks))
    return [_without_huge_lines(change, head) for change in examined]


def _without_huge_lines(change: Change, head: Tree) -> Change:
    lines = head.lines(change.path) if any(hunk.new for hunk in change.hunks) else []
    if any(len(line) > MAX_LINE_CHARS and number in change.added for number, line in enumerate(lines, 1)):
        return replace(change, left_out=f"has a line of over {MAX_LINE_CHARS:,} characters", is_gap=True)
    return change


def _examine(change: Change, base: Tree, head: Tree, exclude: Sequence[str], generated: set[str]) -> Change:
    path, old_path = change.path, change.old_path
    if under(path, exclude) and under(old_path, exclude):
        return replace(change, left_out=EXCLUDED)
    if is_lock(path) and is_lock(old_path):
        return replace(change, left_out="lock file")
    if (is_generated(path) and is_generated(old_path)) or old_path in generated:
        return replace(change, left_out="generated")
    tree = base if change.status == "deleted" else head
    try:
        whole = range(1, len(tree.lines(path)) + 1)
    except UnreadableError as error:
        reason = _disguise(change, base, tree, str(error)) or str(error)
        return replace(change, left_out=reason, is_gap=reason not in _NOTHING_TO_READ and tree is head)
    if change.status == "deleted":
        return replace(change, hunks=(Hunk(whole, range(1, 1)),) if whole else ())
    if change.status in ("modified", "renamed"):
        try:
            if base.text(old_path) == head.text(path) and base.read(old_path) != head.read(path):
                return replace(change, note="only its line ends or its encoding changed")
            return change
        except UnreadableError as error:
            if str(error) == "environment file":
                return replace(change, left_out="renamed from an environment file")
    return replace(change, hunks=(Hunk(range(1, 1), whole),) if whole else ())


def _disguise(change: Change, base: Tree, tree: Tree, reason: str) -> str:
    """Why a file that seems to hold nothing to read may be code after all."""
    path = change.path
    if reason == "binary":
        start, before = tree.read(path) or b"", base.read(change.old_path)
        was_text = before and b"\0" not in before[:8000]
        if is_code(path) or start.startswith((b"#!", *_BYTE_ORDER_MARKS)) or was_text:
            return "binary, or text that is not UTF-8"
    if reason == "symbolic link" and is_code(path):
        link = file_name(tree.objects.blob(tree.entries[path].id, _LONGEST_PATH))
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
        entry = tree.entries.get(target)
        is_plain = is_code(target) and not is_generated(target)
        if entry and (entry.mode == SYMLINK or not is_plain):
            return "a link to a file that is not read as code"
    return ""


def _marked_generated(changes: Sequence[Change], base: Tree) -> set[str]:
    """Only the base's marks count: a change cannot hide a file by calling it generated."""
    known = [change.old_path for change in changes if change.status not in ("added", "unchanged")]
    marked = {path for path in known if _GENERATED_MARK.search((base.read(path) or b"")[:400])}
    if any(path.endswith(".gitattributes") for path in base.entries):
        with base.objects.index(base) as git:
            names = "\0".join(change.old_path for change in changes).encode()
            rows = git.fields("check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=names)
        marked |= {file_name(rows[at]) for at in range(0, len(rows), 3) if rows[at + 2] in (b"set", b"true")}
    return marked


def _hunks(edited: dict[int, Change], base: Tree, head: Tree) -> dict[int, list[Hunk]]:
    """Diffs the files under numbers for names, so that neither odd names nor attributes have a say."""
    git = head.objects.git
    old = "".join(f"100644 blob {base.entries[c.old_path].id}\t{n}\n" for n, c in edited.items())
    new = "".join(f"100644 blob {head.entries[c.path].id}\t{n}\n" for n, c in edited.items())
    trees = [git.text("mktree", stdin=listing.encode()) for listing in (old, new)]
    patch = git.run("diff-tree", "-p", "-U0", "--text", "--histogram", "--ignore-cr-at-eol", *trees)
    hunks: dict[int, list[Hunk]] = {}
    current: list[Hunk] = []
    for match in _HUNK.finditer(patch):
        if match[1]:
            current = hunks[int(match[1])] = []
        else:
            current.append(Hunk(_lines(match[2], match[3]), _lines(match[4], match[5])))
    return hunks


def _lines(start: bytes, count: bytes | None) -> range:
    first, length = int(start), int(count or 1)
    return range(first, first + length) if length else range(first + 1, first + 1)
