"""What all probes do with plain text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from rebut.core.snapshot import Tree, UnreadableError
from rebut.core.syntax import definitions

_MOST_LISTED = 5


def text_of(tree: Tree, path: str) -> str:
    with suppress(UnreadableError):
        return tree.text(path)
    return ""


def defined_in(tree: Tree, path: str) -> set[str]:
    return {found.qualified for found in definitions(path, text_of(tree, path))}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def excerpt(text: str, lines: range) -> list[str]:
    """`lines` count from 1."""
    return _split(text)[lines.start - 1 : lines.stop - 1]


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - _MOST_LISTED} more" if len(unique) > _MOST_LISTED else ""
    return ", ".join(name[:150] for name in unique[:_MOST_LISTED]) + more


@lru_cache(maxsize=8)
def _split(text: str) -> list[str]:
    return text.split("\n")
