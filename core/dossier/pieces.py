"""A changed file as a reviewer reads it: numbered lines, with each change inside its enclosing definition."""

import json
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rebut.core.filekinds import is_code, is_test
from rebut.core.snapshot import Change, Snapshot
from rebut.core.snapshot.rows import diff_rows
from rebut.core.syntax import Definition, definitions, may_open_a_definition

_ROW = re.compile(r"^ *(\d+) ([-+ ]) ", re.MULTILINE)
_ADDED = re.compile(r"\n *\d+ \+ (.*)")
_CALL = re.compile(r"\b([A-Za-z_]\w*)\(")
_WHOLE_FILE_LINES = 120
_WHOLE_DEFINITION_LINES = 160
_CONTEXT_LINES = 15
_HEADER_LINES = 30


@dataclass(frozen=True)
class Piece:
    """All of one file's change, or a part of it where the whole is too large for a shard."""

    change: Change
    body: str
    """Its rows. A large change has so many that they are kept only as text."""
    defined: Sequence[Definition] = ()
    """The definitions that the change touches."""
    is_part: bool = False

    @property
    def text(self) -> str:
        change = self.change
        about = {
            "renamed": f"renamed from {shown_name(change.old_path)}",
            "unchanged": "not changed: review all of it",
        }.get(change.status, change.status)
        notes = [about, change.note, "one part of its change" if self.is_part else ""]
        heading = f"### {shown_name(change.path)} ({'; '.join(filter(None, notes))})"
        return f"{heading}\n{self.body}" if self.body else heading

    def numbers(self, marks: str = "-+ ") -> list[int]:
        return [int(number) for number, mark in _ROW.findall(self.body) if mark in marks]

    @cached_property
    def changed_names(self) -> list[str]:
        if is_test(self.change.path):
            return []
        # A constructor or operator is used through its class's name.
        names = (
            d.qualified.split(".")[-2:][0] if d.name.startswith(("__", "constructor")) else d.name
            for d in self.defined
        )
        return list(filter(str.isidentifier, dict.fromkeys(names)))

    @cached_property
    def called_names(self) -> list[str]:
        added = "\n".join(_ADDED.findall(self.text)) if is_code(self.change.path) else ""
        return [name for name in dict.fromkeys(_CALL.findall(added)) if not keyword.iskeyword(name)]

    def halves(self) -> "list[Piece]":
        """Cut between definitions where that is near the middle. Empty when it is too small to cut."""
        rows = self.body.split("\n")
        count = len(rows)
        if count < 2 or len(self.text) < 1500:
            return []
        starts = {definition.start for definition in self.defined}
        middle = range(max(1, count // 4), max(2, 3 * count // 4))
        seams = [at for at in middle if not (row := _ROW.match(rows[at])) or int(row[1]) in starts]
        cut = min(seams or middle, key=lambda at: abs(at - count // 2))
        return [self._part(rows[:cut]), self._part(rows[cut:])]

    def _part(self, rows: Sequence[str]) -> "Piece":
        part = replace(self, body="\n".join(rows), is_part=True)
        numbers = part.numbers() or [0]
        first, last = min(numbers), max(numbers)
        return replace(part, defined=[d for d in self.defined if d.start <= last and d.end >= first])


def shown_name(path: str) -> str:
    return path if path.isprintable() else json.dumps(path)


def piece_of(snapshot: Snapshot, change: Change) -> Piece:
    if not change.hunks:
        return Piece(change, "")
    removed = [hunk.old for hunk in change.hunks if hunk.old]
    new_text = "" if change.status == "deleted" else snapshot.head.text(change.path)
    old_text = snapshot.base.text(change.old_path) if removed else ""
    new, old = new_text.split("\n"), old_text.split("\n")
    count, found = len(new) - (new[-1] == ""), definitions(change.path, new_text)
    touched = _touched(found, [hunk.new for hunk in change.hunks], count)
    gone = []
    if may_open_a_definition(change.old_path, "\n".join(old[line - 1] for span in removed for line in span)):
        gone = _touched(definitions(change.old_path, old_text), removed, len(old))
    rows = diff_rows(change.hunks, old, new, _lines_shown(change, touched, found, count))
    return Piece(change, "\n".join(map(str, rows)), list(dict.fromkeys(touched + gone)))


def _touched(found: Sequence[Definition], spans: Sequence[range], count: int) -> list[Definition]:
    """The innermost definition at each changed line, or just before each deletion."""
    owner: list[Definition | None] = [None] * (count + 2)
    for definition in found:
        owner[definition.start : definition.end + 1] = [definition] * (definition.end - definition.start + 1)
    owners = (owner[line] for span in spans for line in span or [span.start - 1])
    return list(dict.fromkeys(filter(None, owners)))


def _lines_shown(
    change: Change, touched: Sequence[Definition], found: Sequence[Definition], count: int
) -> list[int]:
    if count <= _WHOLE_FILE_LINES:
        return list(range(1, count + 1))
    spans = [(1, min(_HEADER_LINES + 1, found[0].start))] if found else []
    spans += [(hunk.new.start - _CONTEXT_LINES, hunk.new.stop + _CONTEXT_LINES) for hunk in change.hunks]
    spans += [(d.start, d.end + 1) for d in touched if d.end - d.start < _WHOLE_DEFINITION_LINES]
    outer = {
        d.qualified.rsplit(".", depth)[0] for d in touched for depth in range(d.qualified.count(".") + 1)
    }
    spans += [(d.start, d.start + 3) for d in found if d.qualified in outer]
    shown: list[int] = []
    reached = 1
    for start, stop in sorted(spans):
        if stop > reached:
            shown += range(max(start, reached), min(stop, count + 1))
            reached = stop
    return shown
