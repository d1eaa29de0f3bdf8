"""Tells from its code, and from what is said of it, whether a change alters behaviour."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tree_sitter import Node

from rebut.core.snapshot import Change, Snapshot
from rebut.core.syntax import definitions
from rebut.lenses.probes.mutation.noise import is_noise, is_source
from rebut.lenses.probes.nodes import ancestors, field, spelling
from rebut.lenses.probes.shapes import LITERALS, assignments, functions, leaves, module, scope
from rebut.lenses.probes.texts import text_of, words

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
_SCAFFOLDING = {"def", "class", "return", "=", ".", "else", "pass", "continue", "not", "None", *"[]{}"}


def changed_behaviour(snapshot: Snapshot) -> list[str]:
    """The files whose behaviour plainly changes. A rewrite might be a refactoring, unless it is called a fix."""
    log = snapshot.head.objects.git.text("log", "--format=%s", snapshot.commits) if snapshot.commits else ""
    stated = f"{snapshot.brief}\n{log}"
    is_fix = bool(_MEANT_TO_CHANGE.search(stated))
    if _FOR_ELSEWHERE.search(stated) or (_MEANT_TO_KEEP.search(stated) and not is_fix):
        return []
    sources = list(filter(is_source, snapshot.changes))
    own = _own_names(snapshot, sources)
    growth, uneven, plain = Counter[str](), set[str](), set[str]()
    for change in sources:
        then = module(text_of(snapshot.base, change.old_path))
        now = module(text_of(snapshot.head, change.path))
        old, new = _tokens(then, change.removed), _tokens(now, change.added)
        before, after = _atoms(old, own), _atoms(new, own)
        growth.update(after)
        growth.subtract(before)
        if before != after:
            uneven.add(change.path)
        if (is_fix and _skeleton(old) != _skeleton(new)) or _has_small_edit(then, now, change):
            plain.add(change.path)
    gained, lost = +growth, -growth
    has_grown = (gained and not lost) or sum(growth[word] for word in _DECISIONS) > 0
    return sorted(plain | uneven if has_grown else plain)


def _own_names(snapshot: Snapshot, sources: Sequence[Change]) -> set[str]:
    sides = [(snapshot.base, c.old_path) for c in sources] + [(snapshot.head, c.path) for c in sources]
    return {found.name for tree, path in sides for found in definitions(path, text_of(tree, path))}


def _skeleton(tokens: Iterable[Node]) -> list[str]:
    return _spelled(token for token in tokens if token.type != "identifier")


def _atoms(tokens: Iterable[Node], own: set[str]) -> Counter[str]:
    """Operators, literals, control words and calls to others' code. Names and order do not count."""

    def counts(leaf: Node) -> bool:
        if leaf.type != "identifier":
            return spelling(leaf) not in _SCAFFOLDING
        following = leaf.next_sibling or (leaf.parent.next_sibling if leaf.parent else None)
        return bool(following and following.type == "argument_list" and spelling(leaf) not in own)

    return Counter(_spelled(filter(counts, tokens)))


def _has_small_edit(then: Node, now: Node, change: Change) -> bool:
    before = _units(then)
    pairs = ((before[key], unit) for key, unit in _units(now).items() if key in before)
    edited = ((old, new) for old, new in pairs if old.text != new.text)
    return any(
        _is_small_edit(_tokens(old, change.removed), _tokens(new, change.added)) for old, new in edited
    )


def _units(root: Node) -> dict[tuple[str, ...], Node]:
    """Its constants and functions, by name."""
    units = {(*scope(node), "def", field(node, "name")): node for node in functions(root)}
    return units | {(field(node, "left"),): node for node in assignments(root) if node.type == "assignment"}


def _is_small_edit(old: Sequence[Node], new: Sequence[Node]) -> bool:
    """All is as it was but for literals, one operator, one name or one `not`."""
    was, now = _spelled(old), _spelled(new)
    if len(was) != len(now):
        but_for_not = [word for word in was if word != "not"] == [word for word in now if word != "not"]
        return but_for_not and abs(len(was) - len(now)) == 1
    pairs = [(old[at], new[at]) for at in range(len(old)) if was[at] != now[at]]
    kinds = {token.type for pair in pairs for token in pair}
    if len(pairs) == 1:
        return "identifier" not in kinds or _is_swap(*pairs[0])
    return kinds <= set(LITERALS) and sorted(was) != sorted(now)


def _tokens(root: Node, edited: set[int]) -> list[Node]:
    return leaves(root, lambda node: node.type == "concatenated_string" or not is_noise(node, edited))


def _spelled(tokens: Iterable[Node]) -> list[str]:
    return [_SAME.get(spelling(token), spelling(token)) for token in tokens]


def _is_swap(was: Node, now: Node) -> bool:
    """One built-in or parameter stands for another. Any other new name may be the old thing, renamed."""
    signature = words(" ".join(field(outer, "parameters") for outer in ancestors(now)))
    return any({spelling(was), spelling(now)} <= set(names) for names in (signature, _BUILT_IN, _METHODS))
