"""A Python installation: what of it the sandbox may read, and where it keeps its packages."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rebut.core import sandbox
from rebut.core.errors import GapError
from rebut.core.files import read_at_most
from rebut.core.paths import cache_folder, config_folder
from rebut.core.settings import Settings

# Where people keep index passwords and exported keys inside an environment.
_PRIVATE = ("pip.conf", ".condarc", ".env", "bin/*activate*", "conda-meta/state", "etc/conda")
_QUESTION = """
import json, os, site
sites = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
print("\\nrebut:" + json.dumps([os.path.dirname(os.__file__), sites + site.getsitepackages()]))
"""


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    home: Path
    """The folder of the installation's own executable, as pyvenv.cfg means it."""
    library: str = ""
    """The name of the standard library's folder, such as python3.12."""
    sites: tuple[Path, ...] = ()

    @classmethod
    def at(cls, executable: Path) -> "Interpreter | None":
        """Judged from its files, without running it. None unless a standard library stands behind it."""
        if not executable.is_file() or not executable.resolve().name.lower().startswith(("python", "pypy")):
            return None
        executable = executable.parent.resolve() / executable.name
        real = executable.resolve()
        homes = [real.parent]
        if (config := read_at_most(executable.parent.parent / "pyvenv.cfg", 100_000)) is not None:
            named = re.findall(r"^home *= *([^\0\n]+)$", os.fsdecode(config), re.MULTILINE)
            homes += [Path(os.path.realpath(home.strip())) for home in named]
        else:
            executable = real
        installed = (home for home in homes if any(home.parent.glob("lib*/py*3*/os.py")))
        return next((cls(executable, home) for home in installed), None)

    @property
    def prefixes(self) -> tuple[Path, Path]:
        return self.executable.parent.parent, self.home.parent

    def has(self, package: str) -> bool:
        return any((site / package).is_dir() for site in self.sites)

    def policy(self, root: Path, checkouts: Sequence[Path], settings: Settings) -> sandbox.Policy:
        parts = [part for prefix in self.prefixes for part in _parts(prefix, checkouts)]
        readable = [path for path in (self.executable, *parts, *self.sites) if not exposes(path, checkouts)]
        private = [path for prefix in self.prefixes for name in _PRIVATE for path in prefix.glob(name)]
        hidden = [
            *checkouts,
            config_folder(),
            cache_folder(),
            *(path for path in private if not path.is_symlink()),
        ]
        return sandbox.Policy(root, tuple(readable), tuple(hidden), waived=settings.no_sandbox)

    async def examined(self, scratch: Path, checkouts: Sequence[Path], settings: Settings) -> "Interpreter":
        """With the facts that only it can tell, asked for in the sandbox."""
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            # Only names, from which it works out the user's site-packages. The home stays hidden.
            env = {key: os.environ[key] for key in ("HOME", "PYTHONUSERBASE") if key in os.environ}
            policy = replace(self.policy(Path(name), checkouts, settings), env=env)
            command = [str(self.executable), "-c", _QUESTION]
            result = await sandbox.run(command, policy, cwd=Path(name), seconds=60)
        if not (answer := re.search(r"^rebut:(.+)", result.output, re.MULTILINE)):
            cause = " ".join(result.output.split())[-200:]
            raise GapError(
                f"{self.executable} does not start in the sandbox ({cause}); "
                "repair it, or name another in the `python` setting"
            )
        library, named = json.loads(answer[1])
        sites = (Path(site).resolve() for site in named)
        real = dict.fromkeys(site for site in sites if site.is_dir() and site.name.endswith("-packages"))
        return replace(self, library=Path(library).name, sites=tuple(real))


def exposes(path: Path, checkouts: Sequence[Path]) -> bool:
    """Whether reading all under `path` would show a checkout, the home folder or other programs' data."""
    guarded = (*checkouts, Path.home().resolve() / ".local")
    return any(folder.is_relative_to(path.resolve()) for folder in guarded)


def _parts(prefix: Path, checkouts: Sequence[Path]) -> Iterator[Path]:
    if exposes(prefix, checkouts):
        for pattern in ("pyvenv.cfg", "lib*/python3*", "lib*/libpython*"):
            yield from prefix.glob(pattern)
    else:
        yield prefix
