"""An item's worktree, which is a git tree in the private store, and the tools with which a coder changes it."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from rebut.core.agents.arguments import Arguments
from rebut.core.agents.protocol import Tool
from rebut.core.agents.tools import reading_tools
from rebut.core.bench import Bench
from rebut.core.blueprint import Item
from rebut.core.documents import saved_like
from rebut.core.filekinds import is_secret, is_test, supports_tests
from rebut.core.freeze import is_frozen
from rebut.core.settings_files import project_table
from rebut.core.snapshot import Snapshot, Tree
from rebut.core.snapshot.changes import list_changes, under
from rebut.core.snapshot.history import with_file
from rebut.core.snapshot.objects import MAX_TEXT_BYTES
from rebut.core.store import Store, digest
from rebut.verifiers.checks import run_checks
from rebut.verifiers.reproduction import Script, transcribe

_LONGEST_PATH = 255
_RUN_SECONDS = 300


class Write(Arguments):
    """Create a file, or replace all of it."""

    tool = "write"
    path: str = Field(description="From the repository's root.")
    content: str


class Edit(Arguments):
    """Replace a passage that occurs exactly once in a file."""

    tool = "edit"
    path: str
    old: str = Field(min_length=1)
    new: str


class Delete(Arguments):
    """Delete a file."""

    tool = "delete"
    path: str


class Run(Arguments):
    """Run a shell command on a copy of your work, from its root, with no network and no git. Of what it writes,
    only changes to files that you have already changed are kept, so that you can run a formatter."""

    tool = "run"
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")


class _Told(BaseModel):
    texts: list[str]


class Worktree:
    def __init__(self, bench: Bench, base: Tree, item: Item) -> None:
        self.base = self.tree = base
        self.tests_only = item.test_first
        self._bench, self._item = bench, item
        self._turn = asyncio.Lock()  # the calls of one turn start together, and must act in their order

    @property
    def snapshot(self) -> Snapshot:
        return replace(self._bench.snapshot, base=self.base, head=self.tree)

    def tools(self) -> list[Tool]:
        def in_turn(use: Callable[[Any], Awaitable[str]]) -> Callable[[Any], Awaitable[str]]:
            async def ordered(given: Any) -> str:
                async with self._turn:
                    return await use(given)

            return ordered

        async def look(given: Any) -> str:
            now = {tool.arguments: tool for tool in reading_tools(self.snapshot)}
            return await now[type(given)].use(given)

        looking = [Tool(tool.arguments, in_turn(look)) for tool in reading_tools(self.snapshot)]
        changing = [Tool(kind, in_turn(self._change)) for kind in (Write, Edit, Delete)]
        return [*changing, Tool(Run, in_turn(self._run)), *looking]

    def apply(self, change: Write | Edit | Delete) -> str:
        """Returns the path. Raises ValueError, with a reason written for the coder."""
        path = posixpath.normpath(change.path)
        old = self.tree.read(path)
        if refusal := self._refusal(path, old):
            raise ValueError(f"{path[:_LONGEST_PATH]} was not changed: {refusal}")
        if old is None and not isinstance(change, Write):
            raise ValueError(f"{path}: no such file")
        data = None if isinstance(change, Delete) else _changed(old or b"", change)
        if data and (len(data) > MAX_TEXT_BYTES or b"\0" in data):
            raise ValueError(f"{path} was not changed: it must be text of at most {MAX_TEXT_BYTES:,} bytes")
        if path == "pyproject.toml" and _own_table(data) != _own_table(old):
            raise ValueError(f"{path} was not changed: [tool.rebut] holds the checks on your work")
        self.tree = with_file(self.tree, path, data)
        return path

    async def as_first_told(self, subject: object, texts: list[str]) -> list[str]:
        """Output holds times and addresses. A resumed build repeats it, and so finds the answers in the cache."""
        if not texts:
            return []
        bench = self._bench
        kept = Store(bench.snapshot.root, "told", enabled=not bench.settings.no_cache)
        commands = bench.settings.checks, bench.settings.test_args, bench.settings.test_command
        key = digest(await bench.fingerprint(), commands, self.tree.id, subject)
        if not (told := kept.get(key, _Told)):
            kept.put(key, told := _Told(texts=texts))
        return told.texts

    def _refusal(self, path: str, old: bytes | None) -> str:
        tests = is_test(path) or supports_tests(path)
        if path.startswith("/") or ".." in path.split("/"):
            return "it is outside the repository"
        if len(path.encode()) > _LONGEST_PATH or not path.isprintable():
            return f"a path has at most {_LONGEST_PATH} bytes, and no control character"
        if is_frozen(old or b""):
            return "the blueprint is frozen; if it is wrong, say so in blueprint_defect"
        if is_secret(path) or under(path, ["rebut.toml", ".rebut"]):
            return "environment files and rebut's settings are not yours to change"
        if path in self.tree.entries and (old is None or len(old) > MAX_TEXT_BYTES):
            return "it is a link, a submodule or too large"
        if not tests and not under(path, self._item.files):
            return f"this item may change only tests and {', '.join(self._item.files)}"
        if self.tests_only and not tests and not path.endswith(".rs"):  # Rust keeps tests in its source files
            return "tests come first, and this is not one"
        return ""

    async def _change(self, change: Write | Edit | Delete) -> str:
        path = await asyncio.to_thread(self.apply, change)
        failed = await run_checks(self._bench, self.tree, [path], whole=False)
        told = [f"The check {name} fails:\n{text}" for name, text in failed.items()]
        return "\n".join(["Done.", *await self.as_first_told([path, *failed], told)])

    async def _run(self, given: Run) -> str:
        changed = [change.path for change in await asyncio.to_thread(list_changes, self.base, self.tree)]
        ran = await transcribe(self._bench, self.tree, Script(command=given.command), _RUN_SECONDS, changed)
        for path, content in ran.files.items():
            await asyncio.to_thread(self.apply, Write(path=path, content=content))
        return ran.text


def _changed(old: bytes, change: Write | Edit) -> bytes:
    if isinstance(change, Write):
        return saved_like(old, change.content)
    passage = saved_like(old, change.old, whole=False)
    if (times := old.count(passage)) != 1:
        raise ValueError(f"{change.old[:100]!r} is in {change.path} {times} times, and must be there once")
    return old.replace(passage, saved_like(old, change.new, whole=False))


def _own_table(pyproject: bytes | None) -> object:
    return project_table({"pyproject.toml": pyproject}.get)[1]
