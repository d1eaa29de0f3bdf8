"""The added layer where user namespaces work: a file system, a network and a process table of its own."""

import _socket
import os
import struct

from . import DEVICES, Request, within
from .kernel import AT_EMPTY_PATH, AT_FDCWD, PR_SET_PDEATHSIG, SIGKILL, call, read, write
from .processes import wait_for

NEW_USER, NEW_MOUNT, NEW_NET, NEW_PID, NEW_IPC = 0x10000000, 0x20000, 0x40000000, 0x20000000, 0x8000000
READ_ONLY, NO_SUID, NO_DEV, NO_EXEC, MS_REC, MS_PRIVATE = 1, 2, 4, 8, 0x4000, 0x40000
AT_RECURSIVE, OPEN_TREE_CLONE, MOVE_MOUNT_F_EMPTY_PATH, MNT_DETACH = 0x8000, 1, 4, 2
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
DEVICE_LINKS = {
    "/dev/ptmx": "pts/ptmx",
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "fd/0",
    "/dev/stdout": "fd/1",
    "/dev/stderr": "fd/2",
}
PRIVATE = ["/tmp", "/var/tmp", "/dev/shm"]


def enter(request: Request) -> None:
    """Returns in the first process of the new namespaces. The kernel kills all the others when it ends."""
    layout = request.layout + [(path, "none") for path in _exposed_sockets(request)]
    user, group = os.geteuid(), os.getegid()
    call("unshare", NEW_USER | NEW_MOUNT | NEW_NET | NEW_PID | NEW_IPC)
    write("/proc/self/setgroups", "deny")
    write("/proc/self/uid_map", f"{user} {user} 1")
    write("/proc/self/gid_map", f"{group} {group} 1")
    continue_in_child()
    call("prctl", PR_SET_PDEATHSIG, SIGKILL)
    handle = _socket.socket()
    call("ioctl", handle.fileno(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    handle.close()
    _build_root(request, layout)


def continue_in_child() -> None:
    """The parent stays behind, reaps orphans, and exits with the child's status."""
    if child := os.fork():
        os.closerange(0, os.sysconf("SC_OPEN_MAX"))
        os._exit(wait_for(child))


def _exposed_sockets(request: Request) -> set[str]:
    """A read-only mount does not stop a connection, so the host's sockets in readable folders get covered."""
    rows = (row.split(None, 7) for row in os.fsdecode(read("/proc/net/unix")).split("\n"))
    names = {row[7] for row in rows if len(row) == 8 and row[7].startswith("/")}
    return {
        path
        for path in map(os.path.realpath, filter(os.path.exists, names))
        if path not in request.sockets
        and [access for folder, access in request.layout if within(path, folder)][-1:] == ["read"]
    }


def _build_root(request: Request, layout: list[tuple[str, str]]) -> None:
    call("mount", 0, "/", 0, MS_REC | MS_PRIVATE)
    mounts = [(path, _clone(path, READ_ONLY)) for path in DEVICES if os.path.exists(path)]
    for path, access in layout:
        if access != "none":
            mounts.append((path, _clone(path, NO_DEV | (READ_ONLY if access == "read" else 0))))
        else:
            mounts.append((path, None if os.path.isdir(path) else _clone("/dev/null", READ_ONLY | NO_DEV)))
    # Any folder will do to assemble the new root on, now that every source is held open.
    stage = request.root
    call("mount", "tmpfs", stage, "tmpfs", NO_SUID | NO_DEV, f"mode=755,size={request.disk + (1 << 20)}")
    for path in [*PRIVATE, "/proc", "/dev/pts"]:
        os.makedirs(stage + path)
    call("mount", "proc", stage + "/proc", "proc", READ_ONLY | NO_SUID | NO_DEV | NO_EXEC)
    call("mount", "devpts", stage + "/dev/pts", "devpts", NO_SUID | NO_EXEC, "newinstance,ptmxmode=666")
    for path, tree in mounts:
        _attach(tree, stage + path)
    os.chdir(stage)
    call("pivot_root", ".", ".")
    call("umount2", ".", MNT_DETACH)
    for link, target in (DEVICE_LINKS | request.links).items():
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)


def _clone(path: str, attributes: int) -> int | None:
    tree = call("open_tree", AT_FDCWD, path, OPEN_TREE_CLONE | AT_RECURSIVE | os.O_CLOEXEC)
    call(
        "mount_setattr", tree, "", AT_EMPTY_PATH | AT_RECURSIVE, struct.pack("Q24x", attributes | NO_SUID), 32
    )
    return tree


def _attach(tree: int | None, target: str) -> None:
    """Mounts a cloned tree, or else an empty folder."""
    if tree is None:
        call("mount", "tmpfs", target, "tmpfs", NO_SUID | NO_DEV, "mode=755,size=64k")
        return
    if os.path.isdir(tree):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target)
    call("move_mount", tree, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH)
    os.close(tree)
