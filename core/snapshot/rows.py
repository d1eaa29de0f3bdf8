"""A change as numbered lines, the way that dossiers and reports show it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rebut.core.snapshot.changes import Hunk

_CONTEXT_CHARS = 400
_REMOVED_CHARS = 2000


class Row(NamedTuple):
    mark: str
    """`+`, `-`, a space, or `…` where lines are passed over."""
    number: int
    text: str

    def __str__(self) -> str:
        return "    …" if self.mark == "…" else f"{self.number:>5} {self.mark} {self.text}"


def diff_rows(
    hunks: Sequence[Hunk], old: Sequence[str], new: Sequence[str], shown: Iterable[int]
) -> Iterator[Row]:
    """The `shown` lines of the head, with the lines that `hunks` remove among them."""
    removed = {hunk.new.start: hunk.old for hunk in hunks}
    added = {line for hunk in hunks for line in hunk.new}

    def gone(lines: Iterable[int]) -> Iterator[Row]:
        return (Row("-", line, old[line - 1][:_REMOVED_CHARS]) for line in lines)

    previous = 0
    for line in shown:
        if line != previous + 1:
            yield Row("…", 0, "")
        if line in removed:
            yield from gone(removed.pop(line))
        yield (
            Row("+", line, new[line - 1]) if line in added else Row(" ", line, new[line - 1][:_CONTEXT_CHARS])
        )
        previous = line
    for lines in removed.values():  # removed from the file's end
        yield from gone(lines)
