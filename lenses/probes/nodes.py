"""Syntax trees, in any language that rebut can parse. Source can nest without limit, so nothing here recurses."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from tree_sitter import Node

from rebut.core.syntax import parse

root_of = lru_cache(maxsize=32)(parse)


def spelling(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node, name: str) -> str:
    return spelling(node.child_by_field_name(name))


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def lines_of(node: Node) -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def walk(root: Node, enter: Callable[[Node], object] = bool) -> Iterator[Node]:
    """In source order, without the nodes that `enter` refuses and all under them."""
    pending = [root]
    while pending:
        if enter(node := pending.pop()):
            yield node
            pending += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent
