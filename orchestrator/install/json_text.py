"""Edits JSON, with or without comments, by splicing its text, so that all the rest stays as it was written."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

# What is never closed is taken to the end as if it were a string, or each opening would be searched from again.
_STRING_OR_COMMENT = re.compile(r'//[^\r\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*+"?|/\*.*)', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode

Route = Sequence[str | int]
FoundEmpty = dict[str, str]
"""The text of the objects and lists that were empty before an edit, by route. Removal leaves those."""


class _Span(NamedTuple):
    start: int
    value: int
    """Where the value starts, after any key."""
    end: int


def parse(text: str) -> Any:
    return json.loads(_without_comments(text)) if text.strip() else {}


def add(text: str, route: Route, key: str | None, value: Any, found_empty: FoundEmpty) -> str:
    """Adds a last member to the object at `route`, or with no `key` a last item to the list there."""
    existed, text = bool(text.strip()), text if text.strip() else "{}\n"
    bare = _without_comments(text)
    box = _locate(bare, route)
    children = [span for _, span in _children(bare, box)]
    if existed and not children:
        found_empty[str(list(route))] = text[box.value : box.end]
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'^([ \t]+)"', bare, re.MULTILINE)
    unit, outer = indented[1] if indented else "  ", _indent(text, box.start)
    member = f"{json.dumps(key)}: " if key is not None else ""
    at = len(text[: box.end - 1].rstrip())  # after any closing comment
    ends_a_line = "\n" in text[at : box.end]
    if children and not ends_a_line:
        member = f" {member}{json.dumps(value)}"
    else:
        own_line = children and "\n" in bare[box.value : children[0].start]
        inner = _indent(text, children[0].start) if own_line else outer + unit
        member = f"\n{member}{json.dumps(value, indent=unit)}".replace("\n", newline + inner)
        member += "" if ends_a_line else newline + outer
    if not children:
        return text[:at] + member + text[at:]
    return f"{text[: children[-1].end]},{text[children[-1].end : at]}{member}{text[at:]}"


def remove(text: str, route: Route, found_empty: FoundEmpty) -> str:
    """Removes what is at `route`, and the objects and lists that were made to hold it."""
    if not route:
        return ""
    bare = _without_comments(text)
    box, gone = _locate(bare, route[:-1]), _locate(bare, route)
    siblings = [span for _, span in _children(bare, box) if span != gone]
    start = len(text[: gone.start].rstrip())
    ends_a_comment = text[start - 1] != bare[start - 1] and "\n" in text[start : gone.start]
    if ends_a_comment and text[gone.end :].partition("\n")[0].strip(", \t\r"):
        start = gone.start  # without the line break, the comment would swallow what follows
    cuts = [(start, gone.end)]
    if siblings:
        comma = bare.index(",", gone.end if siblings[-1].start > gone.start else siblings[-1].end)
        cuts.append((comma, comma + 1))
    for cut_from, cut_to in sorted(cuts, reverse=True):
        text = text[:cut_from] + text[cut_to:]
    if siblings:
        return text
    end = box.end - (gone.end - start)
    left, found = text[box.value : end], found_empty.pop(str(list(route[:-1])), None)
    if found is not None:
        return text[: box.value] + found + text[end:] if _dense(found) == _dense(left) else text
    has_comments = len(_dense(left if route[:-1] else text)) > 2
    return text if has_comments else remove(text, route[:-1], found_empty)


def _without_comments(text: str) -> str:
    """Spaces stand in for them, so that positions hold."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)


def _locate(bare: str, route: Route) -> _Span:
    start = len(bare) - len(bare.lstrip())
    span = _Span(start, start, len(bare.rstrip()))
    for step in route:
        span = dict(_children(bare, span))[step]  # of two equal keys the last counts, as in every parser
    return span


def _children(bare: str, box: _Span) -> list[tuple[str | int, _Span]]:
    children: list[tuple[str | int, _Span]] = []
    end = box.value + 1
    while (start := _past_gap(bare, end)) < box.end - 1:
        key, after = _decode(bare, start) if bare[box.value] == "{" else (len(children), start)
        value = _past_gap(bare, after)
        end = _decode(bare, value)[1]
        children.append((key, _Span(start, value, end)))
    return children


def _past_gap(bare: str, at: int) -> int:
    gap = _GAP.match(bare, at)
    return gap.end() if gap else at


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _dense(text: str) -> str:
    return "".join(text.split())
