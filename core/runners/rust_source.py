"""Tells the tests in a Rust file from its source: test items, and the examples in its documentation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from rebut.core.syntax import parse

_TEST_MARK = re.compile(rb"#\[(cfg\((?!not\b)([^\]]*[(, ])?test\b|(\w+::)*(\w*test|test_case)\b)")
_EXAMPLE = re.compile(rb"^\s*//[/!]\s*```", re.MULTILINE)
_SWITCH = re.compile(
    r"^\s*((auto|doc)?tests?|harness) *= *false\b.*\n?|^\s*required-features *=.*\]\s*\n", re.M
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
    source = code.encode()
    edits = list(_edits(ours, theirs, tests.encode(), len(source)))
    for start, end, text in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        source = source[:start] + text + source[end:]
    return source.decode()


def find_doctest(text: str, name: str) -> range | None:
    """The lines of the documentation of the item that rustdoc calls `name`."""
    wanted = b"" if name.endswith(".rs") else name.rpartition("::")[2].encode()
    pending, found = [root] if (root := parse("any.rs", text)) else [], []
    while pending:
        for item in _items(pending.pop()):
            pending += filter(None, [item.body])
            found += [item] if _EXAMPLE.search(_text(item.docs)) else []
    named = [item for item in found if item.key[1] == wanted] or [item for item in found if not item.key[1]]
    return range(named[0].docs[0].start_point[0] + 1, named[0].docs[-1].start_point[0] + 2) if named else None


def _edits(ours: Node, theirs: Node, source: bytes, end: int) -> Iterator[tuple[int, int, bytes]]:
    others = list(_items(theirs))
    for item in _items(ours):
        twin = next((other for other in others if other.key == item.key), None)
        if twin:
            others.remove(twin)
        if twin and twin.is_test:
            yield item.start, item.node.end_byte, source[twin.start : twin.node.end_byte]
        elif item.is_test and not twin:
            yield item.start, item.node.end_byte, b""
        elif twin:
            if _EXAMPLE.search(_text(item.docs + twin.docs)) and _text(item.docs) != _text(twin.docs):
                yield from ((doc.start_byte, doc.end_byte, b"") for doc in item.docs)
                yield item.start, item.start, _text(twin.docs)
            if item.body and twin.body:
                yield from _edits(item.body, twin.body, source, item.body.end_byte - 1)
    if lost := [source[other.start : other.node.end_byte] for other in others if other.is_test]:
        yield end, end, b"\n" + b"\n".join(lost) + b"\n"


def _items(parent: Node) -> Iterator[_Item]:
    """The first stands for `parent` itself, whose documentation is written inside it."""
    inner = tuple(node for node in parent.named_children if (node.text or b"").startswith(b"//!"))
    if inner:
        yield _Item(("inner", b""), inner[-1], inner[0].start_byte, inner, False)
    before: list[Node] = []
    for node in parent.named_children:
        if node.type in ("attribute_item", "line_comment", "block_comment"):
            before += [] if node in inner else [node]
            continue
        parts = (node.child_by_field_name(field) for field in ("name", "trait", "argument"))
        name = _text(tuple(filter(None, parts)))
        name += _text(tuple(filter(None, [node.child_by_field_name("type")]))) * (node.type == "impl_item")
        docs = tuple(other for other in before if (other.text or b"").startswith(b"///"))
        marked = any(_TEST_MARK.match(other.text or b"") for other in before)
        yield _Item((node.type, name or _text((node,))), node, (before or [node])[0].start_byte, docs, marked)
        before = []


def _text(nodes: tuple[Node, ...]) -> bytes:
    return b"".join(node.text or b"" for node in nodes)
