"""The small faults that one piece of syntax can be given."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from rebut.lenses.probes.nodes import ancestors, field, parts, spelling
from rebut.lenses.probes.shapes import NUMBERS, arguments, callee, shape

_SWAPS = {
    "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "in": "not in", "not in": "in",
    "is": "is not", "is not": "is", "and": "or", "or": "and", "+": "-", "-": "+", "*": "/", "/": "*", "//": "/",
    "%": "//", "**": "*", "<<": ">>", ">>": "<<", "&": "|", "|": "&",
    "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "//=": "*=", "|=": "&=", "&=": "|=",
}  # fmt: skip
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list", "reversed": "iter"}
_CLEANERS = ("lower", "upper", "casefold", "strip", "lstrip", "rstrip", "copy")
_OPERATIONS = ("comparison_operator", "boolean_operator", "binary_operator")
_PLAIN = (*NUMBERS, "true", "false", "none", "ellipsis")
_DECIMAL = re.compile(r"(0|[1-9](_?\d){0,99})(\.\d*)?")
_LOOPS = ("for_statement", "while_statement")
# Where a further split, or another spelling of the type, comes to the same.
_INDIFFERENT = ("split", "rsplit", "cast", "namedtuple", "NamedTuple", "TypedDict")


class Fault(NamedTuple):
    node: Node
    replacement: str
    spot: Node
    """The part whose line must have changed."""


def faults(node: Node) -> Iterator[Fault]:
    yield from _of_value(node)
    yield from _of_statement(node)


def _of_value(node: Node) -> Iterator[Fault]:
    kind, source = node.type, spelling(node)
    if kind in _OPERATIONS:
        for operator in (child for child in node.children if child.type in _SWAPS):
            if not _is_equivalent(node, operator.type):
                swapped = _replaced(node, operator, _SWAPS[operator.type])
                nested = node.parent and node.parent.type in _OPERATIONS and kind != "comparison_operator"
                yield Fault(node, f"({swapped})" if nested else swapped, operator)
    elif kind == "not_operator" or (kind == "unary_operator" and source[0] == "-" and source != "-0"):
        yield Fault(node, field(node, "argument"), node.children[0])
    elif kind in ("true", "false") and not _is_indifferent(node):
        yield Fault(node, str(kind == "false"), node)
    elif kind in NUMBERS and _DECIMAL.fullmatch(source) and not _is_indifferent(node):
        yield Fault(node, str((float(source) if "." in source else int(source)) + 1), node)
    elif kind == "string" and _is_data(node) and not _is_indifferent(node):
        yield Fault(node, _replaced(node, node.children[0], f"{spelling(node.children[0])}XX"), node)
    elif kind == "call" and (function := node.child_by_field_name("function")):
        if spelling(function) in _OPPOSITES and not any(
            a.type == "keyword_argument" for a in arguments(node)
        ):
            yield Fault(node, _replaced(node, function, _OPPOSITES[spelling(function)]), function)
        elif function.type == "attribute" and callee(node) in _CLEANERS and not arguments(node):
            yield Fault(node, field(function, "object"), function.children[-1])


def _of_statement(node: Node) -> Iterator[Fault]:
    first = next(iter(parts(node)), None)
    match node.type:
        case "if_statement" | "elif_clause" | "while_statement" | "if_clause" | "conditional_expression":
            condition = parts(node)[node.type == "conditional_expression"]
            if condition.type in ("identifier", "attribute", "call", "subscript"):
                yield Fault(condition, f"not {spelling(condition)}", condition)
        case "return_statement" if first and first.type != "none":
            if first.type not in _PLAIN:
                yield Fault(first, "None", first)
        case "return_statement" if not _is_last(node):
            yield Fault(node, "pass", node)
        case "assignment" if (value := node.child_by_field_name("right")) and _is_in_function(node):
            if value.type not in (*_PLAIN, "assignment", "string") and field(node, "left") != "_":
                yield Fault(value, "None", value)
        case "raise_statement" | "break_statement":
            yield Fault(node, "pass", node)
        case "continue_statement":
            yield Fault(node, "break", node)
        case "expression_statement" if first and first.type == "augmented_assignment":
            operator = first.children[1]
            if operator.type in _SWAPS:
                yield Fault(node, _replaced(node, operator, _SWAPS[operator.type]), operator)
        case "expression_statement" if first and first.type in ("call", "await", "yield"):
            if spelling(first) != "super().__init__()":
                yield Fault(node, "pass", node)


def _replaced(node: Node, part: Node, replacement: str) -> str:
    source, start = node.text or b"", node.start_byte
    return source[: part.start_byte - start].decode() + replacement + source[part.end_byte - start :].decode()


def _is_equivalent(node: Node, operator: str) -> bool:
    left, right = parts(node)[0], parts(node)[-1]
    if node.type == "binary_operator":
        neutral = {"+": "0", "-": "0", "*": "1", "/": "1", "//": "1", "**": "1"}.get(operator)
        return spelling(right) == neutral or (operator == "%" and left.type.endswith("string"))
    return operator in ("<", "<=", ">", ">=") and _is_clamp(node, {shape(left), shape(right)})


def _is_clamp(comparison: Node, sides: set[tuple[str, ...]]) -> bool:
    """Where the branch only takes one side for the other, or negates zero, a tie goes the same either way."""
    owner = comparison.parent
    if owner and owner.type == "conditional_expression":
        taken = {shape(parts(owner)[0]), shape(parts(owner)[2])}
    elif owner and len(body := parts(owner.child_by_field_name("consequence"))) == 1:
        statement = parts(body[0])[0] if body[0].type == "expression_statement" else body[0]
        if statement.type not in ("assignment", "return_statement") or not parts(statement):
            return False
        taken = set(map(shape, parts(statement)))
        if statement.type == "return_statement":
            following = owner.next_named_sibling
            taken |= set(map(shape, parts(following) if following else []))
    else:
        return False
    return taken == sides or any(sides == {side, ("0",)} and taken == {side, ("-", *side)} for side in sides)


def _is_data(string: Node) -> bool:
    """Not a message, which has words with spaces between them, and not the name of an encoding."""
    content = "".join(spelling(child) for child in string.children if child.type == "string_content")
    return not re.search(r"[a-z:,.] +[A-Za-z]|[a-z]{3}:? $|^utf-?8$|\n", content)


def _is_indifferent(literal: Node) -> bool:
    listing = literal.parent
    call = listing.parent if listing and listing.type == "argument_list" else None
    splits_on_it = call and callee(call).endswith("split") and literal.type == "string"
    return bool(call and callee(call) in _INDIFFERENT and not splits_on_it)


def _is_in_function(node: Node) -> bool:
    return any(outer.type == "function_definition" for outer in ancestors(node))


def _is_last(node: Node) -> bool:
    """Whether the function would end here anyway."""
    for inner in (node, *ancestors(node)):
        if inner.type == "function_definition":
            return True
        in_block = inner.parent and inner.parent.type == "block"
        if inner.type in _LOOPS or (in_block and parts(inner.parent)[-1] != inner):
            return False
    return False
