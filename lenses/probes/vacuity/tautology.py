"""Tells the checks that hold whatever the project's code does."""

import re
from collections import Counter

from tree_sitter import Node

from rebut.lenses.probes.nodes import field, parts, spelling, walk
from rebut.lenses.probes.shapes import LITERALS, arguments, callee, decorated, leaves, shape
from rebut.lenses.probes.texts import words
from rebut.lenses.probes.vacuity.checks import condition

_MOCKS = ("Mock", "MagicMock", "AsyncMock", "NonCallableMock", "NonCallableMagicMock")
_PURE = ("len", "str", "int", "bool", "sum", "min", "max", "abs", "list", "tuple", "sorted", "isinstance")
_ON_VALUES = re.compile(
    r"assert(True|False|(Not)?(Almost)?Equal|Is\w*|(Not)?In|(Greater|Less)(Equal)?|[A-Z]\w+Equal)"
)
_REFLEXIVE = re.compile(r"assert(\w*(?<!Not)(?<!NotAlmost)Equal|Is)")
# Comparing a thing with itself is the point of these.
_ABOUT_SAMENESS = re.compile(
    r"determin|stable|repeat|same|equal|(^|_)eq|hash|cach|reflex|idempot|consisten|twice|reproduc|compar|order|seed",
    re.IGNORECASE,
)
_DEEPEST, _MOST_ALIASES = 20, 5


class Tautologies:
    def __init__(self, test: Node, checks: list[Node]) -> None:
        self._test, self._checks = test, set(checks)
        self._uses = [leaf for leaf in leaves(test) if leaf.type == "identifier"]
        binders = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
        bindings = [node for node in walk(test) if node.type in binders]
        counts = Counter(
            name for node in bindings if not _sets_attribute(node) for name in words(field(node, "left"))
        )
        self._values = {
            field(node, "left"): value
            for node in bindings
            if node.type == "assignment" and counts[field(node, "left")] == 1
            if (value := node.child_by_field_name("right"))
        }
        self._patched = re.findall(r"""patch\(\s*["']([\w.]+)""", spelling(decorated(test)))

    def kind(self, check: Node) -> str:
        """`mock` or `tautology`; empty for a check that may tell something."""
        operands, name = condition(check), callee(check)
        if name.startswith("assert_") and self._is_own_mock(field(check, "function").partition(".")[0]):
            return "mock"
        if name and not _ON_VALUES.fullmatch(name):
            return ""
        if operands and all(map(self._is_given, operands)):
            return "mock" if any(self._mentions_mock(operand) for operand in operands) else "tautology"
        if _REFLEXIVE.fullmatch(name) and len(operands) > 1:
            return "tautology" if self._are_same(*operands[:2]) else ""
        return "tautology" if name in ("", "assertTrue") and operands and self._holds(operands[0]) else ""

    def _holds(self, node: Node, depth: int = 0) -> bool:
        if depth > _DEEPEST:
            return False
        inner, operator = parts(node), spelling(node.children[1]) if len(node.children) == 3 else ""
        match node.type:
            case "parenthesized_expression":
                return self._holds(inner[0], depth + 1)
            case "tuple" | "lambda" | "generator_expression":
                return bool(inner)
            case "boolean_operator" if operator == "or":
                return _are_opposite(*inner) or any(self._holds(part, depth + 1) for part in inner)
            case "boolean_operator":
                return all(self._holds(part, depth + 1) for part in inner)
            case "comparison_operator" if operator in ("==", "<=", ">=", "is"):
                never_negative = (
                    callee(inner[0]) in ("len", "abs") and operator == ">=" and spelling(inner[1]) == "0"
                )
                return never_negative or self._are_same(*inner)
            case "call":
                return callee(node) == "isinstance" and list(map(spelling, arguments(node)[1:])) == ["object"]
        return node.type == "true" or (
            node.type in ("integer", "string") and bool(spelling(node).strip("0'\""))
        )

    def _are_same(self, one: Node, other: Node) -> bool:
        if _ABOUT_SAMENESS.search(field(self._test, "name")):
            return False
        one, other = self._without_aliases(one), self._without_aliases(other)
        return shape(one) == shape(other) and not any(callee(node)[:1].isupper() for node in walk(one))

    def _without_aliases(self, node: Node) -> Node:
        for _ in range(_MOST_ALIASES):
            value = self._values.get(spelling(node))
            node = value if value and value.type == "identifier" else node
        return node

    def _is_given(self, node: Node) -> bool:
        """Whether the test itself fixes the value: it is made of literals, and of mocks that nothing else sees."""
        level = {node}
        for _ in range(_DEEPEST + 1):
            sources = list(map(self._made_from, level))
            if None in sources:
                return False
            if not (level := {part for source in sources for part in source or ()}):
                return True
        return False

    def _made_from(self, node: Node) -> list[Node] | None:
        """The parts that decide its value. None when something outside the test has a say."""
        if node.type == "identifier":
            name, value = spelling(node), self._values.get(spelling(node))
            if self._is_own_mock(name):
                return []
            can_change = value and value.type in ("list", "dictionary", "set") and self._leaves_checks(name)
            return [value] if value and not can_change else None
        if node.type in LITERALS or (node.type == "call" and self._is_patched(node)):
            return []
        if node.type == "call" and field(node, "function") in _PURE:
            return arguments(node)
        if node.type == "attribute":
            return parts(node)[:1]
        return parts(node)[1:] if node.type == "keyword_argument" else parts(node)

    def _is_patched(self, call: Node) -> bool:
        function = field(call, "function")
        return "." in function and any(f".{target}".endswith(f".{function}") for target in self._patched)

    def _is_own_mock(self, name: str) -> bool:
        value = self._values.get(name)
        if (
            value is None
            or callee(value) not in _MOCKS
            or re.search(r"wraps|side_effect", spelling(self._test))
        ):
            return False
        return not any(self._is_handed_on(use) for use in self._uses if spelling(use) == name)

    def _is_handed_on(self, use: Node) -> bool:
        node = use
        while node.parent and node.parent.type in ("attribute", "call") and node.parent.children[0] == node:
            node = node.parent
        owner = node.parent
        if owner is None or owner.type == "expression_statement" or self._is_only_checked(node):
            return False
        is_target = owner.type == "assignment" and owner.children[0] == node
        keeps_result = owner.type == "assignment" and node.type == "call" and not _sets_attribute(owner)
        return not is_target and not (keeps_result and not self._leaves_checks(field(owner, "left")))

    def _leaves_checks(self, name: str) -> bool:
        return sum(spelling(use) == name and not self._is_only_checked(use) for use in self._uses) > 1

    def _is_only_checked(self, node: Node) -> bool:
        """Whether it stands in a check, and is given to no other call there."""
        outer = node.parent
        while outer and outer not in self._checks:
            if outer.type == "call" and field(outer, "function") not in _PURE:
                return False
            outer = outer.parent
        return bool(outer)

    def _mentions_mock(self, node: Node) -> bool:
        def is_mock(inner: Node) -> bool:
            return self._is_own_mock(spelling(inner)) or (inner.type == "call" and self._is_patched(inner))

        values = [self._values.get(spelling(inner), inner) for inner in walk(node)]
        return any(is_mock(inner) for value in [node, *values] for inner in walk(value))


def _are_opposite(one: Node, other: Node) -> bool:
    short, long = sorted([shape(one), shape(other)], key=len)
    return len(long) == len(short) + 1 and tuple(word for word in long if word != "not") == short


def _sets_attribute(binding: Node) -> bool:
    return "." in field(binding, "left") or "[" in field(binding, "left")
