"""Lists of a tree's files, made once however many probes and runners ask. A tree can have 100,000s of files."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from rebut.core.snapshot import Tree

T = TypeVar("T")


def once_a_tree(find: Callable[[Tree], T]) -> Callable[[Tree], T]:
    """The result is shared, so it is only to be read. It goes when the tree does."""
    known, lock = WeakKeyDictionary[Tree, T](), threading.Lock()

    @wraps(find)
    def remembering(tree: Tree) -> T:
        with lock:
            if tree not in known:
                known[tree] = find(tree)
            return known[tree]

    return remembering


@once_a_tree
def testlike_paths(tree: Tree) -> list[str]:
    """A cheap first sieve: what `is_test` or the runners for Python and JavaScript take has one of these words."""
    return [path for path in tree.entries if "test" in path or "spec" in path]
