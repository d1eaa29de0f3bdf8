"""Reads how the project, and any dependency that is installed editable, is linked into an environment."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rebut.core.bench.interpreter import Interpreter, exposes

# The import hooks of setuptools ('name': '/path') and of the editables package (map_module('name', '/path')).
_MAPPING = re.compile(r"""['"]([\w.]+)['"][:,] ['"](/[^'"]+)['"]""")


@dataclass
class Installs:
    folders: list[str] = field(default_factory=list)
    """The repository's folders that are on the import path."""
    modules: dict[str, str] = field(default_factory=dict)
    """Modules that an import hook maps to a place in the repository."""
    copied: set[str] = field(default_factory=set)
    """Modules of which the environment holds a copy, installed from the repository."""
    dependencies: list[Path] = field(default_factory=list)
    """Packages of other projects that are installed editable."""
    scripts: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each command's module and function."""


def read_installs(interpreter: Interpreter, checkouts: Sequence[Path]) -> Installs:
    installs = Installs()
    for site in interpreter.sites:
        for module, target in _links(site):
            if any(map(target.is_relative_to, interpreter.sites)):
                continue
            if (path := _in_repository(target, checkouts)) is None:
                if not exposes(target, checkouts):
                    found = [target, Path(f"{target}.py")] if module else _importable(target)
                    installs.dependencies += filter(Path.exists, found)
            elif module:
                installs.modules[module] = path
            else:
                installs.folders.append(path)
    for distribution in distributions(path=list(map(str, interpreter.sites))):
        for script in distribution.entry_points.select(group="console_scripts"):
            installs.scripts.setdefault(Path(script.name).name, (script.module, script.attr))
        if (origin := _origin(distribution)) and _in_repository(origin, checkouts) is not None:
            installs.copied |= {
                module_name(file.parts)
                for file in distribution.files or ()
                if file.suffix == ".py" and not file.stem.endswith(("version", "version__"))
            }
    return installs


def module_name(parts: Sequence[str]) -> str:
    return ".".join(parts).removesuffix(".py").removesuffix(".__init__")


def _links(site: Path) -> Iterator[tuple[str, Path]]:
    """Each module that is mapped to a place and, with no name, each folder that is added to the path."""
    for file in sorted([*site.glob("*.pth"), *site.glob("*.egg-link")]):
        lines = os.fsdecode(file.read_bytes()).splitlines()
        for line in filter(None, lines[:1] if file.suffix == ".egg-link" else lines):
            if hook := re.match(r"import (_\w+)", line):
                with suppress(OSError):
                    for module, target in _MAPPING.findall(
                        os.fsdecode((site / f"{hook[1]}.py").read_bytes())
                    ):
                        yield module, Path(target).resolve()
            elif not line.startswith(("#", "import ", "import\t")):
                yield "", (site / line.rstrip()).resolve()


def _importable(folder: Path) -> list[Path]:
    """Not the whole folder, which may be another project's root with its .env file."""
    packages = [file.parent for depth in ("*", "*/*") for file in folder.glob(f"{depth}/__init__.py")]
    found = [*packages, *folder.glob("*.py"), *folder.glob("*.so"), *folder.glob("*.egg-info")]
    return sorted(path for path in found if not path.is_symlink() and path.parent not in packages)


def _in_repository(target: Path, checkouts: Sequence[Path]) -> str | None:
    return next((str(target.relative_to(top)) for top in checkouts if target.is_relative_to(top)), None)


def _origin(distribution: Distribution) -> Path | None:
    """The local folder or file that a distribution was installed from, unless it is editable."""
    with suppress(ValueError, KeyError):
        about = json.loads(distribution.read_text("direct_url.json") or "")
        if about["url"].startswith("file:") and not about.get("dir_info", {}).get("editable"):
            return Path(unquote(urlsplit(about["url"]).path)).resolve()
    return None
