"""Python's syntax trees, as the `mutation` and `vacuity` probes read them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from tree_sitter import Node

from rebut.lenses.probes.nodes import ancestors, field, parts, root_of, spelling, walk

SCOPES = ("function_definition", "class_definition")
CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause", "case_clause")
NUMBERS = ("integer", "float")
LITERALS = (*NUMBERS, "string_content", "true", "false", "none")
_LAYOUT = ("comment", "line_continuation", "string_start", "string_end", "(", ")", ",", ":", ";", "->")
_UNSPOKEN = {*_LAYOUT, "type", "escape_sequence"}


def module(source: str) -> Node:
    root = root_of("module.py", source)
    assert root
    return root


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
    function = node.child_by_field_name("function") if node.type == "call" else None
    if function and function.type == "attribute":
        return field(function, "attribute")
    # After a `*`, the grammar takes the star for a part of what is called.
    name = re.search(r"\b\w+$", spelling(function)[-200:]) if function and function.type != "call" else None
    return name[0] if name else ""


def arguments(call: Node) -> list[Node]:
    return parts(call.child_by_field_name("arguments"))


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type in ("string", "concatenated_string")


def leaves(root: Node, enter: Callable[[Node], object] = bool) -> list[Node]:
    """Its tokens, without layout, comments, docstrings and annotations."""

    def counts(node: Node) -> object:
        return node.type not in _UNSPOKEN and not is_docstring(node) and enter(node)

    return [node for node in walk(root, counts) if not node.children or node.type == "string_content"]


def shape(root: Node) -> tuple[str, ...]:
    """The same for two pieces of code that differ only in how they are laid out and explained."""
    return tuple(map(spelling, leaves(root)))


@lru_cache(maxsize=8)
def assignments(block: Node) -> list[Node]:
    """Those that stand directly in it."""
    expressions = (part.children[0] for part in parts(block) if part.type == "expression_statement")
    return [node for node in expressions if node.type in ("assignment", "augmented_assignment")]
