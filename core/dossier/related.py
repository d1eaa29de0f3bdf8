"""Code around the change: who calls what changed, which tests use it, and what the new lines call."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from rebut.core.dossier.pieces import Piece, shown_name
from rebut.core.filekinds import is_code, is_generated, is_test
from rebut.core.snapshot import Snapshot, UnreadableError
from rebut.core.snapshot.objects import Match
from rebut.core.snapshot.rows import Row
from rebut.core.syntax import enclosing

_USE = re.compile(r"\b([A-Za-z_]\w*)[(<]|\.([A-Za-z_]\w*)")
_DEFINES = re.compile(r"\b(?:def|class|function|fn|func(?: \([^)]*\))?) +(\w+)")
_FAMILIES = ((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),)
_MOST_PATTERNS = 40
_MOST_MATCHES = 200_000
_KEPT_FOR_A_NAME = 200
_SHOWN_FOR_A_NAME = 3
_MOST_UNUSED = 20
_WHOLE_DEFINITION_LINES = 40
_CONTEXT_LINES = 6


class _Place(NamedTuple):
    title: str
    match: Match


class Related:
    """Searches the repository once, for all the shards."""

    def __init__(self, snapshot: Snapshot, pieces: Sequence[Piece]) -> None:
        self._head = snapshot.head
        self._uses: dict[str, list[Match]] = defaultdict(list)
        self._definitions: dict[str, list[Match]] = defaultdict(list)
        changed = {name for piece in pieces for name in piece.changed_names}
        called = {name for piece in pieces for name in piece.called_names}
        names = changed | called
        suffixes = {
            suffix for piece in pieces if is_code(piece.change.path) for suffix in _family(piece.change.path)
        }
        if not names or not suffixes:
            return
        # git scans once for each pattern, so with many names it is quicker to take every call and sift here.
        patterns = sorted(names) if len(names) <= _MOST_PATTERNS else ["(", ".", "<"]
        options = ["-F", *(word for pattern in patterns for word in ("-e", pattern))]
        matches = self._head.scan(*options, paths=[f"*{suffix}" for suffix in suffixes])
        for match in islice(matches, _MOST_MATCHES):
            defined = _DEFINES.findall(match.text)
            for name in names.intersection(chain.from_iterable(_USE.findall(match.text))):
                wanted, found = (called, self._definitions) if name in defined else (changed, self._uses)
                if name in wanted and len(found[name]) < _KEPT_FOR_A_NAME and not is_generated(match.path):
                    found[name].append(match)

    def excerpts(self, pieces: Sequence[Piece], room: int) -> list[str]:
        """As many as fit in `room` characters, taking each name's best before any name's second."""
        queues = [queue for piece in pieces for queue in self._places(piece)]
        seen = {(piece.change.path, line) for piece in pieces if queues for line in piece.numbers("+ ")}
        excerpts = []
        for title, match in filter(None, chain.from_iterable(zip_longest(*queues))):
            if room <= 0:
                break
            if (match.path, match.line) not in seen and (rows := self._rows(match)):
                seen.update((match.path, row.number) for row in rows)
                excerpts.append("\n".join([f"### {shown_name(match.path)} ({title})", *map(str, rows)]))
                room -= len(excerpts[-1])
        return excerpts

    def unused(self, pieces: Sequence[Piece]) -> list[str]:
        """Changed names with no caller outside the tests. Saying so keeps a reviewer from assuming one."""
        names = dict.fromkeys(name for piece in pieces for name in piece.changed_names)
        unused = (name for name in names if all(is_test(match.path) for match in self._uses.get(name, [])))
        return list(islice(unused, _MOST_UNUSED))

    def _places(self, piece: Piece) -> Iterator[list[_Place]]:
        path = piece.change.path

        def nearest(matches: Sequence[Match]) -> list[Match]:
            def distance(match: Match) -> tuple[bool, int]:
                shared = posixpath.commonprefix([path, match.path]).count("/")
                return PurePosixPath(path).stem not in match.path, -shared

            return sorted(matches, key=distance)[:_SHOWN_FOR_A_NAME]

        for name in filter(self._uses.get, piece.changed_names):
            uses = self._uses[name]
            yield [_Place(f"uses {name}", m) for m in nearest([m for m in uses if not is_test(m.path)])]
            yield [_Place(f"tests {name}", m) for m in nearest([m for m in uses if is_test(m.path)])]
        for name in filter(self._definitions.get, piece.called_names):
            found = [match for match in self._definitions[name] if not is_test(match.path)]
            if len(found) <= 2:  # of many namesakes, any would be a guess
                yield [_Place(f"defines {name}", match) for match in found]

    def _rows(self, match: Match) -> list[Row]:
        with suppress(UnreadableError):
            lines, around = (
                self._head.lines(match.path),
                enclosing(match.path, self._head.text(match.path), match.line),
            )
            first, last = match.line - _CONTEXT_LINES, match.line + _CONTEXT_LINES
            if around and around.end - around.start < _WHOLE_DEFINITION_LINES:
                first, last = around.start, around.end
            elif around and _DEFINES.search(match.text):
                first, last = around.start, around.start + _WHOLE_DEFINITION_LINES
            return [Row(" ", n, lines[n - 1][:400]) for n in range(max(1, first), min(last, len(lines)) + 1)]
        return []


def _family(path: str) -> Sequence[str]:
    suffix = PurePosixPath(path).suffix
    return next((family for family in _FAMILIES if suffix in family), [suffix])
