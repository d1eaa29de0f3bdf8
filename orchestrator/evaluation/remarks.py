"""Takes out of a change the comments and docstrings that it adds, rewords or removes."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tree_sitter import Node

from rebut.core.syntax import parse


def without_changed_remarks(path: str, old: str, new: str) -> tuple[str, str]:
    """Both versions lose them, so that their diff is code alone whichever way it is read."""
    changed = _changed_rows(old, new)
    old, new = _without_inner_rows(path, old, changed[0]), _without_inner_rows(path, new, changed[1])
    changed = _changed_rows(old, new)
    counts = [Counter(_words(node) for node in _remarks(path, text)) for text in (old, new)]
    uneven = {words for words, _ in counts[0].items() ^ counts[1].items()}
    return _without(path, old, changed[0], uneven), _without(path, new, changed[1], uneven)


def _changed_rows(old: str, new: str) -> tuple[set[int], set[int]]:
    steps = SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False).get_opcodes()
    edits = [step for step in steps if step[0] != "equal"]
    return (
        {row for _, start, stop, _, _ in edits for row in range(start, stop)},
        {row for _, _, _, start, stop in edits for row in range(start, stop)},
    )


def _remarks(path: str, text: str) -> Iterator[Node]:
    """In source order."""
    waiting = list(filter(None, [parse(path, text)]))
    while waiting:
        node = waiting.pop()
        is_docstring = node.type == "expression_statement" and [c.type for c in node.children] == ["string"]
        if node.type.endswith("comment") or (is_docstring and path.endswith((".py", ".pyi"))):
            yield node
        else:
            waiting += reversed(node.children)


def _words(node: Node) -> bytes:
    return b" ".join((node.text or b"").split())


def _without_inner_rows(path: str, text: str, changed: set[int]) -> str:
    """A long docstring keeps the lines that the change leaves alone."""
    inner = {row for n in _remarks(path, text) for row in range(n.start_point[0] + 1, n.end_point[0])}
    cut = inner & changed
    return "\n".join(line for row, line in enumerate(text.split("\n")) if row not in cut)


def _without(path: str, text: str, changed: set[int], unwanted: set[bytes]) -> str:
    data = text.encode()
    for node in reversed(list(_remarks(path, text))):
        rows = range(node.start_point[0], node.end_point[0] + 1)
        # A remark that only gained lines on the other side has no changed row on this one.
        if _words(node) in unwanted and (len(rows) > 1 or not changed.isdisjoint(rows)):
            end = node.start_byte + len((node.text or b"").rstrip())
            before, after = data[: node.start_byte], data[end:]
            if after.startswith(b"\n") or not after:
                before = before.rstrip(b" \t")
                after = after[1:] if before.endswith(b"\n") or not before else after
            data = before + after
    return data.decode()
