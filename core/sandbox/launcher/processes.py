"""Finds, measures and ends the processes of a run. Orphans are adopted by the supervisor, so none is lost."""

import os
import sys

from .kernel import SIGKILL, read

LINUX = sys.platform == "linux"


class Process:
    def __init__(self, pid: int, parent: int, group: int, resident: int) -> None:
        self.pid, self.parent, self.group, self.resident = pid, parent, group, resident


def look_up(pid: int) -> Process | None:
    try:
        fields = read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    except OSError:
        return None
    return Process(pid, int(fields[1]), int(fields[2]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))


def is_descendant(pid: int) -> bool:
    while process := look_up(pid):
        if (pid := process.parent) == os.getpid():
            return True
    return False


def descendants() -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in _everyone():
        children.setdefault(process.parent, []).append(process)
    found = children.pop(os.getpid(), [])
    for process in found:
        found += children.pop(process.pid, [])
    return found


def _everyone() -> list[Process]:
    if LINUX:
        return [process for name in os.listdir("/proc") if name.isdigit() and (process := look_up(int(name)))]
    with os.popen("/bin/ps -axo pid=,ppid=,pgid=,rss=") as table:
        rows = [map(int, row.split()) for row in table]
    return [Process(pid, parent, group, kibibytes << 10) for pid, parent, group, kibibytes in rows]


def share_of_memory(process: Process) -> int:
    """Slower than the resident size, but counts a page that forks share only once."""
    try:
        return int(read(f"/proc/{process.pid}/smaps_rollup").partition(b"\nPss:")[2].split()[0]) << 10
    except (OSError, IndexError):
        return process.resident


def wait_for(child: int) -> int:
    """Reaps orphans meanwhile. Gives the status as a shell would."""
    while (ended := os.wait())[0] != child:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def end_all(first: int) -> None:
    """Kills whole groups, which a process cannot outrun by forking, until no child is left."""
    if not LINUX:  # Nobody adopts orphans there, but most stay in the first process's group.
        kill(-first)
    try:
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for process in descendants():
                kill(process.pid if process.group == os.getpgrp() else -process.group)
            os.wait()
    except ChildProcessError:
        pass


def kill(target: int) -> None:
    try:
        os.kill(target, SIGKILL)
    except OSError:
        pass
