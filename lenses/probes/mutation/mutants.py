"""The mutants of a change, and a version of each file that holds all of its own behind a switch."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from tree_sitter import Node

from rebut.core.snapshot import Change, Snapshot
from rebut.lenses.probes.mutation.faults import Fault, faults
from rebut.lenses.probes.mutation.noise import is_noise, is_source
from rebut.lenses.probes.mutation.reproduction import Edit
from rebut.lenses.probes.mutation.shapes import (
    field,
    functions,
    is_docstring,
    leaves,
    lines,
    module,
    parts,
    scope,
    shape,
    text,
    walk,
)  # fmt: skip
from rebut.lenses.probes.related import text_of

_DEEPEST = 60
"""Python's parser refuses 200 open brackets, and each level takes one."""
_CODING = re.compile(rb"\A((?:.*\n)?[ \t\f]*#.*?)coding[:=]")
_HOLDS_CODE = ("block", "elif_clause", "else_clause", "except_clause", "finally_clause", "case_clause")


@dataclass(frozen=True)
class Mutant(Edit):
    line: int
    scope: str
    """The function or class that it is in, with dots; empty at the top of a module."""
    before: str
    is_statement: bool

    @property
    def group(self) -> str:
        return f"{self.path}::{self.scope}"


def changed_mutants(snapshot: Snapshot) -> list[Mutant]:
    sources = [change for change in snapshot.changes if is_source(change)]
    old = [(module(text_of(snapshot.base, change.old_path)), change.removed) for change in sources]
    # A function that left one place and came back whole in another is not new code.
    moved = {_body(f) for root, removed in old for f in functions(root) if removed.issuperset(_code_lines(f))}
    found = []
    for change, (before, _) in zip(sources, old, strict=True):
        source = text_of(snapshot.head, change.path)
        found += mutants_of(change.path, source, change.added - _merely_moved(change, source, before, moved))
    return found


def mutants_of(path: str, source: str, changed: Collection[int]) -> list[Mutant]:
    root, rows = module(source), source.encode().split(b"\n")
    found: dict[tuple[int, int, str], Mutant] = {}
    for node in _candidates(root, lambda node: any(line in changed for line in lines(node))):
        for fault in faults(node):
            line, target = lines(fault.spot).start, fault.node
            if line in changed and _can_switch(fault, rows):
                place = target.start_byte, target.end_byte, fault.replacement
                is_statement = target.type.endswith("_statement")
                found[place] = Mutant(path, *place, line, ".".join(scope(node)), text(target), is_statement)
    return list(found.values())


def with_switches(source: str, mutants: Sequence[tuple[int, Mutant]]) -> str:
    """It behaves as `source` does, until the mutant of some number is switched on."""
    data = source.encode()
    first = next(
        n for n in parts(module(source)) if not is_docstring(n) and n.type != "future_import_statement"
    )
    inserts = [(first.start_byte, -1, 0, "from _rebut_switch import on as __rebut__\n")]
    by_place = groupby(sorted(mutants, key=lambda pair: _place(pair[1])), lambda pair: _place(pair[1]))
    for rank, ((start, end, _), pairs) in enumerate(by_place):
        same = list(pairs)
        if same[0][1].is_statement:
            indent = data[data.rfind(b"\n", 0, start) + 1 : start].decode()
            opening = "el".join(f"if __rebut__({n}): {m.replacement}\n{indent}" for n, m in same) + "else: "
        else:
            opening = "(" + "".join(f"({m.replacement}) if __rebut__({n}) else " for n, m in same) + "("
            inserts.append((-end, 0, -rank, "))"))
        inserts.append((start, 1, rank, opening))
    pieces, done = [], 0
    for at, _, _, addition in sorted(inserts):
        pieces += [data[done:at], addition.encode()]
        done = at
    # It is written as UTF-8, whatever the file declared.
    return _CODING.sub(rb"\1", b"".join([*pieces, data[done:]])).decode()


def _place(mutant: Mutant) -> tuple[int, int, bool]:
    """Sorts the outer before the inner."""
    return mutant.start, -mutant.end, not mutant.is_statement


def _candidates(root: Node, is_changed: Callable[[Node], bool]) -> Iterator[Node]:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > _DEEPEST or not is_changed(node) or is_noise(node):
            continue
        if not node.has_error:
            yield node
        if node.type not in ("raise_statement", "string", "ERROR"):
            pending += [(child, depth + 1) for child in reversed(node.named_children)]


def _can_switch(fault: Fault, rows: Sequence[bytes]) -> bool:
    node = fault.node
    if node.type.endswith("_statement"):
        (top, left), (bottom, right) = node.start_point, node.end_point
        return not rows[top][:left].strip() and rows[bottom][right:].strip()[:1] in (b"", b"#")
    # The grammar binds `*`, `:=` and `as` otherwise than Python does, so brackets there could change the code.
    loose = walk(
        node, lambda inner: inner == node or inner.type.endswith(("operator", "_expression", "pattern"))
    )
    misread = any(inner.type in ("named_expression", "as_pattern") for inner in loose if inner.parent == node)
    return not misread and not any(text(part).startswith("*") for part in (node, *parts(node)))


def _body(function: Node) -> tuple[str, ...]:
    return shape(function)[shape(function).index(field(function, "name")) + 1 :]


def _code_lines(node: Node) -> set[int]:
    return {lines(leaf).start for leaf in leaves(node)}


def _merely_moved(change: Change, source: str, before: Node, moved: set[tuple[str, ...]]) -> set[int]:
    """The added lines that were only moved, laid out anew, or given a comment or a type."""
    root = module(source)
    touched = (f for f in functions(root) if not change.added.isdisjoint(lines(f)))
    same = {line for f in touched if _body(f) in moved for line in lines(f)}
    removed = Counter(key for key, _ in _statements(before, change.removed))
    kept, fresh = set[int](), set[int]()
    for key, rows in _statements(root, change.added):
        removed[key] -= 1
        (kept if removed[key] >= 0 else fresh).update(rows)
    return same | (kept - fresh)


def _statements(root: Node, changed: set[int]) -> Iterator[tuple[object, set[int]]]:
    """Each simple statement, and each head of a compound one, that has a changed line."""
    for node in walk(root, lambda node: not changed.isdisjoint(lines(node))):
        if node.type.endswith(("_statement", "_definition")) or node.type in _HOLDS_CODE[1:]:
            own = leaves(node, lambda inner, top=node: inner == top or inner.type not in _HOLDS_CODE)  # type: ignore[misc]
            rows = set(range(lines(own[0]).start, lines(own[-1]).stop)) if own else set()
            if node.type != "decorated_definition" and rows & changed:
                yield (*scope(node)[-1:], *map(text, own)), rows
