"""Compiled dependencies for Go and Rust, kept between reviews.

They are built in a workspace where none of the project's code runs, and every other run only reads them.
"""

import fcntl
import os
import re
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rebut.core.bench import copying
from rebut.core.bench.packages import Package, table
from rebut.core.snapshot import Tree
from rebut.core.store import digest

_KEPT_SECONDS = 14 * 86400
# The tools replace these whole, if at all, so a link will do.
_LINKED = re.compile(r"-[ad]$|/deps/lib[^/]*\.(rlib|rmeta|so|dylib)$")
_GO_JOB = (
    "go build testing/internal/testdeps $(GOCACHE=$TMPDIR/list go list -e -deps -test -f "
    "'{{if and (not .Incomplete) (or .Standard (and .Module .Module.Version (not .Module.Replace)))}}"
    "{{.ImportPath}}{{end}}' ./... | grep -v ' ')"
)
_CARGO_INPUT = re.compile(r"(^|/)(Cargo\.(toml|lock)|\.cargo/config(\.toml)?)$")
_OUTSIDE_CRATE = re.compile(rb'\b(version|git) *=|= *"[\d^~=<>*]')


@dataclass(frozen=True)
class GoBuild:
    """Go files its results by content and runs nothing that it compiles, so all projects share one folder."""

    folder: Path
    packages: Sequence[Package]

    def pending(self) -> list[str]:
        return [_within(package, _GO_JOB) for package in self.packages]

    def fill(self, tree: Tree, checkout: Path, copy: Path, products: Sequence[str]) -> None:
        copying.check_out(tree, checkout, copy, products)

    def lay(self, target: Path) -> None:
        _lay(self.folder, target)
        (target / "trim.txt").write_text(f"{time.time():.0f}")  # Or go would clear out what looks old.

    def keep(self, built: Path, done: Sequence[str]) -> None:
        _keep(self.folder, built, lambda _: True)


@dataclass(frozen=True)
class CargoBuild:
    """cargo runs build scripts and macros, so it is given the manifests alone, which also name the folder."""

    folder: Path
    packages: Sequence[Package]
    inputs: Sequence[str]
    own: Sequence[str]

    @classmethod
    def of(cls, tree: Tree, packages: Sequence[Package], keep: Path, context: object) -> "CargoBuild":
        inputs = {path: entry.id for path, entry in tree.entries.items() if _CARGO_INPUT.search(path)}
        manifests = [path for path in inputs if path.endswith("Cargo.toml")]
        own = [str(table(tree, path, "package").get("name")) for path in manifests]
        needs = ((tree.read(path) or b"").partition(b"dependencies")[2] for path in manifests)
        folder = keep / f"built-{digest(context, inputs)[:16]}"
        return cls(folder, packages if any(map(_OUTSIDE_CRATE.search, needs)) else [], list(inputs), own)

    def pending(self) -> list[str]:
        jobs = (_within(package, "cargo test --no-run") for package in self.packages)
        return [job for job in jobs if not (self.folder / digest(job)).exists()]

    def fill(self, tree: Tree, checkout: Path, copy: Path, products: Sequence[str]) -> None:
        files = {path: b"fn main() {}\n" for path in tree.entries if path.endswith(".rs")}
        files |= {name: (checkout / name).read_bytes() for name in products if name.endswith("Cargo.lock")}
        for path, content in (files | {path: tree.read(path) or b"" for path in self.inputs}).items():
            if target := copying.inside(copy, path):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)

    def lay(self, target: Path) -> None:
        _lay(self.folder, target)

    def keep(self, built: Path, done: Sequence[str]) -> None:
        """The empty stand-ins for the project's crates must never pass for fresh."""
        names = "|".join(re.sub(r"\W|_", ".", name) for name in self.own)
        stand_in = re.compile(rf"/(lib)?({names})-[0-9a-f]{{16}}|/build/({names})/|/debug/[^/]*$")
        _keep(self.folder, built, lambda path: not stand_in.search(path))
        for job in done:
            (self.folder / digest(job)).touch()


Build = GoBuild | CargoBuild


def _within(package: Package, command: str) -> str:
    return f"cd {shlex.quote(f'./{package.folder}')} && {command}"


def _lay(folder: Path, target: Path) -> None:
    def place(file: str, copy: str) -> None:
        if _LINKED.search(file):
            Path(copy).symlink_to(file)
        else:
            shutil.copy2(file, copy)  # With its time, which cargo compares.

    with _locked(folder, fcntl.LOCK_SH):
        shutil.copytree(folder / "files", target, copy_function=place)


def _keep(folder: Path, built: Path, wanted: Callable[[str], bool]) -> None:
    with _locked(folder, fcntl.LOCK_EX):
        for file in (Path(above, name) for above, _, names in os.walk(built) for name in names):
            if file.is_file() and not file.is_symlink() and wanted(f"/{file.relative_to(built)}"):
                kept = folder / "files" / file.relative_to(built)
                kept.parent.mkdir(parents=True, exist_ok=True)
                Path(shutil.copy2(file, folder / "draft")).replace(kept)
    for lock in folder.parent.glob("built-*/lock"):
        with suppress(OSError):
            if lock.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(lock.parent)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    """The lock's time tells when the folder was last used."""
    (folder / "files").mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as file:
        fcntl.flock(file, how)
        yield
