"""Reads a test as statements, in any language that rebut can parse. Layout and comments do not count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import dedent

from tree_sitter import Node

from rebut.core.runners.sites import sites
from rebut.lenses.probes.nodes import lines_of, root_of, spelling
from rebut.lenses.probes.texts import excerpt

_BLOCKS = ("block", "statement_block", "statement_list")
_FUNCTION = re.compile(r"func|method")
_LITERAL = re.compile(
    r"(template_|interpreted_|raw_)?string(_literal)?|(int|integer|float|char|rune)(_literal)?|number"
)
_CHECK = re.compile(r"assert|expect(?!ed)|should|require\b|raises|warns|throws|rejects|verify", re.IGNORECASE)
_FAILS = re.compile(
    r"^(raise|throw|panic|unreachable|assert (False|0))\b|^\w+ \. (fail|Fail\w*|Fatalf?|Errorf?)\b"
)
_ALWAYS_TRUE = re.compile(r"(assert|self|assertTrue|assertEqual|expect|toBe|ok|True|true|1|==|[.!]| )+")
_OUTPUT = frozenset(("print", "console.log", "println", "t.Log", "t.Logf"))


def is_literal(node: Node) -> bool:
    return node.is_named and bool(_LITERAL.fullmatch(node.type))


def is_leaf(node: Node) -> bool:
    return not node.child_count or is_literal(node)


def code_in(node: Node, *, blocks: bool = True) -> Iterator[Node]:
    """`node` and all in it, in order, without comments or the insides of literals."""
    pending = [node]
    while pending:
        current = pending.pop()
        if "comment" not in current.type and (blocks or current.type not in _BLOCKS):
            yield current
            if not is_literal(current):
                pending += reversed(current.children)


def token(node: Node) -> str:
    """A string is its content between `"` marks, however it was quoted."""
    text = spelling(node)
    quoted = is_literal(node) and re.fullmatch(r"""\w*('''|\"\"\"|['"`])(.*)\1""", text, re.DOTALL)
    return '"' + re.sub(r"""\\(['"])""", r"\1", quoted[2]) + '"' if quoted else text


def tokens(node: Node, *, blocks: bool = True) -> tuple[str, ...]:
    leaves = map(token, filter(is_leaf, code_in(node, blocks=blocks)))
    return tuple(leaf for leaf in leaves if leaf.strip() and leaf not in tuple("(),;"))


def literals(node: Node, *, blocks: bool = True) -> set[str]:
    return {token(inner) for inner in code_in(node, blocks=blocks) if is_literal(inner)}


def identifiers(path: str, text: str) -> set[str]:
    root = root_of(path, text)
    return {spelling(node) for node in code_in(root) if node.type.endswith("identifier")} if root else set()


@dataclass(frozen=True)
class Statement:
    """Two are equal when they read the same, the blocks in them aside."""

    words: tuple[str, ...]
    node: Node = field(compare=False)
    around: "Statement | None" = field(compare=False)

    @cached_property
    def calls(self) -> dict[tuple[str, ...], str]:
        """Each call's tokens, and what it calls."""
        nodes = (node for node in code_in(self.node, blocks=False) if re.match("call|macro_inv", node.type))
        return {tokens(node): spelling(node.children[0]) for node in nodes}

    @cached_property
    def literals(self) -> set[str]:
        return literals(self.node, blocks=False)

    @property
    def is_compound(self) -> bool:
        return any(node.type in _BLOCKS for node in code_in(self.node))

    @property
    def only_fails(self) -> bool:
        """It fails when it is reached, so the check lies in the way to it."""
        return bool(_FAILS.search(" ".join(self.words)))

    @property
    def is_check(self) -> bool:
        names = (re.sub(r"\(.*", "", name, flags=re.DOTALL) for name in self.calls.values())
        return self.words[0] == "assert" or self.only_fails or any(map(_CHECK.search, names))

    @property
    def is_always_true(self) -> bool:
        """`assert True`, or a whole condition that ends in `or True`."""
        if _ALWAYS_TRUE.fullmatch(" ".join(self.words)):
            return True
        asserted = self.node.named_children[:1] if self.words[0] == "assert" else []
        while asserted and asserted[0].type == "parenthesized_expression":
            asserted = asserted[0].named_children
        if self.words[:3] == ("self", ".", "assertTrue"):
            asserted = next(n for n in code_in(self.node) if n.type == "argument_list").named_children
        parts = [spelling(part) for part in asserted[0].children] if asserted else []
        return parts[1:2] == ["or"] and "True" in parts

    def ancestors(self) -> Iterator["Statement"]:
        outer = self.around
        while outer:
            yield outer
            outer = outer.around


@dataclass(frozen=True)
class Passage:
    """A test, or a helper of tests."""

    path: str
    text: str
    lines: range

    @cached_property
    def name(self) -> str:
        own = (site for site in sites(self.path, self.text) if site.start == self.lines.start)
        return next((site.qualified for site in own), "")

    @cached_property
    def source(self) -> str:
        return dedent("\n".join(excerpt(self.text, self.lines)))

    @cached_property
    def nodes(self) -> list[Node]:
        """The outermost that lie wholly in its lines."""
        root, found = root_of(self.path, self.text), []
        pending = list(reversed(root.children)) if root else []
        while pending:
            node = pending.pop()
            span = lines_of(node)
            if span.start in self.lines and span.stop <= self.lines.stop:
                found.append(node)
            elif span.start < self.lines.stop and span.stop > self.lines.start:
                pending += reversed(node.children)
        return found

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(word for node in self.nodes for word in tokens(node))

    @cached_property
    def literals(self) -> set[str]:
        return {value for node in self.nodes for value in literals(node)}

    @cached_property
    def statements(self) -> list[Statement]:
        """Those in its body, in order."""
        found: list[Statement] = []
        pending: list[tuple[Node, bool, Statement | None]] = [(n, False, None) for n in reversed(self.nodes)]
        while pending:
            node, in_body, around = pending.pop()
            if in_body and node.is_named and node.parent and node.parent.type in _BLOCKS:
                words = tokens(node, blocks=False)
                if words and not (len(words) == 1 and words[0].startswith('"')):
                    found.append(around := Statement(words, node, around))
            in_body = in_body or bool(_FUNCTION.search(node.type))
            pending += [(child, in_body, around) for child in reversed(node.named_children)]
        return found

    @cached_property
    def subjects(self) -> set[str]:
        """What it calls, its checks aside."""
        called = (name for statement in self.statements for name in statement.calls.values())
        return {name for name in called if not _CHECK.search(name)} - _OUTPUT

    def statement_at(self, lines: Sequence[int]) -> Statement | None:
        """The innermost that holds the last of `lines` to lie in any."""
        holding = (
            s for line in reversed(lines) for s in reversed(self.statements) if line in lines_of(s.node)
        )
        return next(holding, None)

    def checks_beyond(self, old: "Passage") -> list[Statement]:
        """Its new statements that may check something. A call that `old` never made could be a helper's."""
        known = _OUTPUT.union(*(statement.calls.values() for statement in old.statements))

        def may_check(statement: Statement) -> bool:
            handling = statement.node.parent and statement.node.parent.parent
            if statement.is_compound or (handling and handling.type in ("except_clause", "catch_clause")):
                return statement.is_check
            return statement.is_check or not known.issuperset(statement.calls.values())

        return [s for s in self.statements if s not in old.statements and may_check(s)]


def frames(path: str, output: str) -> list[int]:
    """The lines of `path` in a traceback."""
    name = re.escape(path.rpartition("/")[2])
    return [int(line) for line in re.findall(rf'(?<![\w.-]){name}(?::|", line )(\d{{1,9}})', output)]
