"""Tells the tests in a Rust file from its source: test items, and the examples in its documentation."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from tree_sitter import Node

from rebut.core.runners.grafting import rewritten
from rebut.core.syntax import parse

_TEST_MARK = re.compile(rb"#\[(cfg\((?!not\b)([^\]]{0,500}[(, ])?test\b|(\w+::)*(\w*test|test_case)\b)")
_EXAMPLE = re.compile(rb"^[ \t]*//[/!][ \t]*```", re.MULTILINE)
_SWITCH = re.compile(
    r"^[ \t]*(((auto|doc)?tests?|harness) *= *false\b.*\n?|required-features *=.*\][ \t]*\n)", re.M
)


@dataclass(frozen=True)
class _Item:
    key: tuple[str, bytes]
    node: Node
    start: int
    """Where its comments and attributes begin."""
    docs: tuple[Node, ...]
    is_test: bool

    @property
    def body(self) -> Node | None:
        body = self.node.child_by_field_name("body")
        return body if body and body.type == "declaration_list" else None


def has_tests(source: bytes) -> bool:
    return bool(_TEST_MARK.search(source) or _EXAMPLE.search(source))


def splice(path: str, code: str, tests: str) -> str:
    """`code`, with the tests of `tests` in place of its own."""
    if path.endswith("Cargo.toml") and tests:
        return _SWITCH.sub(lambda switch: switch[0] if switch[0].strip() in tests else "", code)
    if not path.endswith(".rs") or not (ours := parse(path, code)) or not (theirs := parse(path, tests)):
        return code
    return rewritten(code, _edits(ours, theirs, tests.encode(), len(code.encode())))


def find_doctest(text: str, name: str) -> range | None:
    """The lines of the documentation of the item that rustdoc calls `name`."""
    wanted = b"" if name.endswith(".rs") else name.rpartition("::")[2].encode()
    pending, found = list(filter(None, [parse("any.rs", text)])), list[_Item]()
    while pending:
        for item in _items(pending.pop()):
            pending += filter(None, [item.body])
            found += [item] if _EXAMPLE.search(_text(item.docs)) else []
    named = [item for item in found if item.key[1] == wanted] or [item for item in found if not item.key[1]]
    return range(named[0].docs[0].start_point[0] + 1, named[0].docs[-1].start_point[0] + 2) if named else None


def _edits(ours: Node, theirs: Node, source: bytes, end: int) -> Iterator[tuple[int, int, str]]:
    """`source` is the text of `theirs`. The tests that `ours` lacks go at `end`, or at the end of their module."""

    def whole(item: _Item) -> str:
        return source[item.start : item.node.end_byte].decode()

    pending = [(ours, theirs, end)]
    while pending:
        ours, theirs, end = pending.pop()
        for item, twin in _paired(ours, theirs):
            if twin and twin.is_test:
                yield (
                    (item.start, item.node.end_byte, whole(twin))
                    if item
                    else (end, end, f"\n{whole(twin)}\n")
                )
            elif item and twin:
                yield from _doc_edits(item, twin)
                if item.body and twin.body:
                    pending.append((item.body, twin.body, item.body.children[-1].start_byte))
            elif item and item.is_test:
                yield item.start, item.node.end_byte, ""


def _paired(ours: Node, theirs: Node) -> Iterator[tuple[_Item | None, _Item | None]]:
    """The items of one key go together in their order."""
    others = defaultdict[tuple[str, bytes], deque[_Item]](deque)
    for other in _items(theirs):
        others[other.key].append(other)
    for item in _items(ours):
        yield item, others[item.key].popleft() if others[item.key] else None
    for other in sorted(chain(*others.values()), key=lambda other: other.start):
        yield None, other


def _doc_edits(item: _Item, twin: _Item) -> Iterator[tuple[int, int, str]]:
    if _EXAMPLE.search(_text(item.docs + twin.docs)) and _text(item.docs) != _text(twin.docs):
        yield item.start, item.start, _text(twin.docs).decode()
        yield from ((doc.start_byte, doc.end_byte, "") for doc in item.docs)


def _items(parent: Node) -> Iterator[_Item]:
    """The first stands for `parent` itself, whose documentation is written inside it."""
    if inner := tuple(node for node in parent.named_children if _is_comment(node, b"//!")):
        yield _Item(("inner", b""), inner[-1], inner[0].start_byte, inner, False)
    before: list[Node] = []
    for node in parent.named_children:
        if node.type not in ("attribute_item", "line_comment", "block_comment"):
            docs = tuple(other for other in before if _is_comment(other, b"///"))
            marked = any(_TEST_MARK.match(other.text or b"") for other in before)
            yield _Item((node.type, _name(node)), node, (before or [node])[0].start_byte, docs, marked)
            before = []
        elif not _is_comment(node, b"//!"):
            before.append(node)


def _is_comment(node: Node, opening: bytes) -> bool:
    return node.type == "line_comment" and (node.text or b"").startswith(opening)


def _name(item: Node) -> bytes:
    """An item without one goes by its whole text."""
    fields = ("trait", "type") if item.type == "impl_item" else ("name", "argument")
    return _text(filter(None, map(item.child_by_field_name, fields))) or _text([item])


def _text(nodes: Iterable[Node]) -> bytes:
    return b"".join(node.text or b"" for node in nodes)
