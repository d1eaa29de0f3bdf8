"""The tests and the names that a change brings, without those that it only moves."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from rebut.core.bench.layout import is_test_module
from rebut.core.snapshot import Snapshot, Tree
from rebut.lenses.probes.mutation.noise import is_source
from rebut.lenses.probes.nodes import ancestors, field, spelling, walk
from rebut.lenses.probes.shapes import LITERALS, assignments, decorated, functions, leaves, module, scope
from rebut.lenses.probes.texts import text_of, words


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
        root = [*ancestors(self.node)][-1]
        classes = (node for node in walk(root, _holds_classes) if node.type == "class_definition")
        return any(owner in words(field(node, "superclasses")) for node in classes)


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
        decorators = spelling(decorated(node)).partition("def ")[0]
        if field(node, "name").startswith("test") and "fixture" not in decorators:
            yield "::".join([*scope(node), field(node, "name")]), node


def _outline(test: Node) -> tuple[str, ...]:
    """Without its names, since a test is often renamed together with its subject."""
    return tuple(spelling(leaf) for leaf in leaves(decorated(test)) if leaf.type != "identifier")


def _weight(test: Node) -> int:
    """It grows with each assertion and each row, also of a table outside the test."""
    whole = decorated(test)
    spoken = words(spelling(whole))
    tables = [
        node for outer in ancestors(whole) for node in assignments(outer) if field(node, "left") in spoken
    ]
    tokens = (leaf for node in (whole, *tables) for leaf in leaves(node))
    return sum(
        leaf.type in (*LITERALS, "[") or spelling(leaf).startswith(("assert", "raises")) for leaf in tokens
    )


def new_names(snapshot: Snapshot) -> set[str]:
    """The words of the head's source that the base's lacks."""

    def spoken(tree: Tree, paths: Iterable[str]) -> set[str]:
        return {
            word for path in paths if path in tree.entries for word in words(f"{path} {text_of(tree, path)}")
        }

    sources = list(filter(is_source, snapshot.changes))
    return spoken(snapshot.head, (c.path for c in sources)) - spoken(
        snapshot.base, (c.old_path for c in sources)
    )
