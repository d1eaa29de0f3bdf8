"""Measures a run's memory, disk and output. RLIMIT_AS would break runtimes that reserve address space."""

import os
import stat
import time

from . import Request
from .processes import Process, descendants, share_of_memory

KEPT = 4 << 20
TICK = 0.05
MOST_PROCESSES = 2048  # Each costs kernel memory that no resident size shows.


class Output:
    """Keeps the head and the tail of a stream."""

    def __init__(self, limit: int) -> None:
        self.half = min(limit, KEPT) // 2
        self.head, self.tail = bytearray(), bytearray()
        self.total = 0

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        room = self.half - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        del self.tail[: max(0, len(self.tail) - self.half - 1)]

    def kept(self) -> bytes:
        missing = self.total - len(self.head) - len(self.tail)
        note = f"\n[{missing} bytes left out]\n" if missing else ""
        return bytes(self.head + note.encode() + self.tail)


class Meter:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.private: int | None = None
        """The file system behind the run's own /tmp and /dev/shm, where it has them."""
        self.used_at_start = _used(request.root)

    def wait_for_memory(self) -> None:
        """Returns when the limit is passed."""
        limit = self.request.memory
        while True:
            started = time.thread_time()
            processes = descendants()
            if len(processes) > MOST_PROCESSES:
                return
            if sum(process.resident for process in processes) > limit < sum(map(share_of_memory, processes)):
                return
            _rest(started)

    def wait_for_disk(self) -> None:
        """Returns when the limit is passed."""
        while True:
            started = time.thread_time()
            if self._disk(descendants()) > self.request.disk:
                return
            _rest(started)

    def filled_disk(self) -> bool:
        """For a run that has ended. Walking a large tree is slow, and needless if little was written."""
        change = abs(_used(self.request.root) - self.used_at_start) + self._private()
        return change > self.request.disk / 100 and self._disk([]) > self.request.disk

    def _private(self) -> int:
        return 0 if self.private is None else _used(self.private)

    def _disk(self, processes: list[Process]) -> int:
        sizes = {}
        folders = [self.request.root]
        while folders:
            for path, status in _entries(folders.pop(), follow=False):
                sizes[status.st_dev, status.st_ino] = status.st_blocks
                if stat.S_ISDIR(status.st_mode):
                    folders.append(path)
        for process in processes:  # Files that are deleted, but still open.
            for _, status in _entries(f"/proc/{process.pid}/fd", follow=True):
                if not status.st_nlink:
                    sizes[status.st_dev, status.st_ino] = status.st_blocks
        return sum(sizes.values()) * 512 + self._private()


def _rest(started: float) -> None:
    """Measuring takes at most a twentieth of a core."""
    time.sleep(max(TICK, 20 * (time.thread_time() - started)))


def _used(file_system: str | int) -> int:
    status = os.statvfs(file_system)
    return (status.f_blocks - status.f_bfree) * status.f_frsize


def _entries(folder: str, *, follow: bool) -> list[tuple[str, os.stat_result]]:
    """The run goes on meanwhile, so anything may vanish."""
    try:
        paths = [f"{folder}/{name}" for name in os.listdir(folder)]
    except OSError:
        return []
    found = []
    for path in paths:
        try:
            found.append((path, os.stat(path, follow_symlinks=follow)))
        except OSError:
            continue
    return found
