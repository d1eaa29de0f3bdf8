"""The mutants of a change."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain

from tree_sitter import Node

from rebut.core.snapshot import Change, Snapshot
from rebut.lenses.probes.mutation.faults import Fault, faults
from rebut.lenses.probes.mutation.moves import new_lines, removed_functions
from rebut.lenses.probes.mutation.noise import is_noise, is_source
from rebut.lenses.probes.mutation.reproduction import Edit
from rebut.lenses.probes.nodes import field, lines_of, parts, spelling
from rebut.lenses.probes.shapes import SCOPES, module, scope

_DEEPEST = 60
"""Python's parser refuses 200 open brackets, and each level takes one."""
_HOLDS_SCOPES = ("block", "_statement", "_clause", "_definition")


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


def changed_mutants(snapshot: Snapshot) -> Iterator[Mutant]:
    """The first of each function, then the second of each, and so on. Each is made only when it is asked for."""
    sources = [change for change in snapshot.changes if is_source(change)]
    removed = removed_functions(snapshot, sources)
    scopes: Iterable[Iterator[Mutant]] = chain.from_iterable(
        mutants_by_scope(change, snapshot.head.text(change.path), new_lines(snapshot, change, removed))
        for change in sources
        if change.added
    )
    while scopes:
        unspent = []
        for mutants in scopes:
            if mutant := next(mutants, None):
                unspent.append(mutants)
                yield mutant
        scopes = unspent


def mutants_by_scope(change: Change, source: str, changed: Set[int]) -> Iterator[Iterator[Mutant]]:
    """Those in the `changed` lines, for the module and then for each class and function."""
    root, rows = module(source), source.encode().split(b"\n")

    def counts(node: Node) -> bool:
        return not changed.isdisjoint(lines_of(node)) and not is_noise(node, change.added)

    def within(top: Node) -> Iterator[Mutant]:
        name, seen = ".".join([*scope(top), field(top, "name")]), set()
        for node in _candidates(top, lambda inner: inner.type not in SCOPES and counts(inner)):
            for fault in faults(node) if not node.has_error else ():
                line, target = lines_of(fault.spot).start, fault.node
                place = target.start_byte, target.end_byte, fault.replacement
                if line in changed and place not in seen and _can_switch(fault, rows):
                    seen.add(place)
                    is_statement = target.type.endswith("_statement")
                    yield Mutant(change.path, *place, line, name, spelling(target), is_statement)

    holders = _candidates(root, lambda inner: inner.type.endswith(_HOLDS_SCOPES) and counts(inner))
    return (within(node) for node in holders if node == root or node.type in SCOPES)


def _candidates(top: Node, enter: Callable[[Node], bool]) -> Iterator[Node]:
    pending = [(top, 0)]
    while pending:
        node, depth = pending.pop()
        yield node
        if depth < _DEEPEST and node.type not in ("raise_statement", "string", "ERROR"):
            pending += [(child, depth + 1) for child in reversed(node.named_children) if enter(child)]


def _can_switch(fault: Fault, rows: Sequence[bytes]) -> bool:
    node = fault.node
    if node.type.endswith("_statement"):
        (top, left), (bottom, right) = node.start_point, node.end_point
        return not rows[top][:left].strip() and rows[bottom][right:].strip()[:1] in (b"", b"#")
    # The grammar binds `*`, `:=` and `as` otherwise than Python does, so brackets there could change the code.
    loosely_bound = (child.type in ("named_expression", "as_pattern") for child in node.children)
    return not any(loosely_bound) and not any(spelling(part).startswith("*") for part in (node, *parts(node)))
