"""The tools with which an agent looks at the snapshot. None of them touches the disk."""

import asyncio
import math
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from rebut.core.agents.arguments import Arguments
from rebut.core.agents.protocol import Tool
from rebut.core.filekinds import is_secret
from rebut.core.snapshot import Snapshot, UnreadableError

MAX_READ_LINES = 400
MAX_MATCHES = 80
MAX_LISTED = 300
MAX_RESULT_CHARS = 24_000
_MOST_REPEATS = 500


class Read(Arguments):
    """Read a file, with line numbers."""

    tool = "read"
    path: str = Field(description="From the repository's root.")
    start: int = Field(default=1, ge=1)
    end: int = Field(default=0, ge=0, description=f"The last line; 0 reads {MAX_READ_LINES} lines.")
    side: Literal["head", "base"] = Field(default="head", description="base is the code before the change.")


class Grep(Arguments):
    """Search the code as it is after the change."""

    tool = "grep"
    pattern: str = Field(description="An extended regular expression, as grep -E takes it.", max_length=500)
    path: str = Field(default=".", description="A folder, file or glob to search in.")


class List(Arguments):
    """List a folder."""

    tool = "list"
    path: str = "."


def reading_tools(snapshot: Snapshot) -> list[Tool]:
    def tool(arguments: type[Arguments], look: Callable[[Snapshot, Any], str]) -> Tool:
        async def use(given: Any) -> str:
            try:
                return _clipped(await asyncio.to_thread(look, snapshot, given))
            except UnreadableError as error:
                raise ValueError(f"{given.path}: {error}") from None

        return Tool(arguments, use, snapshot.head)

    return [tool(Read, _read), tool(Grep, _grep), tool(List, _list)]


def _read(snapshot: Snapshot, given: Read) -> str:
    lines = getattr(snapshot, given.side).lines(_inside(given.path))
    end = min(len(lines), given.end or len(lines), given.start + MAX_READ_LINES - 1)
    shown = [f"{number:>5}   {lines[number - 1][:2000]}" for number in range(given.start, end + 1)]
    return "\n".join([f"[{given.path} has {len(lines)} lines]", *shown])


def _grep(snapshot: Snapshot, given: Grep) -> str:
    pattern = given.pattern.replace(r"\d", "[0-9]").replace("(?:", "(")
    if _could_take_for_ever(pattern):
        raise ValueError("back-references and long counted repeats are not supported; use a simpler pattern")
    matches = snapshot.head.grep("-E", "-e", pattern, paths=[_inside(given.path)], limit=MAX_MATCHES)
    rows = [f"{match.path}:{match.line}: {match.text}" for match in matches]
    return (
        "\n".join(rows + ["[there may be more; narrow the search]"] * (len(rows) == MAX_MATCHES))
        or "[no match]"
    )


def _could_take_for_ever(pattern: str) -> bool:
    """git's engine backtracks on a back-reference, and writes a counted repeat out in full."""
    bare = re.sub(r"\\[^1-9]", "", pattern)
    counts = (max(1, *map(int, re.findall(r"\d+", bounds))) for bounds in re.findall(r"\{,?\d[\d,]*\}", bare))
    return "\\" in bare.removesuffix("\\") or math.prod(counts) > _MOST_REPEATS


def _list(snapshot: Snapshot, given: List) -> str:
    folder = f"{_inside(given.path)}/".removeprefix("./")
    below = (path.removeprefix(folder) for path in snapshot.head.entries if path.startswith(folder))
    counts = Counter("".join(path.partition("/")[:2]) for path in below if not is_secret(path))
    if not counts:
        raise UnreadableError("no such folder")
    rows = [f"{name} ({count} files)" if name.endswith("/") else name for name, count in counts.items()]
    return "\n".join(rows[:MAX_LISTED] + [f"[{len(rows) - MAX_LISTED} more]"] * (len(rows) > MAX_LISTED))


def _inside(path: str) -> str:
    path = posixpath.normpath(path)
    if path.startswith(("/", "../")) or path == "..":
        raise UnreadableError("outside the repository; give a path from its root")
    return path


def _clipped(text: str) -> str:
    extra = len(text) - MAX_RESULT_CHARS
    return f"{text[:MAX_RESULT_CHARS]}\n[{extra} more characters; ask for less]" if extra > 0 else text
