"""Fills a copy: a tree's files, its submodules, and the build products that git ignores."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from rebut.core.errors import GapError
from rebut.core.filekinds import is_generated, is_secret
from rebut.core.git import Git, GitError
from rebut.core.snapshot import Tree
from rebut.core.snapshot.objects import SUBMODULE, Objects

MAX_PRODUCT_BYTES = 1_000_000_000
# Known by name, because any other ignored file may hold a secret.
_PRODUCT = re.compile(
    r"\.(so(\.\d+)*|dylib|mo|qm)$|(^|/)(_\w*version\w*\.pyi?|version\.py|VERSION|(parse|lex|yacc)tab\.py)$"
    r"|\.egg-info/(PKG-INFO|[a-z_]+\.txt)$|(^|/)(Cargo\.lock|go\.work(\.sum)?)$"
)
_NEVER_ENTERED = re.compile(r"\..*|node_modules|__pycache__|site-packages|build|dist|target|htmlcov")


def inside(folder: Path, path: str) -> Path | None:
    """Where `path` really leads from `folder`, or None when that is outside it."""
    target = Path(os.path.realpath(folder / path))
    return target if target.is_relative_to(folder) else None


def build_products(checkout: Path) -> list[str]:
    ignored = Git(checkout).fields(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    names = {name for entry in ignored for name in _files(checkout, os.fsdecode(entry).rstrip("/"))}
    products = sorted(n for n in names if (_PRODUCT.search(n) or is_generated(n)) and not is_secret(n))
    if sum((checkout / name).stat().st_size for name in products) > MAX_PRODUCT_BYTES:
        raise GapError(
            f"the ignored build products are larger than the limit of {MAX_PRODUCT_BYTES:,} bytes; "
            "remove those that the tests do not need"
        )
    return products


def _files(checkout: Path, name: str) -> Iterator[str]:
    path = checkout / name
    with suppress(OSError):
        mode = path.lstat().st_mode
        if stat.S_ISREG(mode):
            yield name
        elif stat.S_ISDIR(mode) and not _NEVER_ENTERED.fullmatch(path.name):
            children = [child.name for child in path.iterdir()]
            if not {"pyvenv.cfg", "conda-meta", ".git"}.intersection(children):
                for child in children:
                    yield from _files(checkout, f"{name}/{child}")


def check_out(tree: Tree, checkout: Path, copy: Path, products: Iterable[str] = ()) -> None:
    tree.export(copy)
    for path, entry in tree.entries.items():
        source, target = inside(checkout, path) if entry.mode == SUBMODULE else None, copy / path
        if source and (source / ".git").exists() and inside(copy, path) == target:
            with (
                suppress(GitError),  # Left empty, as git leaves a submodule whose commit it lacks.
                tempfile.TemporaryDirectory(dir=tree.objects.scratch) as scratch,
                closing(Objects(Git(source), Path(scratch))) as objects,
            ):
                check_out(objects.tree(entry.id), source, target)
    for name in products:
        target = copy / name
        if inside(copy, name) == target and not target.exists():
            with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(checkout / name, target)


def duplicate(source: Path, copy: Path) -> None:
    """The project's code has run in `source`, so links are not followed and special files not opened."""

    def regular(file: str, target: str) -> None:
        if Path(file).is_file():
            shutil.copy2(file, target)

    shutil.copytree(source, copy, symlinks=True, copy_function=regular)


def stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """The size and time of each file, and of all files in each folder but its bytecode."""
    found = []
    for path in paths:
        with suppress(OSError):
            if path.is_dir() and not path.is_symlink():
                found += stamps(sorted(child for child in path.iterdir() if child.name != "__pycache__"))
            else:
                about = path.stat()
                found.append((str(path), about.st_size, about.st_mtime_ns))
    return found
