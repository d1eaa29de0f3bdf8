"""Which lines must run for a reproduction to have exercised the lines that a finding cites."""

from tree_sitter import Node

from rebut.core.syntax import parse


def witness_lines(path: str, text: str, cited: range) -> set[int]:
    """For Python: lines of which at least one has to execute. Empty when none can, as after a syntax error.

    Importing a module runs its `def` lines, so for those the function's body stands in.
    """
    root = parse(path, text)
    if root is None or root.has_error:
        return set()
    source = text.encode().split(b"\n")
    in_functions: set[int] = set()
    at_import: set[int] = set()
    for line in cited:
        code = source[line - 1].lstrip()
        start = (line - 1, len(source[line - 1]) - len(code))
        if code and (node := root.descendant_for_point_range(start, start)):
            statement = _statement(node)
            lines = set(range(statement.start_point[0] + 1, statement.end_point[0] + 2))
            (in_functions if _in_function(statement) else at_import).update(lines)
    return in_functions or at_import


def _statement(node: Node) -> Node:
    """The statement around `node`. A comment, docstring or signature gives the body that it belongs to."""
    while node.parent and node.parent.type not in ("block", "module") and node.type != "function_definition":
        node = node.parent
    node = node.child_by_field_name("definition") or node
    if node.type == "function_definition":
        return node.child_by_field_name("body") or node
    is_docstring = node.type == "expression_statement" and node.children[0].type == "string"
    is_inert = is_docstring or node.type in ("comment", "global_statement", "nonlocal_statement")
    return node.parent if is_inert and node.parent else node


def _in_function(node: Node) -> bool:
    return node.parent is not None and (
        node.parent.type == "function_definition" or _in_function(node.parent)
    )
