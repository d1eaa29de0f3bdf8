"""Finds the checks in a test. Whatever might be one is taken for one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from rebut.core.bench.layout import is_test_module
from rebut.core.filekinds import is_test
from rebut.core.runners.listing import testlike_paths
from rebut.core.snapshot import Tree
from rebut.lenses.probes.nodes import ancestors, field, parts, spelling, walk
from rebut.lenses.probes.shapes import arguments, callee, decorated, module
from rebut.lenses.probes.texts import text_of, words

_CHECKING = re.compile(
    r"(^|_)(assert|check|verify|expect|validate|ensure|should|must|compare|approve)|raise|^(warns|deprecated_call)$"
    r"|^fail[A-Z]|match_lines|^(eq|ok)_$|^(testmod|testfile|run_state_machine_as_test)$"
)
_IMPLICIT = re.compile(
    r"benchmark|snapshot|regression|[aA]ssert|raises|xfail|expectedFailure|timeout|compar|filterwarnings|_check"
)
_STRICTER = re.compile(r"""(simplefilter|filterwarnings)\(\s*["']error|check=True|side_effect|\bno_?raise""")
_SUPPRESSES = re.compile(r"suppress\(.*(Exception|AssertionError)")
_BROAD = re.compile(r"^$|\b(Exception|BaseException|AssertionError)\b")
_BY_SURROUNDINGS = re.compile(
    r"sys\.(platform|version_info)|os\.(name|environ|getenv)|platform\.|\b[A-Z_]{3,}\b"
)
_HARMLESS = ("subTest", "addCleanup", "skipTest", "enterContext")
_STRAIGHT = (
    "block", "expression_statement", "with_statement", "with_clause", "with_item", "as_pattern", "assignment",
    "assert_statement",
)  # fmt: skip


@dataclass(frozen=True)
class Checks:
    """Those of the tests in one file, with the helpers and fixtures that they can reach."""

    tree: Tree
    path: str

    def of(self, test: Node) -> list[Node]:
        """Assertions, calls that check, and statements that fail on purpose."""
        body = test.child_by_field_name("body") or test
        local = {field(node, "name") for node in walk(body) if node.type == "function_definition"}
        return [node for node in walk(body) if callee(node) not in local and self._is_check(node)]

    def are_implicit(self, test: Node) -> bool:
        """Whether a decorator, a fixture, a tear-down or a stricter setting checks on the test's behalf."""
        holder = next((outer for outer in ancestors(test) if outer.type == "class_definition"), test)
        decorators = [spelling(node) for node in decorated(test).children if node.type == "decorator"]
        given = [decorator for decorator in decorators if "parametrize" not in decorator]
        names = words(" ".join([*given, field(test, "parameters")]))
        around = {name for name in words(spelling(holder)) if name.lower().startswith("teardown")}
        # A helper that is handed to other code can fail there.
        handed = {spelling(node) for node in walk(test) if node.type == "identifier" and not _is_called(node)}
        return bool(
            any(map(_IMPLICIT.search, names))
            or _STRICTER.search(spelling(test))
            or self._checking_helpers.intersection((names | around | handed) - {field(test, "name")})
        )

    def _is_check(self, node: Node) -> bool:
        return self._checks_by_itself(node) or callee(node) in self._checking_helpers

    def _checks_by_itself(self, node: Node) -> bool:
        if node.type == "assert_statement" or fails_on_purpose(node):
            return True
        if not (name := callee(node)):
            return False
        inherited = field(node, "function") == f"self.{name}" and name not in self._helpers
        return bool(_CHECKING.search(name)) or (inherited and name not in _HARMLESS)

    @cached_property
    def _checking_helpers(self) -> set[str]:
        """Those that hold a check, and those that call them, and so on."""
        callers, fresh = defaultdict[str, set[str]](set), set[str]()
        for name, helpers in self._helpers.items():
            for node in (node for helper in helpers for node in walk(helper)):
                callers[callee(node)].add(name)
                if name not in fresh and self._checks_by_itself(node):
                    fresh.add(name)
        found = set[str]()
        while fresh:
            found |= fresh
            fresh = {caller for name in fresh for caller in callers[name]} - found
        return found

    @cached_property
    def _helpers(self) -> dict[str, list[Node]]:
        rows = text_of(self.tree, self.path).split("\n")
        imported = words(" ".join(row for row in rows if re.search(r"\bimport\b", row)))
        found: dict[str, list[Node]] = {}
        for path in testlike_paths(self.tree):
            stem = path.rpartition("/")[2].removesuffix(".py")
            shared = stem in imported or (stem in ("conftest", "__init__") and not is_test_module(path))
            if path == self.path or (shared and path.endswith(".py") and is_test(path)):
                root = module(text_of(self.tree, path))
                for node in walk(root, lambda node: node.type != "expression_statement"):
                    if node.type == "function_definition":
                        found.setdefault(field(node, "name"), []).append(node)
        return found


def _is_called(name: Node) -> bool:
    owner = name.parent.parent if name.parent and name.parent.type == "attribute" else name.parent
    return bool(owner and owner.type in ("call", "function_definition"))


def fails_on_purpose(node: Node) -> bool:
    """Such a statement is not meant to be reached: the check is the branch that leads to it."""
    if node.type == "assert_statement":
        return spelling(parts(node)[0]) in ("False", "0")
    return node.type == "raise_statement" or callee(node) == "fail"


def is_swallowed(check: Node) -> bool:
    """Whether a handler around it would hide its failure."""
    for outer, inner in _nesting(check):
        if outer.type == "with_statement" and _SUPPRESSES.search(spelling(outer)):
            return True
        if outer.type == "try_statement" and inner == outer.child_by_field_name("body"):
            for handler in (clause for clause in outer.children if clause.type == "except_clause"):
                quiet = not re.search(r"\b(raise|assert\w*|fail|append)\b|=", spelling(handler.children[-1]))
                if quiet and _BROAD.search(field(handler, "value")):
                    return field(check, "function") != "pytest.fail"  # What it raises is no Exception.
    return False


def is_certain(check: Node, test: Node) -> bool:
    """Whether every passing run of `test` must have made it, as far as reading can tell."""
    for outer, inner in _nesting(check):
        if outer.type == "if_statement" and _BY_SURROUNDINGS.search(field(outer, "condition")):
            return True  # It is made on another machine.
        if outer == test:
            break
        opening = (
            spelling(parts(outer)[0]) if outer.type == "with_statement" and inner.type == "block" else ""
        )
        if outer.type not in _STRAIGHT or re.search(r"[rR]aises|suppress", opening):
            return False
    is_deferred = spelling(test).startswith("async") or any(node.type == "yield" for node in walk(test))
    may_leave = any(n.type == "return_statement" and n.start_byte < check.start_byte for n in walk(test))
    return not is_deferred and not may_leave


def _nesting(node: Node) -> Iterator[tuple[Node, Node]]:
    for outer in ancestors(node):
        yield outer, node
        node = outer


def condition(check: Node) -> list[Node]:
    """The expressions that a check is about."""
    return parts(check)[:1] if check.type == "assert_statement" else arguments(check)
