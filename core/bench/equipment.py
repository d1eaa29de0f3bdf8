"""All that a workspace is given besides its tree: interpreters, compilers and installed dependencies."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rebut.core.bench import toolchains
from rebut.core.bench.environment import Environment, find_environment, package_environments
from rebut.core.bench.node_modules import NodeModules, find_node_modules
from rebut.core.bench.packages import Packages
from rebut.core.bench.toolchains import Toolchain
from rebut.core.cache import BUILDS, cache_outside
from rebut.core.settings import Settings
from rebut.core.snapshot import Snapshot

_LEAST_ROOM = 10_000_000


@dataclass(frozen=True)
class Equipment:
    python: Environment
    """The one behind `python`."""
    venvs: Mapping[PurePosixPath, Environment]
    """Where the packages do not share one: each environment, by its folder in the repository."""
    toolchains: Mapping[str, Toolchain]
    """By language. One that is not installed is absent."""
    node_modules: NodeModules
    keep: Path
    """The folder for what is built once."""

    @property
    def environments(self) -> Sequence[Environment]:
        return [self.python, *self.venvs.values()]

    def venv_of(self, package: PurePosixPath) -> PurePosixPath | None:
        around = (package, *package.parents)
        return next((venv for folder in around for venv in self.venvs if venv.parent == folder), None)

    def python_of(self, package: PurePosixPath) -> Environment:
        return self.venvs[venv] if (venv := self.venv_of(package)) else self.python

    def files(self) -> Iterator[Path]:
        """What changes when something is installed or upgraded."""
        for environment in self.environments:
            yield from environment.files()
        for toolchain in self.toolchains.values():
            yield from toolchain.commands
        yield from self.node_modules.files()


async def find_equipment(snapshot: Snapshot, settings: Settings, packages: Packages) -> Equipment:
    python = await find_environment(snapshot, settings)
    venvs = await package_environments(snapshot, settings, python)

    def find_others() -> Equipment:
        head, checkouts, keep = snapshot.head, python.checkouts, _lasting_folder(snapshot, settings)
        found = {
            "script": toolchains.find_node(head, checkouts) if packages.of("script") else None,
            "go": toolchains.find_go(head, checkouts) if packages.of("go") else None,
            "rust": toolchains.find_rust(head, checkouts, keep) if packages.of("rust") else None,
        }
        installed = {language: toolchain for language, toolchain in found.items() if toolchain}
        modules = find_node_modules(snapshot, packages.of("script"), checkouts)
        return Equipment(python, venvs, installed, modules, keep)

    return await asyncio.to_thread(find_others)


def _lasting_folder(snapshot: Snapshot, settings: Settings) -> Path:
    if not settings.no_cache and (cache := cache_outside(snapshot.root)):
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            if os.access(cache, os.W_OK) and shutil.disk_usage(cache).free > _LEAST_ROOM:
                return cache / BUILDS
    return snapshot.scratch / BUILDS
