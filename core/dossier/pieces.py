"""A changed file as a reviewer reads it: numbered lines, with each change inside its enclosing definition."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rebut.core.snapshot import Change, Snapshot
from rebut.core.snapshot.rows import Row, diff_rows
from rebut.core.syntax import Definition, definitions

_WHOLE_FILE_LINES = 120
_WHOLE_DEFINITION_LINES = 160
_CONTEXT_LINES = 15
_HEADER_LINES = 30


@dataclass(frozen=True)
class Piece:
    """All of one file's change, or a part of it where the whole is too large for a shard."""

    change: Change
    rows: Sequence[Row]
    defined: Sequence[Definition] = ()
    """The definitions that the change touches."""
    is_part: bool = False

    @cached_property
    def text(self) -> str:
        change = self.change
        about = {
            "renamed": f"renamed from {shown_name(change.old_path)}",
            "unchanged": "not changed: review all of it",
        }.get(change.status, change.status)
        notes = [about, change.note, "one part of its change" if self.is_part else ""]
        return "\n".join(
            [f"### {shown_name(change.path)} ({'; '.join(filter(None, notes))})", *map(str, self.rows)]
        )

    def halves(self) -> "list[Piece]":
        """Cut between definitions where that is near the middle. Empty when it is too small to cut."""
        count = len(self.rows)
        if count < 2 or len(self.text) < 1500:
            return []
        starts = {definition.start for definition in self.defined}
        middle = range(max(1, count // 4), max(2, 3 * count // 4))
        seams = [at for at in middle if self.rows[at].mark == "…" or self.rows[at].number in starts]
        cut = min(seams or middle, key=lambda at: abs(at - count // 2))
        return [self._part(self.rows[:cut]), self._part(self.rows[cut:])]

    def _part(self, rows: Sequence[Row]) -> "Piece":
        numbers = [row.number for row in rows if row.mark != "…"] or [0]
        first, last = min(numbers), max(numbers)
        defined = [found for found in self.defined if found.start <= last and found.end >= first]
        return replace(self, rows=rows, defined=defined, is_part=True)


def shown_name(path: str) -> str:
    return path if path.isprintable() else json.dumps(path)


def piece_of(snapshot: Snapshot, change: Change) -> Piece:
    if not change.hunks:
        return Piece(change, [])
    new_text = "" if change.status == "deleted" else snapshot.head.text(change.path)
    old_text = snapshot.base.text(change.old_path) if change.removed else ""
    new, old = new_text.split("\n"), old_text.split("\n")
    count = len(new) - (new[-1] == "")
    touched = _touched(definitions(change.path, new_text), [hunk.new for hunk in change.hunks], count)
    gone = _touched(
        definitions(change.old_path, old_text), [hunk.old for hunk in change.hunks if hunk.old], len(old)
    )
    shown = _lines_shown(change, touched, definitions(change.path, new_text), count)
    return Piece(change, list(diff_rows(change.hunks, old, new, shown)), list(dict.fromkeys(touched + gone)))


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
    shown = set(range(1, min(_HEADER_LINES + 1, found[0].start))) if found else set()
    for hunk in change.hunks:
        shown.update(range(hunk.new.start - _CONTEXT_LINES, hunk.new.stop + _CONTEXT_LINES))
    for definition in touched:
        if definition.end - definition.start < _WHOLE_DEFINITION_LINES:
            shown.update(range(definition.start, definition.end + 1))
    outer = {definition.qualified.rsplit(".", depth)[0] for definition in touched for depth in range(4)}
    shown.update(line for d in found if d.qualified in outer for line in range(d.start, d.start + 3))
    return sorted(line for line in shown if 1 <= line <= count)
