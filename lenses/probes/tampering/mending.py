"""Carries the change's renames into the old tests, so that they reach the code that they were about."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from tree_sitter import Node

from rebut.core.filekinds import is_code
from rebut.core.runners import Runner
from rebut.core.runners.grafting import rewritten
from rebut.core.snapshot import Change, Snapshot
from rebut.core.snapshot.changes import list_changes
from rebut.core.syntax import definitions
from rebut.lenses.probes.nodes import root_of, spelling
from rebut.lenses.probes.tampering.reading import code_in, identifiers, is_literal, tokens
from rebut.lenses.probes.texts import defined_in, excerpt, text_of, words

_ALIKE = 0.6
_NOT_THERE = re.compile(
    r"no attribute|not have the attribute|cannot import|No module|not defined|unexpected keyword|undefined:"
    r"|not a (function|constructor)|cannot find|not provide an export|no (method|field|variant)|unresolved"
    r"|no function|build failed|could not compile",
    re.IGNORECASE,
)


def lacks_a_name(message: str) -> bool:
    """Whether a test failed because it asked for something that is not there, and so checked nothing."""
    return bool(_NOT_THERE.search(message))


@dataclass(frozen=True)
class Names:
    renamed: Mapping[str, str]
    gone: frozenset[str]
    """What the source had, and has nowhere now under any name."""
    displaced: frozenset[str]
    """What is no longer in the file where it was."""


def with_moves(snapshot: Snapshot) -> list[Change]:
    """All changes. A file also counts as renamed when a new one has half its definitions, which git may miss."""
    changes = list_changes(snapshot.base, snapshot.head)
    deleted = [change for change in changes if change.status == "deleted"]
    added = {c: defined_in(snapshot.head, c.path) for c in changes if c.status == "added" and deleted}
    for old in deleted:
        names = defined_in(snapshot.base, old.path)
        new = max(added, key=lambda change: len(added[change] & names), default=None)
        if new and names and 2 * len(added[new] & names) >= len(added[new] | names):
            changes = [c for c in changes if c not in (old, new)] + [Change(new.path, old.path, "renamed")]
            del added[new]
    return changes


def changed_names(snapshot: Snapshot, runner: Runner, changes: Sequence[Change]) -> Names:
    renamed: dict[str, str] = {}
    lost, defined, used_before, used_now = set[str](), set[str](), set[str](), set[str]()
    for change in changes:
        if not is_code(change.old_path) or runner.supports(change.old_path):
            continue
        before, after = text_of(snapshot.base, change.old_path), text_of(snapshot.head, change.path)
        old, new = _bodies(change.old_path, before), _bodies(change.path, after)
        renamed |= _paired(old, new)
        was, now = (PurePosixPath(path).with_suffix("").parts for path in (change.old_path, change.path))
        if change.status == "renamed" and len(was) == len(now):
            renamed |= {a: b for a, b in zip(was, now, strict=True) if a != b}
        if change.status in ("renamed", "deleted"):
            lost.add(was[-2] if was[-1] == "__init__" and len(was) > 1 else was[-1])
        lost |= old.keys() - new.keys()
        defined |= new.keys() - old.keys()
        used_before |= identifiers(change.old_path, before)
        used_now |= identifiers(change.path, after)
    displaced = lost | (used_before - used_now)
    return Names(
        renamed, frozenset(displaced - defined - renamed.keys()), frozenset(displaced | renamed.keys())
    )


def mended(path: str, old: str, new: str, names: Names) -> str:
    """An old test file, with the names and imports that `new`, its version on the head, has in their place."""
    if names.displaced.isdisjoint(words(old)):
        return old
    still_used = identifiers(path, new)
    text = _renamed(path, old, {a: b for a, b in names.renamed.items() if a not in still_used})
    ours, theirs = ({tokens(node): node for node in _imports(path, side)} for side in (text, new))
    stale = [
        node for key, node in ours.items() if key not in theirs and names.displaced & words(spelling(node))
    ]
    fresh = "\n".join(spelling(node) for key, node in theirs.items() if key not in ours)
    return _replaced(text, [(node, "" if number else fresh) for number, node in enumerate(stale)])


def _bodies(path: str, text: str) -> dict[str, list[str]]:
    bodies = {d.name: excerpt(text, range(d.start, d.end + 1)) for d in definitions(path, text)}
    return {name: re.findall(r"\w+|\S", "\n".join(body)) for name, body in bodies.items()}


def _paired(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> dict[str, str]:
    """Each definition that is gone, with a new one that reads nearly the same."""
    pairs, gained = {}, sorted(new.keys() - old.keys())
    for name in sorted(old.keys() - new.keys()):
        matchers = ((SequenceMatcher(None, old[name], new[other]), other) for other in gained)
        alike = [(m.ratio(), other) for m, other in matchers if m.quick_ratio() >= _ALIKE]
        if alike and max(alike)[0] >= _ALIKE:
            pairs[name] = max(alike)[1]
    return pairs


def _renamed(path: str, text: str, renames: Mapping[str, str]) -> str:
    """In strings, only a part of a dotted name or a path is taken for a name."""
    if not renames or not (root := root_of(path, text)):
        return text
    either = "|".join(map(re.escape, renames))
    dotted = re.compile(rf"(?<=[./])(?:{either})\b|\b(?:{either})(?=[./]\w)")
    edits = []
    for node in code_in(root):
        if is_literal(node):
            edits.append((node, dotted.sub(lambda match: renames[match[0]], spelling(node))))
        elif node.type.endswith("identifier") and spelling(node) in renames:
            edits.append((node, renames[spelling(node)]))
    return _replaced(text, edits)


def _imports(path: str, text: str) -> Iterator[Node]:
    if root := root_of(path, text):
        yield from (node for node in root.children if "import" in node.type or "require" in tokens(node)[:8])


def _replaced(text: str, edits: Sequence[tuple[Node, str]]) -> str:
    return rewritten(text, ((node.start_byte, node.end_byte, new) for node, new in edits))
