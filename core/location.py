"""Where a finding is, and the id that follows from it."""

from typing import Any, Literal

from rebut.core.schemas import Finding
from rebut.core.snapshot import Snapshot, UnreadableError
from rebut.core.store import digest
from rebut.core.syntax import enclosing

_NEIGHBOURS = 2
_MOST_SHOWN = 14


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
    """A finding about `lines`, with its quote and excerpt read from the snapshot.

    The id rests on the code and not on its line numbers or a model's words, so it survives both shifting.
    `subject` tells apart findings of different kinds on the same lines.
    """
    tree, change = getattr(snapshot, side), snapshot.by_path.get(file)
    path = change.old_path if change and side == "base" else file
    try:
        text, source = tree.text(path), tree.lines(path)
    except UnreadableError:
        text, source = "", []
    first, last = lines.start, max(lines.start, lines.stop - 1)
    quote = "\n".join(source[first - 1 : last])
    definition = enclosing(path, text, first)
    earlier = source[definition.start - 1 if definition else 0 : first - 1]
    twins = squeeze("".join(earlier)).count(squeeze(quote)) if quote.strip() else 0
    shown = range(max(1, first - _NEIGHBOURS), min(len(source), last + _NEIGHBOURS) + 1)[:_MOST_SHOWN]
    return Finding(
        id=digest(file, definition and definition.qualified, squeeze(quote), twins, subject)[:10],
        file=file,
        line=first,
        end_line=last,
        side=side,
        quote=quote,
        excerpt={number: source[number - 1][:400] for number in shown},
        **fields,
    )
