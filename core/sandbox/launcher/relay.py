"""Carries connections from a granted port in the run's own network to the same port on the host."""

import socket
import threading
from contextlib import suppress


def listen(port: int) -> int:
    """Called inside the network namespace."""
    if socket.has_dualstack_ipv6():
        return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True).detach()
    return socket.create_server(("", port)).detach()


def serve(descriptor: int) -> None:
    """Called outside it."""
    listener = socket.socket(fileno=descriptor)
    while True:
        with suppress(OSError):
            threading.Thread(target=_carry, args=(listener.accept()[0], listener.getsockname()[1])).start()


def _carry(inside: socket.socket, port: int) -> None:
    with inside:
        for address in ("127.0.0.1", "::1"):
            with suppress(OSError), socket.create_connection((address, port)) as outside:
                answers = threading.Thread(target=_copy, args=(outside, inside))
                answers.start()
                _copy(inside, outside)
                answers.join()
                return


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
