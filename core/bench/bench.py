"""Hands out workspaces, and does only once what they have in common."""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from rebut.core import sandbox
from rebut.core.bench import copying
from rebut.core.bench.environment import Environment
from rebut.core.bench.equipment import Equipment, find_equipment
from rebut.core.bench.packages import Packages
from rebut.core.bench.prebuilt import Build, CargoBuild, GoBuild
from rebut.core.bench.workspace import Workspace
from rebut.core.cache import hold
from rebut.core.errors import GapError
from rebut.core.scratch import needing_room, remove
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
        self.packages = Packages(snapshot, rebuilds=bool(settings.setup))
        self._equipment: Equipment | None = None
        self._prebuilt: set[Path] = set()
        self._products: list[str] = []
        self._built: dict[str, Path | GapError] = {}

    async def equipment(self) -> Equipment:
        """Raises GapError when there is no sandbox, or the project's interpreter does not start."""
        async with self._locks["equipment"]:
            if self._equipment is None:
                if not self.settings.no_sandbox:
                    await asyncio.to_thread(sandbox.backend)
                self._products = await asyncio.to_thread(copying.build_products, self.snapshot.root)
                self._equipment = await find_equipment(self.snapshot, self.settings, self.packages)
            return self._equipment

    async def environment(self) -> Environment:
        return (await self.equipment()).python

    async def fingerprint(self) -> str:
        """Changes whenever something other than the tree could change the result of a run."""
        equipment = await self.equipment()
        files = [*equipment.files(), *(self.snapshot.root / name for name in self._products)]
        stamps = await asyncio.to_thread(copying.stamps, files)
        return digest(stamps, self.settings.setup, self.settings.no_sandbox, self.settings.grants)

    @asynccontextmanager
    async def workspace(self, tree: Tree) -> AsyncIterator[Workspace]:
        """A fresh copy of `tree` with `setup` done. Raises GapError when nothing can run in it."""
        equipment = await self.equipment()
        builds = await asyncio.to_thread(self._plan_builds, tree, equipment)
        for language, build in builds.items():
            await self._prebuild(tree, equipment, language, build)
        built = (
            await self._build(tree, equipment, builds, self.settings.setup) if self.settings.setup else None
        )

        def fill(copy: Path) -> None:
            copying.duplicate(built, copy) if built else self._check_out(tree, copy)

        async with self._temporary(tree, equipment, builds, fill) as workspace:
            yield workspace

    @asynccontextmanager
    async def _temporary(
        self, tree: Tree, equipment: Equipment, builds: Mapping[str, Build], fill: Callable[[Path], None]
    ) -> AsyncIterator[Workspace]:
        workspace = self._empty(tree, equipment)
        try:
            await to_the_end(lambda: self._fill(workspace, builds, fill))
            yield workspace
        finally:
            await to_the_end(lambda: _clear(workspace, builds))

    def _empty(self, tree: Tree, equipment: Equipment) -> Workspace:
        with needing_room():
            folder = Path(tempfile.mkdtemp(prefix="w", dir=self.snapshot.scratch))
        return Workspace(folder, tree, equipment, self.settings)

    def _check_out(self, tree: Tree, copy: Path) -> None:
        copying.check_out(tree, self.snapshot.root, copy, self._products)

    def _fill(self, workspace: Workspace, builds: Mapping[str, Build], fill: Callable[[Path], None]) -> None:
        with needing_room():
            fill(workspace.path)
            workspace.equip(self.snapshot.by_path)
            for language, build in builds.items():
                build.lay(workspace.builds[language])
                workspace.prebuilt.append(build.folder / "files")

    def _plan_builds(self, tree: Tree, equipment: Equipment) -> dict[str, Build]:
        builds: dict[str, Build] = {}
        for language in equipment.toolchains.keys() & {"go", "rust"}:
            toolchain = equipment.toolchains[language]
            packages = [
                package for package in self.packages.of(language) if package in self.packages.affected
            ]
            compiler = copying.stamps(toolchain.commands)
            if language == "go":
                folder = equipment.keep / f"built-{digest(compiler)[:16]}"
                builds[language] = GoBuild(folder, packages, self.snapshot.scratch / "spares")
            else:
                locks = copying.stamps(self.snapshot.root / n for n in self._products if n.endswith(".lock"))
                context = (compiler, toolchain.env, self.snapshot.root, locks)
                builds[language] = CargoBuild.of(tree, packages, equipment.keep, context)
            with needing_room():
                hold(builds[language].folder, self.snapshot.scratch)
        return builds

    async def _prebuild(self, tree: Tree, equipment: Equipment, language: str, build: Build) -> None:
        """Only saves time, so what fails here is left for the tests to report."""
        async with self._locks[str(build.folder)]:
            if build.folder not in self._prebuilt and (jobs := await asyncio.to_thread(build.pending, tree)):
                fill = partial(build.fill, tree, self.snapshot.root, products=self._products)
                async with self._temporary(tree, equipment, {language: build}, fill) as workspace:
                    runs = {mark: await workspace.shell(jobs[mark], seconds=SETUP_SECONDS) for mark in jobs}
                    done = [mark for mark, run in runs.items() if not run.status]
                    if not any(run.stopped for run in runs.values()):
                        with suppress(OSError):
                            await to_the_end(lambda: build.keep(workspace.builds[language], done))
            self._prebuilt.add(build.folder)

    async def _build(self, tree: Tree, equipment: Equipment, builds: Mapping[str, Build], setup: str) -> Path:
        """A copy in which `setup` has run. It lasts as long as the snapshot, and so does a failure."""
        async with self._locks[tree.id]:
            if tree.id not in self._built:
                workspace = self._empty(tree, equipment)
                await to_the_end(lambda: self._fill(workspace, builds, partial(self._check_out, tree)))
                run = await workspace.shell(f"unset CARGO_TARGET_DIR; {setup}", seconds=SETUP_SECONDS)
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


def _clear(workspace: Workspace, builds: Mapping[str, Build]) -> None:
    if isinstance(go := builds.get("go"), GoBuild):
        go.release(workspace.builds["go"])
    remove(workspace.folder)


async def to_the_end(work: Callable[[], T]) -> T:
    """Waits for the thread even when cancelled, so that nothing is written in a folder after its removal."""
    thread = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(thread)
    except asyncio.CancelledError:
        with suppress(Exception):
            await thread
        raise
