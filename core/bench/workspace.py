"""One throw-away copy of a tree, and the commands that run in it."""

import asyncio
import errno
import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from rebut.core import sandbox
from rebut.core.bench import overlay
from rebut.core.bench.copying import inside
from rebut.core.bench.equipment import Equipment
from rebut.core.errors import GapError
from rebut.core.sandbox.running import PATH
from rebut.core.scratch import needing_room
from rebut.core.settings import Settings
from rebut.core.snapshot import Tree

MAX_JOURNAL_BYTES, MAX_JOURNAL_PARTS = 100_000_000, 4_000_000
_NEARLY_FULL, _NO_ROOM = 10_000_000, "space left on device"
_SHELL = "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"
_SHORTEST_SECRET = 4
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/@]+)@")


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    stopped: str | None
    """The limit that ended the run: time, memory, disk or output."""
    seconds: float
    executed: Mapping[str, set[int]]
    """The lines that ran, for each traced file."""
    journal: Sequence[Mapping[str, Any]] = ()
    """What the injected code noted, in order. The project's code can write here too."""

    @property
    def ending(self) -> str:
        return f"passed its limit of {self.stopped}" if self.stopped else f"ended with status {self.status}"

    @property
    def last_words(self) -> str:
        return " ".join(" ".join(self.output.strip().splitlines()[-3:]).split())[-400:] or "no output"


class Workspace:
    def __init__(self, folder: Path, tree: Tree, equipment: Equipment, settings: Settings) -> None:
        self.folder, self.tree = folder, tree
        self.tools = folder / "env"
        """Read-only in the sandbox, so rebut can go on writing there after the project's code has run."""
        self._writable = folder / "w"
        self.path = self._writable / (equipment.python.checkouts[0].name or "copy")
        self.builds = {"go": self._writable / ".gocache", "rust": self._writable / ".target"}
        """Where each compiler writes."""
        self.prebuilt: list[Path] = []
        """The folders into which `builds` has links."""
        self._equipment, self._settings = equipment, settings
        self._overlays = {folder / f"env{number}": venv for number, venv in enumerate(equipment.venvs)}
        self._turn = asyncio.Lock()

    def equip(self, changed: Iterable[str]) -> None:
        """Once the copy is filled, and before anything runs in it."""
        equipment = self._equipment
        overlay.create(self.tools, equipment.python, self.tree, self.path, changed)
        for folder, venv in self._overlays.items():
            overlay.create(folder, equipment.venvs[venv], self.tree, self.path, changed)
            link = self.path / venv
            if inside(self.path, str(venv.parent)) == link.parent:
                with suppress(FileExistsError, FileNotFoundError, NotADirectoryError):
                    link.symlink_to(os.path.relpath(folder, link.parent))
        for toolchain in equipment.toolchains.values():
            for command in filter(Path.exists, toolchain.commands):
                (self.tools / "bin" / command.name).unlink(missing_ok=True)
                (self.tools / "bin" / command.name).symlink_to(command)
        equipment.node_modules.lay(self.path)

    def read(self, path: str, most: int) -> bytes | None:
        """The start of a regular file in the copy, as the last command left it."""
        target = inside(self.path, path)
        with suppress(OSError):
            if target and target.is_file():
                with target.open("rb") as file:
                    return file.read(most)
        return None

    def write(self, path: str, content: str) -> None:
        """Raises ValueError for a path that leaves the copy, or cannot be a file."""
        try:
            target = inside(self.path, path)
            if target is None or (target.exists() and not target.is_file()):
                raise ValueError(f"{path!r} is not a file inside the project; give a relative path")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            target.write_bytes(content.encode(errors="replace"))
            if content.startswith("#!"):
                target.chmod(0o755)
            # Bytecode is trusted while the source keeps its size and its second.
            for compiled in target.parent.glob("__pycache__/*.pyc"):
                if compiled.name.startswith(f"{target.stem}.") and compiled == compiled.resolve():
                    compiled.unlink()
        except OSError as error:
            raise ValueError(f"cannot write {path!r} ({error.strerror}); give another path") from None

    async def shell(
        self, command: str, *, seconds: float | None, trace: Collection[str] = (), orders: object = None
    ) -> Run:
        """Runs `command` from the copy's root. `orders` is a literal for the injected code to read.

        Programs in other languages find the journal under $REBUT_JOURNAL.

        Raises GapError when Python loaded the project's code from outside the copy.
        """
        async with self._turn:
            with needing_room():
                result, journal = await self._run(command, seconds, trace, orders)
        executed: dict[str, set[int]] = {path: set() for path in trace}
        for event in journal:
            if stray := event.get("stray"):
                raise GapError(
                    f"{self.clean(str(stray))[:200]} was loaded from outside the copy, so the change was not "
                    "what ran; install the project editable (pip install -e)"
                )
            if isinstance(line := event.get("line"), int) and str(event.get("ran")) in executed:
                executed[event["ran"]].add(line)
        output = self.clean(result.output)
        return Run(result.status, output, result.stopped, result.seconds, executed, journal)

    async def _run(
        self, command: str, seconds: float | None, trace: Collection[str], orders: object
    ) -> tuple[sandbox.Result, list[dict[str, Any]]]:
        # Read back through this descriptor, whatever the command leaves under the file's name.
        descriptor, name = tempfile.mkstemp(prefix="journal-", dir=self._writable)
        with os.fdopen(descriptor, "rb") as file:
            for folder in (self.tools, *self._overlays):
                overlay.plan_run(folder, name, trace, orders)
            result = await sandbox.run(
                [_SHELL, "-c", command], self._policy(name), cwd=self.path, seconds=seconds
            )
            journal = await asyncio.to_thread(lambda: list(_events(file)))
        # A test that fails for want of room says nothing about the change.
        total, _, free = shutil.disk_usage(self.folder)
        if free < min(total, _NEARLY_FULL) and (not free or _NO_ROOM in f"{result.output}{journal}"):
            raise OSError(errno.ENOSPC, "the disk filled up while the project's code ran")
        return result, journal

    def clean(self, text: str) -> str:
        """Without granted values, and without the paths that differ from run to run."""
        text = mask(text, self._settings).replace(f"file://{self.path}/", "")
        text = text.replace(f"{self.path}/", "").replace(str(self.path), ".")
        text = re.sub(rf"{re.escape(str(self._writable))}(/\.\w+)?", "$TMPDIR", text)
        text = text.replace(f"{self.tools}/bin/", "").replace(str(self.tools), "$VIRTUAL_ENV")
        sites = [site for known in self._equipment.environments for site in known.interpreter.sites]
        for installed in (*sites, *self._equipment.node_modules.readable):
            text = text.replace(str(installed), installed.name)
        return text

    def _policy(self, journal: str) -> sandbox.Policy:
        grants, equipment, modules = self._settings.grants, self._equipment, self._equipment.node_modules
        readable = [self.tools, *self._overlays, *self.prebuilt, *modules.readable]
        hidden, env = modules.hidden, dict[str, str]()
        for environment in equipment.environments:
            own = environment.interpreter.policy(self._writable, environment.checkouts, self._settings)
            readable += [*own.readable, *environment.installs.dependencies]
            hidden += own.hidden
        for toolchain in equipment.toolchains.values():
            readable += toolchain.readable
            hidden += toolchain.hidden
            env |= toolchain.env
        return sandbox.Policy(
            self._writable,
            waived=self._settings.no_sandbox,
            readable=tuple(readable),
            hidden=tuple(hidden),
            env={
                # One order of sets and dicts on every side, or a test could differ by chance.
                "PYTHONHASHSEED": "0",
                "PYTHONUNBUFFERED": "1",
                # Installing rebut beside a project brings this plugin. It needs a network, and triples pytest's start.
                "PYTEST_ADDOPTS": "-p no:langsmith_plugin",
                **_granted(self._settings),
                **env,
                "GOCACHE": str(self.builds["go"]),
                "CARGO_TARGET_DIR": str(self.builds["rust"]),
                "REBUT_JOURNAL": journal,
                "PATH": f"{self.tools}/bin:{PATH}:{self.path}/node_modules/.bin",
                "VIRTUAL_ENV": str(self.tools),
            },
            ports=tuple(grants.ports),
            sockets=tuple(map(Path.expanduser, grants.sockets)),
        )


def mask(text: str, settings: Settings) -> str:
    """Puts its name in place of each granted variable's value, and of the password in one that is a URL."""
    secrets = {
        secret: f"${name}"
        for name, value in _granted(settings).items()
        for secret in (value, repr(value)[1:-1], *_URL_PASSWORD.findall(value))
        if len(secret) >= _SHORTEST_SECRET
    }
    pattern = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
    return re.sub(pattern, lambda match: secrets[match[0]], text) if secrets else text


def _granted(settings: Settings) -> dict[str, str]:
    return {name: os.environ[name] for name in settings.grants.env if name in os.environ}


def _events(journal: BinaryIO) -> Iterator[dict[str, Any]]:
    size = os.fstat(journal.fileno()).st_size
    data = journal.read(size) if size <= MAX_JOURNAL_BYTES else None
    if data is None or sum(map(data.count, b"{[\n")) > MAX_JOURNAL_PARTS:
        raise GapError(
            f"the record of the run is over the limit of {MAX_JOURNAL_BYTES:,} bytes or {MAX_JOURNAL_PARTS:,} "
            "lines, lists and tables; run fewer tests, with `test_args`"
        )
    for line in io.BytesIO(data):
        with suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict):
                yield event
