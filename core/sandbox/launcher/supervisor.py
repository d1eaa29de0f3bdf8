# ruff: noqa: PTH
"""Starts the command, stays outside its sandbox to watch it, and ends all that it started.

stdin brings the request, and the run ends when it closes. stdout takes the report, and stderr any reason why
the sandbox could not be set up. The command gets none of the three.
"""

import _socket
import _thread
import marshal
import os
import resource
import select
import struct
import sys
import time

from . import Request, landlock, namespaces
from .kernel import PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, SIGKILL, call, drop_privileges, libc
from .limits import TICK, Meter, Output
from .processes import LINUX, end_all, kill, wait_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SIGINT, SIGPIPE, SIGXFSZ = 2, 13, 25


def main() -> None:
    request = Request()
    vars(request).update(marshal.load(sys.stdin.buffer))
    if LINUX:
        call("prctl", PR_SET_CHILD_SUBREAPER, 1)
    meter, output = Meter(request), Output(request.output)
    printed, printing = os.pipe()
    ours, theirs = _socket.socketpair()
    started = time.monotonic()
    if not (child := os.fork()):
        try:
            _isolate(request, theirs)
            _execute(request, printing)
        except Exception as error:
            print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os.close(printing)
    theirs.close()
    try:
        _serve(request, ours, meter)
        status, stopped = _watch(request, child, printed, output, meter)
    finally:
        end_all(child)
    while (
        output.total <= request.output and select.select([printed], [], [], 0)[0] and _drain(printed, output)
    ):
        pass
    if not stopped and output.total > request.output:
        stopped = "output"
    if not stopped and (status == 128 + SIGXFSZ or meter.filled_disk()):
        stopped = "disk"
    marshal.dump((status, output.kept(), stopped or None, time.monotonic() - started), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


def _isolate(request: Request, supervisor: _socket.socket) -> None:
    os.setsid()
    if LINUX:
        call("prctl", PR_SET_PDEATHSIG, SIGKILL)
    if request.mode == "namespaces":
        namespaces.enter(request)
        _hand_over(supervisor, os.open("/", os.O_PATH))
        for port in request.ports:
            from . import relay

            _hand_over(supervisor, relay.listen(port))
        drop_privileges()
        libc.signal(SIGINT, None)  # The first process of a namespace ignores signals that it does not handle.
        namespaces.continue_in_child()
        os.setsid()
        if landlock.available():
            writable = [request.root, "/dev", *namespaces.PRIVATE]
            landlock.restrict([("/", "read"), *((path, "write") for path in writable)])
    elif request.mode == "landlock":
        raise OSError("not available")


def _hand_over(supervisor: _socket.socket, descriptor: int) -> None:
    supervisor.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", descriptor))])


def _execute(request: Request, printing: int) -> None:
    """Nothing that the change under review controls is used before this point."""
    for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, request.disk + 1)):
        if (hard := resource.getrlimit(kind)[1]) == resource.RLIM_INFINITY or most < hard:
            resource.setrlimit(kind, (most, most))
    for number in (SIGINT, SIGPIPE, SIGXFSZ):  # Python ignores some, and exec would pass that on.
        libc.signal(number, None)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(printing, 1)
    os.dup2(printing, 2)
    subject = request.cwd
    try:
        os.chdir(request.cwd)
        subject = os.fsdecode(request.command[0])
        os.execvpe(request.command[0], request.command, request.env)
    except (OSError, ValueError) as error:
        print(f"{subject}: {getattr(error, 'strerror', error)}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _serve(request: Request, child: _socket.socket, meter: Meter) -> None:
    """Takes up what the child hands over, until it starts the command."""
    while ancillary := child.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
        (descriptor,) = struct.unpack("i", ancillary[0][2])
        if os.path.isdir(descriptor):
            meter.private = descriptor
        else:
            from . import relay

            _thread.start_new_thread(relay.serve, (descriptor,))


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
