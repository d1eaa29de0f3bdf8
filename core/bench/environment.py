"""Finds the project's Python environment. One that the repository itself supplies is never used."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rebut.core.bench.installs import Installs, read_installs
from rebut.core.bench.interpreter import Interpreter
from rebut.core.bench.layout import needed_runner, projects, suite_files
from rebut.core.bench.toolchains import ask
from rebut.core.errors import GapError
from rebut.core.git import Git, GitError, checkout_around
from rebut.core.settings import Settings
from rebut.core.snapshot import Snapshot

_FOLDERS = (".venv", "venv", "env", ".env")
_COMMAND = re.compile(r"(python|pypy)[\d.]*t?")


@dataclass(frozen=True)
class Environment:
    interpreter: Interpreter
    installs: Installs
    checkouts: tuple[Path, ...]
    """The real checkout and then, for a linked worktree, the main one."""

    def files(self) -> Iterator[Path]:
        """What changes when a package is installed, upgraded or edited in place."""
        yield self.interpreter.executable
        for site in self.interpreter.sites:
            for pattern in ("*-info/RECORD", "*-info/PKG-INFO", "*.pth", "*.py", "*/__init__.py"):
                yield from sorted(site.glob(pattern))
        yield from self.installs.dependencies


async def find_environment(snapshot: Snapshot, settings: Settings) -> Environment:
    checkouts = await asyncio.to_thread(_checkouts, snapshot.root)
    if interpreter := await asyncio.to_thread(_projects_own, snapshot, checkouts, settings.python):
        interpreter = await interpreter.examined(snapshot.scratch, checkouts, settings)
    else:
        interpreter = await _ambient(snapshot, checkouts, settings)
    installs = await asyncio.to_thread(read_installs, interpreter, checkouts)
    return Environment(interpreter, installs, checkouts)


async def package_environments(
    snapshot: Snapshot, settings: Settings, usual: Environment
) -> dict[PurePosixPath, Environment]:
    """The packages' own environments by their folders, unless `usual` is the only one."""
    checkouts = usual.checkouts

    def look() -> dict[PurePosixPath, Interpreter]:
        found = {}
        for project in projects(snapshot.head):
            for venv in (project / name for name in _FOLDERS):
                if interpreter := _first([top / venv / "bin/python" for top in checkouts], checkouts):
                    found[venv] = interpreter
                    break
        return found

    own = {} if settings.python else await asyncio.to_thread(look)
    if all(interpreter.executable == usual.interpreter.executable for interpreter in own.values()):
        return {}
    environments = {}
    for venv, interpreter in own.items():
        examined = await interpreter.examined(snapshot.scratch, checkouts, settings)
        installs = await asyncio.to_thread(read_installs, examined, checkouts)
        environments[venv] = Environment(examined, installs, checkouts)
    return environments


def _checkouts(root: Path) -> tuple[Path, ...]:
    common = (root / Git(root).text("rev-parse", "--git-common-dir")).resolve()
    return tuple(dict.fromkeys([root, common.parent if common.name == ".git" else root]))


def _projects_own(snapshot: Snapshot, checkouts: Sequence[Path], setting: str | None) -> Interpreter | None:
    if setting:
        paths = [checkout / os.path.expanduser(setting) for checkout in checkouts]  # noqa: PTH111
        paths = [path / "bin/python" if path.is_dir() else path for path in paths]
        if _COMMAND.fullmatch(setting):
            paths = list(_on_path(setting, snapshot, checkouts))
        if interpreter := _first(paths, checkouts):
            return interpreter
        raise GapError(
            f"python = {setting!r} is not a Python 3 interpreter, or is part of the repository; "
            "name the interpreter of an environment that git does not track"
        )
    around = {folder for change in snapshot.changes for folder in PurePosixPath(change.path).parents}
    folders = sorted(around | {PurePosixPath()}, key=lambda folder: (-len(folder.parts), folder))
    return _first(
        [top / folder / name / "bin/python" for top in checkouts for folder in folders for name in _FOLDERS],
        checkouts,
    )


async def _ambient(snapshot: Snapshot, checkouts: Sequence[Path], settings: Settings) -> Interpreter:
    """The first that has the project's test runner, or else the first."""

    def candidates() -> Iterator[Interpreter | None]:
        for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            if prefix := os.environ.get(variable):
                yield _first([Path(prefix).absolute() / "bin/python"], checkouts)
        yield _first(list(_on_path("python3", snapshot, checkouts)), checkouts)
        yield Interpreter.at(Path(sys.executable))

    runner = await asyncio.to_thread(
        lambda: needed_runner(snapshot.head, PurePosixPath(), suite_files(snapshot.head))
    )
    remaining, examined = filter(None, candidates()), []
    while candidate := await asyncio.to_thread(lambda: next(remaining, None)):
        with suppress(GapError):  # The project may not be in Python at all.
            examined.append(await candidate.examined(snapshot.scratch, checkouts, settings))
            if runner == "unittest" or examined[-1].has(runner):
                return examined[-1]
    if not examined:
        raise GapError("no Python interpreter starts in the sandbox; name one in the `python` setting")
    return examined[0]


def _first(paths: Sequence[Path], checkouts: Sequence[Path]) -> Interpreter | None:
    for interpreter in filter(None, map(Interpreter.at, paths)):
        if not any(_tracked(prefix, checkouts) for prefix in interpreter.prefixes):
            return interpreter
    return None


def _tracked(prefix: Path, checkouts: Sequence[Path]) -> bool:
    """Whether git put any file there, be it from the repository or from a submodule."""
    if not any(prefix.is_relative_to(checkout) for checkout in checkouts):
        return False
    if prefix in checkouts:
        return True
    top = checkout_around(prefix.parent)
    try:
        names = Git(top).fields("ls-files", "-z", "--", f":(icase,literal){prefix.relative_to(top)}")
    except GitError:
        return True
    return any(not name.endswith((b"/.gitignore", b"/.gitkeep")) for name in names)


def _on_path(command: str, snapshot: Snapshot, checkouts: Sequence[Path]) -> Iterator[Path]:
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    if not (found := shutil.which(command, path=os.pathsep.join(folders))):
        return
    if Interpreter.at(Path(found)):
        yield Path(found)
    elif not any(Path(found).resolve().is_relative_to(checkout) for checkout in checkouts):
        # A version manager's shim.
        pinned = re.match(rb"\w[\w.-]*(?=\s|$)", snapshot.head.read(".python-version") or b"")
        for extra in ([{"PYENV_VERSION": pinned[0].decode()}] if pinned else []) + [{}]:
            if answer := ask(Path(found), "-I", "-c", "import sys; print(sys.executable)", **extra):
                yield Path(answer)
                return
