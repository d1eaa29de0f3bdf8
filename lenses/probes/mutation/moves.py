"""Tells the added lines that are new code from those that were only moved, laid out anew, commented or typed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from rebut.core.snapshot import Change, Snapshot
from rebut.lenses.probes.nodes import lines_of, spelling, walk
from rebut.lenses.probes.shapes import CLAUSES, functions, leaves, module, scope
from rebut.lenses.probes.texts import excerpt, text_of

Body = tuple[str, ...]


def removed_functions(snapshot: Snapshot, changes: Sequence[Change]) -> set[Body]:
    """One that left a place and came back whole in another is not new code."""
    bodies = set()
    for change in changes:
        text = text_of(snapshot.base, change.old_path)
        if any("def" in row for hunk in change.hunks for row in excerpt(text, hunk.old)):
            for function in functions(module(text)):
                if change.removed.issuperset(lines_of(leaf).start for leaf in leaves(function)):
                    bodies.add(_body(function))
    return bodies


def new_lines(snapshot: Snapshot, change: Change, removed: set[Body]) -> set[int]:
    root = module(text_of(snapshot.head, change.path))
    touched = (f for f in functions(root) if removed and not change.added.isdisjoint(lines_of(f)))
    moved = {line for function in touched if _body(function) in removed for line in lines_of(function)}
    if not change.removed:
        return change.added - moved
    before = module(text_of(snapshot.base, change.old_path))
    left = Counter(key for key, _ in _statements(before, change.removed))
    kept, fresh = set[int](), set[int]()
    for key, rows in _statements(root, change.added):
        left[key] -= 1
        (kept if left[key] >= 0 else fresh).update(rows)
    return change.added - moved - (kept - fresh)


def _body(function: Node) -> Body:
    """All that follows its name."""
    name = function.child_by_field_name("name") or function
    return tuple(spelling(leaf) for leaf in leaves(function) if leaf.start_byte >= name.end_byte)


def _statements(root: Node, changed: set[int]) -> Iterator[tuple[object, range]]:
    """Each simple statement, and each head of a compound one, that has a changed line."""
    for node in walk(root, lambda node: not changed.isdisjoint(lines_of(node))):
        is_one = node.type.endswith(("_statement", "_definition")) or node.type in CLAUSES
        if is_one and node.type != "decorated_definition" and (own := _head(node)):
            rows = range(lines_of(own[0]).start, lines_of(own[-1]).stop)
            if not changed.isdisjoint(rows):
                yield (*scope(node)[-1:], *map(spelling, own)), rows


def _head(statement: Node) -> list[Node]:
    return leaves(statement, lambda inner: inner == statement or inner.type not in ("block", *CLAUSES))
