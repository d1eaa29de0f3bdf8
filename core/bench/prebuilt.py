# ruff: noqa: PTH115, PTH208, PTH211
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
from uuid import uuid4

from rebut.core.bench import copying
from rebut.core.bench.packages import Package, table
from rebut.core.snapshot import Tree
from rebut.core.store import digest

# rustc replaces these whole, if at all, so a link will do.
_LINKED = re.compile(r"/deps/lib[^/]*\.(rlib|rmeta|so|dylib)$")
# Without its index, go keeps nothing of the project's own packages. The last step fails if a module is missing.
_GO_JOB = """list() { GODEBUG=goindex=0 go list "$@"; }
wanted="testing/internal/testdeps $(list -e -f '{{.Imports}} {{.TestImports}} {{.XTestImports}}' ./... |
  tr -s '[] ' '\\n' | grep '^[a-z]' | sort -u)"
go build $(list -e -deps -f '{{if and (not .Incomplete) (or .Standard (and .Module .Module.Version
  (not .Module.Replace)))}}{{.ImportPath}}{{end}}' $wanted) && list -deps $wanted >/dev/null"""
_GO_IMPORT = r'^(import)?[[:space:]]+([[:alnum:]_.]+ )?"[^" ]+"[[:space:]]*(//.*)?$'
_CARGO_INPUT = re.compile(r"(^|/)(Cargo\.(toml|lock)|\.cargo/config(\.toml)?)$")
_OUTSIDE_CRATE = re.compile(rb'\b(version|git) *=|= *"[\d^~=<>*]')


@dataclass(frozen=True)
class GoBuild:
    """Go files its results by content and runs nothing that it compiles, so all projects share one folder."""

    folder: Path
    packages: Sequence[Package]
    spares: Path
    """Used caches. Each has a thousand links and more, which are slow to remove and quick to check."""

    def pending(self, tree: Tree) -> dict[str, str]:
        imports = {match.text.strip() for match in tree.grep("-E", _GO_IMPORT, paths=["*.go"], limit=200_000)}
        modules = [entry.id for path, entry in tree.entries.items() if path.endswith(("go.mod", "go.work"))]
        return _not_done(self.folder, self.packages, _GO_JOB, digest(sorted(imports), modules))

    def fill(self, tree: Tree, checkout: Path, copy: Path, products: Sequence[str]) -> None:
        copying.check_out(tree, checkout, copy, products)

    def lay(self, target: Path) -> None:
        for spare in self.spares.glob("*"):
            with suppress(FileNotFoundError):  # Another workspace took it.
                spare.rename(target)
                break
        target.mkdir(exist_ok=True)
        with _locked(self.folder, fcntl.LOCK_SH):
            for part in self.folder.glob("files/??"):
                (folder := target / part.name).mkdir(exist_ok=True)
                for name in set(os.listdir(part)).difference(os.listdir(folder)):
                    os.symlink(f"{part}/{name}", f"{folder}/{name}")
        (target / "trim.txt").write_text(f"{time.time():.0f}")  # Or go would clear out what looks old.

    def keep(self, built: Path, done: Sequence[str]) -> None:
        _keep(self.folder, built, done, lambda _: True)

    def release(self, used: Path) -> None:
        """Sets it aside once all that a run wrote in it is gone."""
        with suppress(OSError):
            _leave_only_links(used, self.folder / "files", depth=1)
            self.spares.mkdir(exist_ok=True)
            used.rename(self.spares / uuid4().hex)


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

    def pending(self, tree: Tree) -> dict[str, str]:
        return _not_done(self.folder, self.packages, "cargo test --no-run")

    def fill(self, tree: Tree, checkout: Path, copy: Path, products: Sequence[str]) -> None:
        files = {path: b"fn main() {}\n" for path in tree.entries if path.endswith(".rs")}
        files |= {name: (checkout / name).read_bytes() for name in products if name.endswith("Cargo.lock")}
        for path, content in (files | {path: tree.read(path) or b"" for path in self.inputs}).items():
            if target := copying.inside(copy, path):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)

    def lay(self, target: Path) -> None:
        def place(file: str, copy: str) -> None:
            if _LINKED.search(file):
                Path(copy).symlink_to(file)
            else:
                shutil.copy2(file, copy)  # With its time, which cargo compares.

        with _locked(self.folder, fcntl.LOCK_SH):
            shutil.copytree(self.folder / "files", target, copy_function=place)

    def keep(self, built: Path, done: Sequence[str]) -> None:
        """The empty stand-ins for the project's crates must never pass for fresh."""
        names = "|".join(re.sub(r"\W|_", ".", name) for name in self.own)
        stand_in = re.compile(rf"/(lib)?({names})-[0-9a-f]{{16}}|/build/({names})/|/debug/[^/]*$")
        _keep(self.folder, built, done, lambda path: not stand_in.search(path))


Build = GoBuild | CargoBuild


def _not_done(folder: Path, packages: Sequence[Package], command: str, inputs: str = "") -> dict[str, str]:
    """The command for each package, under the name of the file that marks it as done."""
    jobs = (f"cd {shlex.quote(f'./{package.folder}')} || exit\n{command}" for package in packages)
    return {mark: job for job in jobs if not (folder / (mark := digest(job, inputs))).exists()}


def _leave_only_links(used: Path, original: Path, depth: int) -> None:
    """Raises OSError where the folder is no longer as Go makes it."""
    if used.is_symlink():
        raise NotADirectoryError(used)
    used.chmod(0o755)
    for entry in list(os.scandir(used)):
        if entry.is_dir(follow_symlinks=False):
            _leave_only_links(Path(entry), original / entry.name, 0) if depth else shutil.rmtree(entry)
        elif depth or not entry.is_symlink() or os.readlink(entry) != f"{original}/{entry.name}":
            Path(entry).unlink()


def _keep(folder: Path, built: Path, done: Sequence[str], wanted: Callable[[str], bool]) -> None:
    with _locked(folder, fcntl.LOCK_EX):
        for file in (Path(above, name) for above, _, names in os.walk(built) for name in names):
            if file.is_file() and not file.is_symlink() and wanted(f"/{file.relative_to(built)}"):
                kept = folder / "files" / file.relative_to(built)
                kept.parent.mkdir(parents=True, exist_ok=True)
                Path(shutil.copy2(file, folder / "draft")).replace(kept)
        for mark in done:
            (folder / mark).touch()


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    """The lock's time tells when the folder was last used."""
    (folder / "files").mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as file:
        fcntl.flock(file, how)
        yield
