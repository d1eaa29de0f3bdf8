"""Python's syntax trees, as the `mutation` and `vacuity` probes read them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from tree_sitter import Node

from rebut.core.syntax import parse

SCOPES = ("function_definition", "class_definition")
NUMBERS = ("integer", "float")
LITERALS = (*NUMBERS, "string_content", "true", "false", "none")
_LAYOUT = ("comment", "line_continuation", "string_start", "string_end", "(", ")", ",", ":", ";", "->")


@lru_cache(maxsize=64)
def module(source: str) -> Node:
    root = parse("module.py", source)
    assert root
    return root


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def lines(node: Node) -> range:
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


def scope(node: Node) -> list[str]:
    """The names of the classes and functions around `node`, the outermost first."""
    return [field(outer, "name") for outer in ancestors(node) if outer.type in SCOPES][::-1]


def functions(root: Node) -> Iterator[Node]:
    """Those that are not inside another function."""
    pending = [root]
    while pending:
        if (node := pending.pop()).type == "function_definition":
            yield node
        elif node.type != "expression_statement":
            pending += reversed(node.named_children)


def decorated(node: Node) -> Node:
    return node.parent if node.parent and node.parent.type == "decorated_definition" else node


def callee(node: Node) -> str:
    """The last name of what a call calls; empty for any other node."""
    name = re.search(r"\w+$", field(node, "function")) if node.type == "call" else None
    return name[0] if name else ""


def arguments(call: Node) -> list[Node]:
    return parts(call.child_by_field_name("arguments"))


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type in ("string", "concatenated_string")


def leaves(root: Node, enter: Callable[[Node], object] = bool) -> list[Node]:
    """Its tokens, without layout, comments, docstrings and annotations."""

    def counts(node: Node) -> object:
        return (
            node.type not in (*_LAYOUT, "type", "escape_sequence") and not is_docstring(node) and enter(node)
        )

    return [node for node in walk(root, counts) if not node.children or node.type == "string_content"]


def shape(root: Node) -> tuple[str, ...]:
    """The same for two pieces of code that differ only in how they are laid out and explained."""
    return tuple(map(text, leaves(root)))


def words(root: Node) -> set[str]:
    return set(re.findall(r"\w+", text(root)))
