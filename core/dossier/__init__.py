"""The dossier: what a reviewer would spend its first turns fetching, gathered by code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rebut.core.dossier.background import Background
from rebut.core.dossier.pieces import Piece, piece_of
from rebut.core.dossier.related import Related
from rebut.core.dossier.shards import group, halve, in_reading_order
from rebut.core.snapshot import Snapshot

_CHARS_A_TOKEN = 4
_CHANGE_SHARE = 0.75
_NO_CALLER = (
    "## Callers not shown\nNo call by name was found for these, so they are public, or reached through a table, "
    "a framework or configuration:"
)
_LEGEND = (
    "Each line shows its number, then + if the change adds it or - if the change removes it. "
    "Removed lines are numbered as in the old file."
)


@dataclass(frozen=True)
class Shard:
    """As much of a change as one agent reads."""

    pieces: Sequence[Piece]
    background: Background
    related: Related
    room: int
    """Characters for related code."""

    @cached_property
    def paths(self) -> set[str]:
        return {piece.change.path for piece in self.pieces}

    @cached_property
    def dossier(self) -> str:
        """The same bytes for every agent on this shard, and from run to run."""
        sections = [
            *self.background.sections(self.paths),
            f"## The change\n{_LEGEND}",
            *(p.text for p in self.pieces),
        ]
        if excerpts := self.related.excerpts(self.pieces, self.room):
            sections += ["## Related code, found by name, as it is after the change", *excerpts]
        if unused := self.related.unused(self.pieces):
            sections.append(f"{_NO_CALLER} {', '.join(unused)}.")
        return "<dossier>\n" + "\n\n".join(sections) + "\n</dossier>"

    def smaller(self) -> "list[Shard]":
        """The same change in smaller shards, for a model that this one overflows. Empty at the smallest."""
        parts = halve(self.pieces) or [self.pieces] * (self.room > 0)
        room = self.room // 3 if len(parts) == 2 else 0
        return [Shard(part, self.background, self.related, room) for part in parts]

    def shows(self, file: str, line: int) -> bool:
        return any(line in piece.numbers() for piece in self.pieces if piece.change.path == file)


def nearest(shards: Sequence[Shard], file: str, line: int) -> Shard:
    return max(shards, key=lambda shard: (shard.shows(file, line), file in shard.paths))


def make_shards(snapshot: Snapshot, tokens: int) -> list[Shard]:
    pieces = in_reading_order(
        [piece_of(snapshot, change) for change in snapshot.changes if not change.left_out]
    )
    if not pieces:
        return []
    chars = tokens * _CHARS_A_TOKEN
    background, related = Background(snapshot), Related(snapshot, pieces)
    room = int(chars * (1 - _CHANGE_SHARE))
    return [Shard(part, background, related, room) for part in group(pieces, int(chars * _CHANGE_SHARE))]
