"""Starts the command, stays outside its sandbox to watch it, and ends all that it started.

stdin brings the request, and the run ends when it closes. stdout takes the report, and stderr any reason why
the sandbox could not be set up. The command gets none of the three.
"""

import _socket
import _thread
import marshal
import os
import select
import struct
import sys
import time

from . import Request
from .isolation import execute, isolate
from .kernel import (
    PR_SET_CHILD_SUBREAPER,
    SIG_IGN,
    SIGHUP,
    SIGINT,
    SIGTERM,
    SIGXFSZ,
    call,
    drop_privileges,
    libc,
)
from .limits import TICK, Meter, Output
from .processes import LINUX, end_all, kill, wait_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .broker import Broker


def main() -> None:
    for number in (SIGHUP, SIGINT, SIGTERM):  # Told to stop together with rebut, it must still clean up.
        libc.signal(number, SIG_IGN)
    request = Request()
    vars(request).update(marshal.load(sys.stdin.buffer))
    meter, output, broker = Meter(request), Output(request.output), _broker(request)
    started = time.monotonic()
    child, printed, handover = _start(request)
    try:
        _serve(request, handover, meter, broker)
        status, stopped = _watch(request, child, printed, output, meter)
    finally:
        if broker:
            broker.closing = True
        end_all(child)
    while output.total <= request.output and select.select([printed], [], [], 0)[0]:
        if not _drain(printed, output):
            break
    if not stopped and output.total > request.output:
        stopped = "output"
    if not stopped and (status == 128 + SIGXFSZ or meter.filled_disk()):
        stopped = "disk"
    marshal.dump((status, output.kept(), stopped or None, time.monotonic() - started), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


def _broker(request: Request) -> "Broker | None":
    if request.mode != "landlock":
        return None
    from .broker import Broker

    drop_privileges()  # It acts for the command, so it may do no more than the command's user.
    return Broker(request)


def _start(request: Request) -> tuple[int, int, _socket.socket]:
    """Gives the child, its output, and the socket on which it hands descriptors over."""
    if LINUX:
        call("prctl", PR_SET_CHILD_SUBREAPER, 1)
    printed, printing = os.pipe()
    ours, theirs = _socket.socketpair()
    if not (child := os.fork()):
        try:
            isolate(request, theirs)
            execute(request, printing)
        except Exception as error:
            print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os.close(printing)
    theirs.close()
    return child, printed, ours


def _serve(request: Request, child: _socket.socket, meter: Meter, broker: "Broker | None") -> None:
    """Takes up what the child hands over, until it starts the command."""
    while (message := child.recvmsg(1, _socket.CMSG_SPACE(4)))[0]:
        kind, [(_, _, payload)], _, _ = message
        (descriptor,) = struct.unpack("i", payload)
        if kind == b"f":
            meter.private = descriptor
        elif kind == b"p":
            from . import relay

            _thread.start_new_thread(relay.serve, (descriptor,))
        elif broker:
            _thread.start_new_thread(broker.serve, (descriptor,))


def _watch(request: Request, child: int, printed: int, output: Output, meter: Meter) -> tuple[int, str]:
    """Waits until the child has ended, by itself or by force. Gives its status, and the limit it passed."""
    deadline = time.monotonic() + (float("inf") if request.seconds is None else request.seconds)
    events, announce = os.pipe()
    statuses: list[int] = []
    passed: list[str] = []
    running = _thread.allocate_lock()

    def reap() -> None:
        statuses.append(wait_for(child))
        running.release()
        os.write(announce, b".")

    def guard(limit: str, wait: "Callable[[], None]") -> None:
        time.sleep(TICK)
        wait()
        passed.append(limit)
        os.write(announce, b".")

    running.acquire()
    _thread.start_new_thread(reap, ())
    _thread.start_new_thread(guard, ("memory", meter.wait_for_memory))
    _thread.start_new_thread(guard, ("disk", meter.wait_for_disk))
    parent = os.getppid()
    sources = [0, events, printed]
    while not (statuses or passed or output.total > request.output):
        ready = select.select(sources, [], [], max(0, min(deadline - time.monotonic(), 0.5)))[0]
        if 0 in ready or os.getppid() != parent:  # A fork of rebut may hold stdin open after rebut's death.
            break
        if printed in ready and not _drain(printed, output):
            sources.remove(printed)
        if time.monotonic() >= deadline and not statuses:
            passed.append("time")
    if not statuses:
        kill(child)
    running.acquire()
    return statuses[0], passed[0] if passed else ""


def _drain(printed: int, output: Output) -> bool:
    output.add(chunk := os.read(printed, 1 << 16))
    return bool(chunk)
