"""Hands out workspaces, and does only once what they have in common."""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from rebut.core import sandbox
from rebut.core.bench import copying, overlay
from rebut.core.bench.environment import Environment, find_environment
from rebut.core.bench.workspace import Workspace
from rebut.core.errors import GapError
from rebut.core.settings import Settings
from rebut.core.snapshot import Snapshot, Tree
from rebut.core.store import digest

SETUP_SECONDS = 900
T = TypeVar("T")


class Bench:
    """One for each review, shared by its probes and refuters. It does nothing until it is asked."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.snapshot, self.settings = snapshot, settings
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._environment: Environment | None = None
        self._products: list[str] = []
        self._built: dict[str, Path | GapError] = {}

    async def environment(self) -> Environment:
        """Raises GapError when there is no sandbox, or the project's interpreter does not start."""
        async with self._locks["environment"]:
            if self._environment is None:
                if not self.settings.no_sandbox:
                    await asyncio.to_thread(sandbox.backend)
                self._products = await asyncio.to_thread(copying.build_products, self.snapshot.root)
                self._environment = await find_environment(self.snapshot, self.settings)
            return self._environment

    async def fingerprint(self) -> str:
        """Changes whenever something other than the tree could change the result of a run."""
        environment = await self.environment()
        files = [*environment.files(), *(self.snapshot.root / name for name in self._products)]
        stamps = await asyncio.to_thread(copying.stamps, files)
        return digest(stamps, self.settings.setup, self.settings.no_sandbox)

    @asynccontextmanager
    async def workspace(self, tree: Tree) -> AsyncIterator[Workspace]:
        """A fresh copy of `tree` with `setup` done. Raises GapError when nothing can run in it."""
        environment = await self.environment()
        built = await self._build(tree, environment, self.settings.setup) if self.settings.setup else None
        workspace = self._empty(environment)
        try:
            await _to_the_end(lambda: self._fill(workspace, tree, environment, built))
            yield workspace
        finally:
            await _to_the_end(lambda: copying.remove(workspace.folder))

    def _empty(self, environment: Environment) -> Workspace:
        folder = Path(tempfile.mkdtemp(prefix="w", dir=self.snapshot.scratch))
        return Workspace(folder, environment, self.settings)

    def _fill(self, workspace: Workspace, tree: Tree, environment: Environment, built: Path | None) -> None:
        try:
            if built:
                copying.duplicate(built, workspace.path)
            else:
                copying.check_out(tree, self.snapshot.root, workspace.path, self._products)
            overlay.create(workspace.tools, environment, tree, workspace.path, self.snapshot.by_path)
        except OSError as error:
            raise GapError(f"cannot copy the project ({error}); make room in TMPDIR") from error

    async def _build(self, tree: Tree, environment: Environment, setup: str) -> Path:
        """A copy in which `setup` has run. It lasts as long as the snapshot, and so does a failure."""
        async with self._locks[tree.id]:
            if tree.id not in self._built:
                workspace = self._empty(environment)
                await _to_the_end(lambda: self._fill(workspace, tree, environment, None))
                run = await workspace.shell(setup, seconds=SETUP_SECONDS)
                if run.status or run.stopped or workspace.path.is_symlink():
                    self._built[tree.id] = GapError(
                        f"the setup command {run.ending} ({run.last_words}); correct the `setup` setting, "
                        "which has no network and can write only in the copy"
                    )
                else:
                    self._built[tree.id] = workspace.path
        if isinstance(built := self._built[tree.id], GapError):
            raise built
        return built


async def _to_the_end(work: Callable[[], T]) -> T:
    """Waits for the thread even when cancelled, so that nothing is written in a folder after its removal."""
    thread = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(thread)
    except asyncio.CancelledError:
        with suppress(Exception):
            await thread
        raise
