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
        self.places: dict[int, int] = {}
        """For each port that the run has bound by number, the port that it really got."""
        self.claims: list[_socket.socket] = []

    def create(self, question: Question) -> None:
        family, kind = question.numbers[:2]
        descriptor = _loopback_socket(family, kind)
        self.own.add(os.fstat(descriptor).st_ino)
        question.give(descriptor, kind)

    def bind(self, question: Question) -> None:
        """Moves a fixed port that is taken, or a suite would fail beside another run of itself."""
        family, port, address = _address(question)
        if family in (_socket.AF_INET, _socket.AF_INET6) and port and port not in self.request.ports:
            if port not in self.places:
                self.places[port] = port if self._serves(port) or self._claim(port) else _try_port(0)
            if self.places[port] != port:
                question.rewrite(1, _with_port(address, self.places[port])[:4])
        question.proceed()

    def _claim(self, port: int) -> bool:
        """The abstract name settles it between runs that want one port at the same moment."""
        claim = _socket.socket(_socket.AF_UNIX)
        try:
            claim.bind(f"\0rebut-port-{port}")
            _try_port(port)
        except OSError:
            claim.close()
            return False
        self.claims.append(claim)
        return True

    def connect(self, question: Question) -> None:
        family, port, address = _address(question)
        port = self.places.get(port, port)
        if family == _socket.AF_UNIX and (path := address[2:].partition(b"\0")[0]):
            with question.locate(os.fsdecode(path)) as target:
                if not (within(target.real, self.request.root) or target.real in self.request.sockets):
                    raise OSError(errno.EACCES, "not granted")
                _connect(question, family, address[:2] + target.handle.encode())
        elif not _is_local(family, address):
            raise OSError(errno.ENETUNREACH, "no network")
        elif port in self.request.ports or self._serves(port):
            _connect(question, family, _with_port(address, port))
        else:
            raise OSError(errno.ECONNREFUSED, "not granted")

    def _serves(self, port: int) -> bool:
        listeners = _listeners(port)
        return bool(listeners) and listeners <= self.own


def _address(question: Question) -> tuple[int, int, bytes]:
    """The family, the port (for an Internet family) and the whole address."""
    address = question.memory(1, min(max(question.numbers[2], 0), 128))
    return int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4], "big"), address


def _with_port(address: bytes, port: int) -> bytes:
    return address[:2] + port.to_bytes(2, "big") + address[4:]


def _try_port(port: int) -> int:
    """Gives the port, or any free one for 0. Raises OSError if anything holds it, even TIME_WAIT."""
    trial = _socket.socket(_socket.AF_INET6 if os.path.exists("/proc/net/tcp6") else _socket.AF_INET)
    try:
        trial.bind(("", port))
        return int(trial.getsockname()[1])
    finally:
        trial.close()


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
