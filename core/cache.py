"""The cache folder, which runs share: where it may be, and the limit on its size."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from rebut.core.paths import cache_folder
from rebut.core.scratch import locked, remove

RECORDS, BUILDS = "v1", "builds"
_HELD_BY, _DOOMED = "held-by-", "doomed-"
_HOUR = 3600
_FEW_FILES = 5000


class _Entry(NamedTuple):
    """What is removed in one piece: a file, or a folder of compiled dependencies."""

    used: float
    size: int
    files: int
    path: Path


def cache_outside(repo: Path) -> Path | None:
    """None where it lies in the work tree, since the change could supply its own answers and builds there."""
    cache = cache_folder().resolve()
    return None if cache.is_relative_to(repo) else cache


def hold(build: Path, scratch: Path) -> None:
    """Keeps a folder of builds from being pruned for as long as a run's scratch folder lasts."""
    build.parent.mkdir(parents=True, exist_ok=True)
    with locked(build.parent, fcntl.LOCK_EX):
        build.mkdir(exist_ok=True)
        own = build / f"{_HELD_BY}{scratch.name}"
        for mark in build.glob(f"{_HELD_BY}*"):
            if mark == own or not mark.exists():
                mark.unlink()
        own.symlink_to(scratch)


def prune(megabytes: int) -> None:
    """Removes what was used longest ago until the rest fits. The gates bound their own folder."""
    cache = cache_folder().resolve()
    stamp = cache / RECORDS / "pruned"
    with suppress(OSError):
        if stamp.exists() and time.time() - stamp.stat().st_mtime < _HOUR:
            return
        entries = sorted(_entries(cache), reverse=True)
        if sum(entry.files for entry in entries) > _FEW_FILES:  # too slow to measure after every run
            stamp.parent.mkdir(exist_ok=True)
            stamp.touch()
        room = megabytes * 1_000_000
        for entry in entries:
            left_by_a_killed_run = entry.path.name.startswith((_DOOMED, "."))
            if entry.size <= room and not left_by_a_killed_run:
                room -= entry.size
            else:
                with suppress(OSError):
                    (_evict_build if entry.path.parent == cache / BUILDS else _evict_record)(entry.path)


def _entries(cache: Path) -> Iterator[_Entry]:
    for kind in (cache / RECORDS).glob("*/*"):
        yield from _files(kind)
    for prefix in ("built-", _DOOMED):
        for build in (cache / BUILDS).glob(f"{prefix}*"):
            files = list(_files(build))
            used = max((file.used for file in files), default=0)
            yield _Entry(used, sum(file.size for file in files), len(files), build)


def _files(folder: Path) -> Iterator[_Entry]:
    for path in (Path(above, name) for above, _, names in os.walk(folder) for name in names):
        with suppress(OSError):
            about = path.lstat()
            yield _Entry(about.st_mtime, max(about.st_size, about.st_blocks * 512), 1, path)


def _evict_record(file: Path) -> None:
    with locked(file.parent, fcntl.LOCK_EX):  # as its writers do, so a draft that is still there is abandoned
        file.unlink()
    file.parent.rmdir()
    file.parent.parent.rmdir()


def _evict_build(build: Path) -> None:
    with locked(build.parent, fcntl.LOCK_EX):
        if any(mark.exists() for mark in build.glob(f"{_HELD_BY}*")):
            return
        doomed = build.rename(
            build.with_name(f"{_DOOMED}{uuid4().hex}")
        )  # half a build must not pass for one
    remove(doomed)
