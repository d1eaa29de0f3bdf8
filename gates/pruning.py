"""Bounds the gates' folder. A conversation goes whole, and only under its lock."""

import os
import time
from contextlib import suppress

from rebut.core.errors import UsageError
from rebut.gates.kept import TREES, files_of
from rebut.gates.log import Log, read_state
from rebut.gates.places import PROJECT_LOG, conversations_in, logs_folder

_HOUR, _DAY = 3600, 24 * 3600
_KEPT_SECONDS = 30 * _DAY
_MOST_BYTES = 500_000_000
_MOST_ROUNDS = 20  # of making room: each reads all the logs of a project again
_LEFT_ALONE = (OSError, UsageError)  # another process has got there first, or it is a newer rebut's


def prune() -> None:
    """Once an hour at most. The caller must hold no log's lock."""
    stamp = os.path.join(logs_folder(), "pruned")
    with suppress(*_LEFT_ALONE):
        if os.path.exists(stamp) and _idle(stamp) < _HOUR:
            return
        with open(stamp, "wb"):
            os.utime(stamp)
        projects = _within(os.path.join(logs_folder(), "projects"))
        for folder in projects:
            for log in conversations_in(folder):
                _drop_conversation(log, after=_KEPT_SECONDS)
            _drop_unused(folder)
        _make_room(projects)
        _drop_pointers(projects)


def _make_room(projects: list[str]) -> None:
    """The longest idle go first. One that was used within a day is live, and stays."""
    sizes = {folder: _size(folder) for folder in projects}
    logs = [log for folder in projects for log in conversations_in(folder) if _idle(log) >= _DAY]
    logs.sort(key=_idle, reverse=True)
    step = len(logs) // _MOST_ROUNDS + 1
    while logs and sum(sizes.values()) > _MOST_BYTES:
        oldest, logs = logs[:step], logs[step:]
        for log in oldest:
            _drop_conversation(log, after=_DAY)
        for folder in set(map(os.path.dirname, oldest)):
            _drop_unused(folder)
            sizes[folder] = _size(folder)


def _drop_conversation(log: str, *, after: int) -> None:
    with suppress(*_LEFT_ALONE):
        if _idle(log) < after:
            return
        with Log(log):
            if _idle(log) >= after:  # it may have woken while we waited
                for path in _within(os.path.dirname(log)):
                    if path.startswith(f"{log}."):
                        os.unlink(path)
                os.unlink(log)


def _drop_unused(folder: str) -> None:
    """The kept trees that no conversation needs, and then a project of which nothing is worth keeping."""
    trees, shared = os.path.join(folder, TREES), os.path.join(folder, PROJECT_LOG)
    with suppress(*_LEFT_ALONE):
        logs = conversations_in(folder)
        needed = {
            file for log in logs for name in read_state(log).kept_trees for file in files_of(trees, name)
        }
        for path in _within(trees):
            if os.path.basename(path) not in needed and _idle(path) > _HOUR:  # or it is about to be logged
                os.unlink(path)
        state = read_state(shared)
        is_idle = all(_idle(path) > _KEPT_SECONDS for path in _within(folder) if path != trees)
        if is_idle and not (logs or _within(trees) or state.spec or state.switch is not None):
            from shutil import rmtree

            rmtree(folder)


def _drop_pointers(projects: list[str]) -> None:
    logs = {os.path.basename(log) for folder in projects for log in conversations_in(folder)}
    for pointer in _within(os.path.join(logs_folder(), "conversations")):
        if f"conversation-{os.path.basename(pointer)}.jsonl" not in logs and _idle(pointer) > _DAY:
            os.unlink(pointer)


def _within(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []


def _idle(path: str) -> float:
    return time.time() - os.path.getmtime(path)


def _size(folder: str) -> int:
    size = 0
    for path in [*_within(folder), *_within(os.path.join(folder, TREES))]:
        with suppress(FileNotFoundError):
            size += os.path.getsize(path)
    return size
