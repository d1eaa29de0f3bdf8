"""Shell text as a list of steps, parsed by tree-sitter."""

import re
import time
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder

from tree_sitter import Language, Node, Parser

MAX_DEPTH = 24
_MAX_BYTES = 131_072
_MAX_NODES = 4000
_MAX_PIPES = 1000  # the end of a longer, broken pipeline takes seconds to parse and cannot be interrupted
_MAX_SECONDS = 0.2

_OPERATORS = {";": ";", "&": "&", "&&": "&&", "||": "||", "|": "|", "|&": "|"}
# The grammar binds redirects and here-documents too loosely, so these are flattened and the operators kept.
_FLATTENED = {"list", "pipeline", "redirected_statement", "heredoc_redirect", "do_group", "ERROR"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_SIMPLE = {"command", "declaration_command", "unset_command", "test_command", "variable_assignments"}
_COMPOUND = {
    "compound_statement": "group",
    "subshell": "subshell",
    "negated_command": "not",
    "if_statement": "if",
    "case_statement": "case",
    "for_statement": "loop",
    "c_style_for_statement": "loop",
    "while_statement": "loop",
    "function_definition": "function",
}


def _grammar() -> Language:
    """Loads the compiled grammar alone: its package imports `importlib.resources`, which costs a Python start."""
    package = PathFinder.find_spec("tree_sitter_bash")
    spec = package and PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    if not (spec and spec.loader and (binding := spec.loader.create_module(spec))):
        raise ImportError("tree-sitter-bash is missing; reinstall rebut")
    spec.loader.exec_module(binding)
    return Language(binding.language())


_BASH = _grammar()


class Step:
    """A simple command, or a compound one whose `blocks` hold its parts."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.argv: list[str] = []
        self.assignments: list[str] = []
        self.outputs: list[str] = []
        self.stdin = ""
        self.blocks: list[list[Step]] = []  # of an `if`: condition, branch, condition, branch, ..., else
        self.substitutions: list[list[Step]] = []
        self.then = ";"  # the operator that follows


class Reader:
    """Parses a command and the scripts nested in it, within one allowance of size and time."""

    def __init__(self) -> None:
        self.complete = True
        self._nodes_left = _MAX_NODES
        self._deadline = time.process_time() + _MAX_SECONDS

    def parse(self, script: str, depth: int = 0) -> list[Step]:
        source = (
            script.replace("\r\n", "\n").replace("\0", "").removeprefix("\ufeff").encode(errors="replace")
        )
        kept = b"|".join(source[:_MAX_BYTES].split(b"|")[:_MAX_PIPES])
        try:
            root = self._tree(kept + b"\n")
            self.complete &= len(kept) == len(source) and not root.has_error
            # After the start of a here-document the grammar takes no `;`.
            if root.has_error and b"<<" in kept:
                root = self._tree(re.sub(rb"(<<-? ?['\"]?\w+['\"]?) ?;", rb"\1 &&", kept) + b"\n")
        except ValueError:  # out of time
            self.complete = False
            return []
        return self._steps([root] if root.is_error else root.children, depth)

    def _tree(self, source: bytes) -> Node:
        # Recovery from errors can take quadratic time, and only a parse that reads by callback can be stopped.
        return (
            Parser(_BASH)
            .parse(
                lambda offset, _: source[offset : offset + 1024],
                progress_callback=lambda *_: time.process_time() > self._deadline,
            )
            .root_node
        )

    def _allowed(self, nodes: Iterable[Node]) -> Iterator[Node]:
        for node in nodes:
            self._nodes_left -= 1
            if self._nodes_left < 0:
                self.complete = False
                return
            yield node

    def _steps(self, nodes: list[Node], depth: int) -> list[Step]:
        steps: list[Step] = []
        if depth > MAX_DEPTH:
            self.complete = False
            return steps
        readers: list[Step] = []  # steps that wait for the body of their here-document
        for node in self._allowed(_flatten(nodes)):
            kind = node.type
            if kind in _OPERATORS and steps:
                steps[-1].then = _OPERATORS[kind]
            elif kind in _SIMPLE or kind == "variable_assignment":
                steps.append(self._simple(node, depth))
            elif kind in _COMPOUND:
                steps.append(self._compound(node, depth))
            elif kind == "heredoc_start":
                readers += steps[-1:]
            elif kind == "heredoc_body" and readers:
                readers[-1].stdin = _text(node)
                self._substitute(readers.pop(), node, depth)
            elif node.is_named and kind not in ("comment", "heredoc_end", "file_descriptor"):
                if not steps:
                    steps.append(Step("simple"))
                self._add(steps[-1], node, depth)
        return steps

    def _simple(self, node: Node, depth: int) -> Step:
        step = Step("simple")
        if node.type == "test_command":
            step.argv = _text(node).replace('"', "").split()
            self._substitute(step, node, depth)
        else:
            for child in self._allowed([node] if node.type == "variable_assignment" else node.children):
                self._add(step, child, depth)
        return step

    def _add(self, step: Step, node: Node, depth: int) -> None:
        self._substitute(step, node, depth)
        if node.type == "file_redirect":
            operator = next((child.type for child in node.children if not child.is_named), "")
            targets = node.children_by_field_name("destination")
            words = [_word(target) for target in targets]
            if words and ">" in operator and targets[0].type not in _SUBSTITUTIONS:
                copies_descriptor = operator == ">&" and (words[0].isdigit() or words[0] == "-")
                step.outputs += [] if copies_descriptor else words[:1]
            step.argv += words[1:]  # in `echo a > f b` the grammar takes `b` for a destination
        elif node.type == "herestring_redirect":
            step.stdin = _word(node.children[-1])
        elif node.type == "variable_assignment":
            step.assignments.append(_text(node).replace('"', ""))
        elif node.type == "subshell":  # `time (pytest)`
            step.argv, step.substitutions = [], [self._steps([node], depth + 1)]
        elif node.type != "comment":
            step.argv += _expanded(_word(node)) if node.type == "concatenation" else [_word(node)]

    def _substitute(self, step: Step, node: Node, depth: int) -> None:
        pending = [node] if any(mark in _text(node) for mark in "(`") else []
        while pending:
            node = pending.pop()
            if node.type in _SUBSTITUTIONS:
                step.substitutions.append(self._steps(node.children, depth + 1))
            else:
                pending += reversed(node.named_children)

    def _compound(self, node: Node, depth: int) -> Step:
        step = Step(_COMPOUND[node.type])
        parts: list[list[Node]] = [[]]
        for child in node.children:
            clause = child.type in ("elif_clause", "else_clause", "case_item")
            for part in child.children if clause else [child]:
                if part.type in ("then", "elif", "else") or (part.type == ")" and step.kind == "case"):
                    parts.append([])
                elif _is_statement(part):
                    parts[-1].append(part)
                elif part.is_named:
                    self._add(step, part, depth + 1)
        step.blocks = [self._steps(part, depth + 1) for part in parts]
        return step


def _is_statement(node: Node) -> bool:
    kinds = (_OPERATORS, _FLATTENED, _SIMPLE, _COMPOUND, ("variable_assignment",))
    return any(node.type in kind for kind in kinds)


def _flatten(nodes: list[Node]) -> Iterator[Node]:
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        if node.type in _FLATTENED:
            pending += reversed(node.children)
        else:
            yield node


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: Node) -> str:
    """A word without its quotes. Variables and globs stay as they are spelled."""
    text = _text(node)
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_word, node.children))
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n")
    if "\\" in text:
        # Bash would drop a backslash before a letter too, but there it is nearly always a Windows path.
        text = re.sub(r'\\([$`"\\])' if node.type == "string" else r"\\([^\w.])", r"\1", text)
    return text[1:-1] if node.type == "string" else text


def _expanded(word: str) -> list[str]:
    """`a.{c,h}` is two words."""
    match = re.fullmatch(r"([^{]*)(?<!\$)\{([^{},]*,[^{}]*)\}([^{]*)", word) if "{" in word else None
    return [match[1] + part + match[3] for part in match[2].split(",")[:50]] if match else [word]
