"""What a change brings that is really new: tests that were not just moved, and behaviour."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from rebut.core.bench.layout import is_test_module
from rebut.core.snapshot import Change, Snapshot
from rebut.lenses.probes.mutation.noise import is_noise, is_source
from rebut.lenses.probes.mutation.shapes import (
    LITERALS,
    SCOPES,
    ancestors,
    decorated,
    field,
    functions,
    leaves,
    module,
    parts,
    scope,
    text,
    walk,
    words,
)  # fmt: skip
from rebut.lenses.probes.related import text_of

_MEANT_TO_CHANGE = re.compile(r"\b(fix(e[sd])?|bug(fix)?|feat|correct)\b", re.IGNORECASE)
_MEANT_TO_KEEP = re.compile(
    r"\b(refactor|restructur|simplif|clean ?up|tid(y|ie)|renam|extract"
    r"|perf\b|performance|efficien|speed|faster|optimi[sz])",
    re.IGNORECASE,
)
_FOR_ELSEWHERE = re.compile(r"\b(py(thon ?)?[23]\.?\d|windows|macos|pypy|compatib)", re.IGNORECASE)
_SAME = {"is": "==", "elif": "if", "+=": "+", "-=": "-", "*=": "*"}
_BUILT_IN = ("min", "max", "any", "all", "sum", "len", "int", "float", "round", "abs", "floor", "ceil")
_METHODS = frozenset(dir(str))
_DECISIONS = ("if", "and", "or", "except", "raise")
# What comes and goes when code is only arranged anew.
_SCAFFOLDING = {
    "def",
    "class",
    "return",
    "=",
    ".",
    "else",
    "pass",
    "continue",
    "not",
    "None",
    "[",
    "]",
    "{",
    "}",
}


@dataclass(frozen=True)
class NewTest:
    path: str
    node: Node
    id: str
    is_whole: bool
    """All of it is new, and not only some assertions or parameter rows."""

    @cached_property
    def is_inherited(self) -> bool:
        """Whether other classes of its file may run it under their own names."""
        owner = "".join(scope(self.node)[-1:])
        classes = (
            node for node in walk([*ancestors(self.node)][-1], _holds_classes) if node.type == SCOPES[1]
        )
        return bool(owner) and any(
            re.search(rf"\b{owner}\b", field(node, "superclasses")) for node in classes
        )


def _holds_classes(node: Node) -> bool:
    return node.type in ("module", "decorated_definition", "class_definition")


def new_tests(snapshot: Snapshot) -> list[NewTest]:
    changes = [c for c in snapshot.changes if is_test_module(c.path) and not c.left_out]
    then = {
        (c.path, name): node for c in changes for name, node in _tests(text_of(snapshot.base, c.old_path))
    }
    now = {(c.path, name): node for c in changes for name, node in _tests(text_of(snapshot.head, c.path))}
    gone = [node for key, node in then.items() if key not in now]
    outlines, names = Counter(map(_outline, gone)), {field(node, "name"): node for node in gone}
    found = []
    for (path, name), node in now.items():
        if (before := then.get((path, name))) is None and outlines[_outline(node)]:
            outlines[_outline(node)] -= 1
            continue
        before = before or names.get(field(node, "name"))
        if before is None or _weight(node) > _weight(before):
            found.append(NewTest(path, node, f"{path}::{name}", before is None))
    return found


def _tests(source: str) -> Iterator[tuple[str, Node]]:
    for node in functions(module(source)):
        if (
            field(node, "name").startswith("test")
            and "fixture" not in text(decorated(node)).partition("def ")[0]
        ):
            yield "::".join([*scope(node), field(node, "name")]), node


def _outline(test: Node) -> tuple[str, ...]:
    """Without its names, since a test is often renamed together with its subject."""
    return tuple(text(leaf) for leaf in leaves(decorated(test)) if leaf.type != "identifier")


def _weight(test: Node) -> int:
    """It grows with each assertion and each row, also of a table outside the test."""
    whole = decorated(test)
    spoken, tables = words(whole), list[Node]()
    outer = whole.parent
    while outer:
        assigned = (part.children[0] for part in parts(outer) if part.type == "expression_statement")
        tables += [node for node in assigned if field(node, "left") in spoken]
        outer = outer.parent
    tokens = (leaf for node in (whole, *tables) for leaf in leaves(node))
    return sum(
        leaf.type in (*LITERALS, "[") or text(leaf).startswith(("assert", "raises")) for leaf in tokens
    )


def new_names(snapshot: Snapshot) -> set[str]:
    """The words of the head's source that the base's lacks."""

    def spoken(paths: Callable[[Change], str], side: str) -> set[str]:
        tree = getattr(snapshot, side)
        present = (paths(c) for c in snapshot.changes if is_source(c) and paths(c) in tree.entries)
        return {word for path in present for word in re.findall(r"\w+", f"{path} {text_of(tree, path)}")}

    return spoken(lambda change: change.path, "head") - spoken(lambda change: change.old_path, "base")


def changed_behaviour(snapshot: Snapshot) -> list[str]:
    """The files whose behaviour plainly changes. A rewrite might be a refactoring, unless it is called a fix."""
    sources = [change for change in snapshot.changes if is_source(change)]
    old = [module(text_of(snapshot.base, change.old_path)) for change in sources]
    new = [module(text_of(snapshot.head, change.path)) for change in sources]
    own = {field(node, "name") for root in old + new for node in walk(root) if node.type in SCOPES}
    pairs = [(_atoms(then, own), _atoms(now, own)) for then, now in zip(old, new, strict=True)]
    before, after = (sum((pair[side] for pair in pairs), Counter[str]()) for side in (0, 1))
    gained, lost = after - before, before - after
    log = snapshot.head.objects.git.text("log", "--format=%s", snapshot.commits) if snapshot.commits else ""
    stated = f"{snapshot.brief}\n{log}"
    is_fix = _MEANT_TO_CHANGE.search(stated)
    if _FOR_ELSEWHERE.search(stated) or (_MEANT_TO_KEEP.search(stated) and not is_fix):
        return []
    grown = (gained and not lost) or sum(after[word] - before[word] for word in _DECISIONS) > 0
    return [
        change.path
        for change, then, now, atoms in zip(sources, old, new, pairs, strict=True)
        if (grown and atoms[0] != atoms[1])
        or (is_fix and _skeleton(then) != _skeleton(now))
        or _has_small_edit(then, now)
    ]


def _skeleton(root: Node) -> list[str]:
    return _spelled(token for token in _tokens(root) if token.type != "identifier")


def _tokens(root: Node) -> list[Node]:
    return leaves(root, lambda node: node.type == "concatenated_string" or not is_noise(node))


def _atoms(root: Node, own: set[str]) -> Counter[str]:
    """Operators, literals, control words and calls to others' code. Names and order do not count."""

    def counts(leaf: Node) -> bool:
        if leaf.type != "identifier":
            return text(leaf) not in _SCAFFOLDING
        following = leaf.next_sibling or (leaf.parent.next_sibling if leaf.parent else None)
        return bool(following and following.type == "argument_list" and text(leaf) not in own)

    return Counter(_spelled(filter(counts, _tokens(root))))


def _spelled(tokens: Iterable[Node]) -> list[str]:
    return [_SAME.get(text(token), text(token)) for token in tokens]


def _is_swap(was: Node, now: Node) -> bool:
    """One built-in or parameter stands for another. Any other new name may be the old thing, renamed."""
    signature = re.findall(r"\w+", " ".join(field(outer, "parameters") for outer in ancestors(now)))
    return any({text(was), text(now)} <= set(names) for names in (signature, _BUILT_IN, _METHODS))


def _has_small_edit(then: Node, now: Node) -> bool:
    """In some function or statement, all is as it was but for literals, one operator, one name or one `not`."""

    def units(root: Node) -> dict[object, list[Node]]:
        assigned = (part.children[0] for part in parts(root) if part.type == "expression_statement")
        named = [(field(node, "left"), node) for node in assigned if node.type == "assignment"]
        return {
            key: _tokens(node)
            for key, node in [*named, *(((*scope(f), field(f, "name")), f) for f in functions(root))]
        }

    before = units(then)
    for key, tokens in units(now).items():
        old = before.get(key, [])
        was, is_now = _spelled(old), _spelled(tokens)
        if len(old) == len(tokens):
            places = [at for at in range(len(old)) if was[at] != is_now[at]]
            pairs = [{old[at].type, tokens[at].type} for at in places]
            is_one = len(pairs) == 1 and (
                "identifier" not in pairs[0] or _is_swap(old[places[0]], tokens[places[0]])
            )
            if is_one or (
                pairs and all(pair <= set(LITERALS) for pair in pairs) and sorted(was) != sorted(is_now)
            ):
                return True
        elif abs(len(old) - len(tokens)) == 1 and [w for w in was if w != "not"] == [
            w for w in is_now if w != "not"
        ]:
            return True
    return False
