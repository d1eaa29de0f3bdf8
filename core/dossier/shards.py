"""Splits a large change into groups of related files."""

import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import PurePosixPath

from rebut.core.dossier.pieces import Piece
from rebut.core.filekinds import is_test
from rebut.core.store import digest


def in_reading_order(pieces: Sequence[Piece]) -> list[Piece]:
    """By path, with each test file just after the file that it is named for."""
    subjects = {_subject(p.change.path): p.change.path for p in pieces if not is_test(p.change.path)}

    def place(piece: Piece) -> tuple[str, bool]:
        path = piece.change.path
        return (subjects.get(_subject(path), path), True) if is_test(path) else (path, False)

    return sorted(pieces, key=place)


def group(pieces: Sequence[Piece], limit: int) -> list[Sequence[Piece]]:
    """Groups of at most `limit` characters."""
    parts = halve(pieces) if sum(len(piece.text) for piece in pieces) > limit else []
    return [shard for part in parts for shard in group(part, limit)] if parts else [pieces]


def halve(pieces: Sequence[Piece]) -> list[Sequence[Piece]]:
    """Two smaller groups, or none if that cannot be.

    The cut is chosen by the files' names more than by their sizes. So an edit to one file seldom moves it,
    and the other shards are answered from the cache.
    """
    if len(pieces) == 1:
        return [[half] for half in pieces[0].halves()]
    before = [0, *accumulate(len(piece.text) for piece in pieces)]
    cuts = range(1, len(pieces))
    balanced = [cut for cut in cuts if 0.25 <= before[cut] / before[-1] <= 0.75]

    def merit(cut: int) -> tuple[bool, bool, str]:
        left, right = pieces[cut - 1].change.path, pieces[cut].change.path
        return (
            _subject(left) != _subject(right),
            PurePosixPath(left).parent != PurePosixPath(right).parent,
            digest(right),
        )

    cut = (
        max(balanced, key=merit) if balanced else min(cuts, key=lambda cut: abs(2 * before[cut] - before[-1]))
    )
    return [pieces[:cut], pieces[cut:]]


def _subject(path: str) -> str:
    return re.sub(r"^test_|[._](test|spec)$", "", PurePosixPath(path).stem)
