"""Where a finding is, and the id that follows from it."""

from collections.abc import Sequence
from typing import Any, Literal

from rebut.core.schemas import Finding, Line
from rebut.core.snapshot import Hunk, Snapshot, Tree, UnreadableError
from rebut.core.snapshot.rows import diff_rows
from rebut.core.store import digest
from rebut.core.syntax import enclosing

_NEIGHBOURS = 3
_MOST_SHOWN = 18


def squeeze(text: str) -> str:
    return "".join(text.split())


def finding_at(
    snapshot: Snapshot,
    file: str,
    lines: range,
    *,
    side: Literal["head", "base"] = "head",
    subject: str = "",
    **fields: Any,
) -> Finding:
    """A finding about `lines`, with its quote and diff read from the snapshot.

    The id rests on the code and not on its line numbers or a model's words, so it survives both shifting.
    `subject` tells apart findings of different kinds on the same lines.
    """
    tree, change = getattr(snapshot, side), snapshot.by_path.get(file)
    path = change.old_path if change and side == "base" else file
    source = _lines(tree, path)
    first, last = lines.start, max(lines.start, lines.stop - 1)
    quote = "\n".join(source[first - 1 : last])
    definition = enclosing(path, tree.text(path), first) if source else None
    earlier = source[definition.start - 1 if definition else 0 : first - 1]
    twins = squeeze("".join(earlier)).count(squeeze(quote)) if quote.strip() else 0
    hunks = change.hunks if change else ()
    near = range(first, last + 1) if side == "head" else _replacement(hunks, first)
    diff = _diff(snapshot, file, hunks, near, range(first, last + 1), side)
    return Finding(
        id=digest(file, definition and definition.qualified, squeeze(quote), twins, subject)[:10],
        file=file,
        line=first,
        end_line=last,
        side=side,
        quote=quote,
        diff=diff,
        head_line=max(1, min(near.start, len(_lines(snapshot.head, file)))),
        **fields,
    )


def _lines(tree: Tree, path: str) -> list[str]:
    try:
        return tree.lines(path)
    except UnreadableError:
        return []


def _replacement(hunks: Sequence[Hunk], old_line: int) -> range:
    """The head's lines in the place of a line of the base."""
    return next((hunk.new for hunk in hunks if old_line < hunk.old.stop), range(old_line, old_line))


def _diff(
    snapshot: Snapshot, file: str, hunks: Sequence[Hunk], near: range, cited: range, side: str
) -> list[Line]:
    new = _lines(snapshot.head, file)
    shown = range(max(1, near.start - _NEIGHBOURS), min(len(new) + 1, near.stop + _NEIGHBOURS))
    hunks = [
        hunk for hunk in hunks if hunk.new.start <= near.stop + _NEIGHBOURS and hunk.new.stop >= shown.start
    ]
    hunks = [h if h.new.start in shown or h.new.start > len(new) else h._replace(old=range(0)) for h in hunks]
    old = _lines(snapshot.base, snapshot.by_path[file].old_path) if hunks else []
    rows = [row for row in diff_rows(hunks, old, new, shown) if row.mark != "…"]
    is_cited = [row.number in cited and (row.mark == "-") == (side == "base") for row in rows]
    at = [number for number, mark in enumerate(is_cited) if mark] or [0]
    kept = range(max(0, at[0] - 2 * _NEIGHBOURS), min(len(rows), at[-1] + 1 + 2 * _NEIGHBOURS))[:_MOST_SHOWN]
    return [
        Line(mark=rows[n].mark, number=rows[n].number, text=rows[n].text[:400], cited=is_cited[n])
        for n in kept
    ]
