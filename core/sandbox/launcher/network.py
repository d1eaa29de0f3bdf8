# ruff: noqa: PTH
"""The broker's sockets: a run without a network of its own reaches only its own servers and its grants."""

import _socket
import errno
import os

from . import Request, within
from .kernel import call, read
from .question import Question

LOCAL_V6 = (bytes(16), bytes(15) + b"\1")
MAPPED_V4 = bytes(10) + b"\xff\xff"
LISTEN = b"0A"


class Network:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.own: set[int] = set()

    def create(self, question: Question) -> None:
        family, kind = question.numbers[:2]
        descriptor = _loopback_socket(family, kind)
        self.own.add(os.fstat(descriptor).st_ino)
        question.give(descriptor, kind)

    def connect(self, question: Question) -> None:
        address = question.memory(1, min(max(question.numbers[2], 0), 128))
        family = int.from_bytes(address[:2], "little")
        if family == _socket.AF_UNIX and (path := address[2:].partition(b"\0")[0]):
            with question.locate(os.fsdecode(path)) as target:
                if not (within(target.real, self.request.root) or target.real in self.request.sockets):
                    raise OSError(errno.EACCES, "not granted")
                _connect(question, family, address[:2] + target.handle.encode())
        elif not _is_local(family, address):
            raise OSError(errno.ENETUNREACH, "no network")
        elif self._may_reach(int.from_bytes(address[2:4], "big")):
            _connect(question, family, address)
        else:
            raise OSError(errno.ECONNREFUSED, "not granted")

    def _may_reach(self, port: int) -> bool:
        if port in self.request.ports:
            return True
        listeners = _listeners(port)
        return bool(listeners) and listeners <= self.own


def _loopback_socket(family: int, kind: int) -> int:
    """Tied to loopback for good, so a server that listens on every address is still closed to the outside."""
    handle = _socket.socket(family, kind)
    handle.setsockopt(_socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo")
    return handle.detach()


def _is_local(family: int, address: bytes) -> bool:
    if family == _socket.AF_INET6 and address[8:20] != MAPPED_V4:
        return address[8:24] in LOCAL_V6
    host = {_socket.AF_INET: address[4:8], _socket.AF_INET6: address[20:24]}.get(family, b"")
    return host == bytes(4) or host[:1] == b"\x7f"


def _listeners(port: int) -> set[int]:
    """The inode of each socket that listens on this port."""
    found = set()
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table, "rb") as rows:
            next(rows)
            for fields in map(bytes.split, rows):
                if fields[3] != LISTEN:  # The kernel lists listeners first.
                    break
                if int(fields[1][-4:], 16) == port:
                    found.add(int(fields[9]))
    return found


def _connect(question: Question, family: int, address: bytes) -> None:
    try:
        descriptor = _borrow(question)
    except PermissionError:  # Docker's default profile refuses pidfd_getfd.
        _connect_stand_in(question, family, address)
    else:
        try:
            call("connect", descriptor, address, len(address))
        finally:
            os.close(descriptor)
    question.answer()


def _borrow(question: Question) -> int:
    process = call("pidfd_open", int(_field(f"/proc/{question.thread}/status", b"Tgid")))
    try:
        return call("pidfd_getfd", process, question.numbers[0])
    finally:
        os.close(process)


def _connect_stand_in(question: Question, family: int, address: bytes) -> None:
    """Connects a new socket and swaps it in. Options set on the old one are lost."""
    number = question.numbers[0]
    flags = int(_field(f"/proc/{question.thread}/fdinfo/{number}", b"flags"), 8)
    protocol = os.getxattr(f"/proc/{question.thread}/fd/{number}", "system.sockprotoname")
    kind = _socket.SOCK_SEQPACKET if protocol == b"UNIX\0" else _socket.SOCK_STREAM
    descriptor = call("socket", family, kind) if family == _socket.AF_UNIX else _loopback_socket(family, kind)
    try:
        call("connect", descriptor, address, len(address))
        os.set_blocking(descriptor, not flags & os.O_NONBLOCK)
        question.give(os.dup(descriptor), flags, replacing=number)
    finally:
        os.close(descriptor)


def _field(path: str, name: bytes) -> bytes:
    return read(path).partition(b"\n" + name + b":")[2].split()[0]
