"""Finds where tests stand in a file's text, in any language that rebut can parse."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from rebut.core.syntax import Definition, definitions, parse

_CALLBACKS = ("arrow_function", "function_expression")


@lru_cache(maxsize=512)
def sites(path: str, text: str) -> tuple[Definition, ...]:
    """The definitions, and the calls that give a title to a function as `test("adds", () => {})` does."""
    root = parse(path, text)
    if root is None or path.endswith((".py", ".go")):
        return definitions(path, text)
    lines = text.split("\n")
    found = [_with_attributes(definition, lines) for definition in definitions(path, text)]
    return tuple(sorted([*found, *_titled(root)], key=lambda site: site.start))


def find_test(path: str, text: str, name: str) -> range | None:
    """The site whose name `name` ends in. The fullest match wins, and then the last, which shadows the others."""
    wanted = _spaced(name)
    best: tuple[tuple[int, int], Definition] | None = None
    for site in sites(path, text):
        own, full = _spaced(site.name), _spaced(site.qualified)
        if own.strip() and wanted.endswith(own):
            rank = (len(full) if wanted.endswith(full) else 0, len(own))
            best = (rank, site) if best is None or rank >= best[0] else best
    return best and range(best[1].start, best[1].end + 1)


def is_named(test: str, qualified: str) -> bool:
    """Whether a runner's name for a test ends in all of a site's."""
    return bool(qualified) and _spaced(test).endswith(_spaced(qualified))


@lru_cache(maxsize=1 << 14)
def _spaced(name: str) -> str:
    """Runners join the parts of a name in many ways."""
    return " " + " ".join(re.findall(r"\w+", name))


def _with_attributes(definition: Definition, lines: list[str]) -> Definition:
    start = definition.start
    while start > 1 and lines[start - 2].lstrip().startswith("#["):
        start -= 1
    return Definition(definition.name, definition.qualified, start, definition.end)


def _titled(root: Node) -> Iterator[Definition]:
    pending = [(root, "")]
    while pending:
        node, around = pending.pop()
        arguments = node.child_by_field_name("arguments") if node.type == "call_expression" else None
        given = arguments.named_children if arguments else []
        if given and "string" in given[0].type and any(argument.type in _CALLBACKS for argument in given):
            title = (given[0].text or b"").decode()[1:-1]
            around = f"{around}.{title}" if around else title
            yield Definition(title, around, node.start_point[0] + 1, node.end_point[0] + 1)
        pending += [(child, around) for child in reversed(node.named_children)]
