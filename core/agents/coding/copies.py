"""The copies of a tree in which coding agents run, without anything that an agent would obey."""

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from rebut.core.errors import GapError
from rebut.core.git import GitError
from rebut.core.scratch import scratch_folder
from rebut.core.snapshot import Tree

# Case is ignored, as on macOS's disks. An ignore file could hide code from an agent's search.
_OBEYED = re.compile(
    r"\.(claude|codex|gemini|agents|dsh)(-plugin)?|\.(mcp|claude)\.json|\.env|\.(git|rg|gemini)?ignore"
    r"|(agents|claude|gemini)(\.local|\.override)?\.md",
    re.IGNORECASE,
)


class Copies:
    """Agents only read, so all who look at one tree share one copy."""

    def __init__(self, own_files: Mapping[str, str]) -> None:
        self._own_files = own_files
        self._stack = ExitStack()
        self._scratch = self._stack.enter_context(scratch_folder())
        self._made: dict[str, asyncio.Task[Path]] = {}

    async def of(self, tree: Tree | None) -> Path:
        """For None, a folder with no code in it."""
        key = tree.id if tree else ""
        if key not in self._made:
            self._made[key] = asyncio.create_task(asyncio.to_thread(self._make, tree))
        try:
            return await asyncio.shield(self._made[key])
        except (OSError, GitError) as error:
            raise GapError(f"the code cannot be copied for the agent ({error})") from None

    async def close(self) -> None:
        await asyncio.gather(*self._made.values(), return_exceptions=True)
        await asyncio.to_thread(self._stack.close)

    def _make(self, tree: Tree | None) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self._scratch))
        if tree:
            tree.export(copy)
            _disarm(copy)
        for name, text in self._own_files.items():
            (copy / name).parent.mkdir(exist_ok=True)
            (copy / name).write_text(text, encoding="utf-8")
        return copy


def _disarm(copy: Path) -> None:
    for parent, folders, files in os.walk(copy):
        for path in (Path(parent, name) for name in (*folders, *files)):
            leaves = path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(copy)
            if leaves or _OBEYED.fullmatch(path.name):
                if path.is_symlink() or path.is_file():
                    path.unlink()
                else:
                    shutil.rmtree(path)
