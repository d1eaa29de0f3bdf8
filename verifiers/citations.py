"""The citation check: a quote must be in the file, white space aside. It uses no model."""

import posixpath
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from rebut.core.agents.arguments import Part
from rebut.core.location import squeeze
from rebut.core.snapshot import Snapshot, Tree, UnreadableError


class Quote(Part):
    file: str
    line: int
    quote: str


class Place(NamedTuple):
    file: str
    lines: range
    side: Literal["head", "base"]


def locate(snapshot: Snapshot, quoted: Quote) -> Place | None:
    """Where the quote stands in the head, or in the removed lines. Of several places, the nearest to its line."""
    file, quote = _file(snapshot, quoted.file), squeeze(quoted.quote)
    change = snapshot.by_path.get(file)

    def remoteness(place: Place) -> tuple[bool, bool, bool, int]:
        changed = place.side == "base" or bool(change and not change.added.isdisjoint(place.lines))
        distance = abs(place.lines.start - quoted.line)
        return quoted.line not in place.lines, not changed, place.side == "base", distance

    places = [Place(file, lines, "head") for lines in _occurrences(snapshot.head, file, quote)]
    is_settled = any(not any(remoteness(place)[:2]) for place in places)
    if change and not is_settled and change.removed:
        old = _occurrences(snapshot.base, change.old_path, quote)
        places += [Place(file, lines, "base") for lines in old if not change.removed.isdisjoint(lines)]
    return min(places, key=remoteness, default=None)


def misquoted(snapshot: Snapshot, quotes: Sequence[Quote], cure: str) -> str:
    """What to tell the model about the quotes that do not match; empty when all do."""
    wrong = [f"- {q.file}:{q.line}: {q.quote[:200]!r}" for q in quotes if not locate(snapshot, q)]
    rule = "A quote is consecutive lines, copied exactly, with no line numbers, + or - marks, or ellipses."
    return (
        "\n".join(["These quotes are not in the files that they name:", *wrong, rule, cure]) if wrong else ""
    )


def _file(snapshot: Snapshot, name: str) -> str:
    if name in snapshot.head.entries:
        return name
    name = posixpath.normpath(name)
    # Models write old names, git's a/ and b/, absolute paths and bare file names.
    for fits in (
        lambda change: name in (change.path, change.old_path),
        lambda change: name not in snapshot.head.entries and name.endswith(f"/{change.path}"),
        lambda change: name not in snapshot.head.entries and change.path.endswith(f"/{name}"),
    ):
        if len(found := list(filter(fits, snapshot.changes))) == 1:
            return found[0].path
    return name


def _occurrences(tree: Tree, file: str, quote: str) -> Iterator[range]:
    try:
        text, ends = _squeezed(tree.text(file))
    except UnreadableError:
        return
    at = text.find(quote) if quote else -1
    while at >= 0:
        yield range(bisect_right(ends, at) + 1, bisect_right(ends, at + len(quote) - 1) + 2)
        at = text.find(quote, at + len(quote))


@lru_cache(maxsize=128)
def _squeezed(text: str) -> tuple[str, Sequence[int]]:
    """The text without white space, and where each of its lines ends in that."""
    lines = [squeeze(line) for line in text.split("\n")]
    return "".join(lines), array("L", accumulate(map(len, lines)))
