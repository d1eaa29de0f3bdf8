"""What the supervisor's child does: shut itself in, then become the command."""

import _socket
import os
import resource
import struct
import sys
import warnings  # noqa: F401 - execvpe imports it, when the standard library may be out of sight.

from . import DEVICES, Request, landlock
from .kernel import PR_SET_DUMPABLE, PR_SET_PDEATHSIG, SIG_DFL, SIGKILL, call, drop_privileges, libc
from .processes import LINUX


def isolate(request: Request, supervisor: _socket.socket) -> None:
    os.setsid()
    for number in range(1, 32):  # An ignored signal would stay ignored after exec.
        libc.signal(number, SIG_DFL)
    if LINUX:
        call("prctl", PR_SET_PDEATHSIG, SIGKILL)
    if request.mode == "namespaces":
        _with_namespaces(request, supervisor)
    elif request.mode == "landlock":
        _without_namespaces(request, supervisor)


def _with_namespaces(request: Request, supervisor: _socket.socket) -> None:
    from . import namespaces, seccomp

    if request.ports:
        from . import relay  # Slow to import, and out of sight once the root has changed.

    namespaces.enter(request)
    _hand_over(supervisor, b"f", os.open("/", os.O_PATH))
    for port in request.ports:
        _hand_over(supervisor, b"p", relay.listen(port))
    drop_privileges()
    seccomp.install(seccomp.ALWAYS)
    call("prctl", PR_SET_DUMPABLE, 0)  # The process that stays behind is out of the command's reach.
    namespaces.continue_in_child()
    os.setsid()
    if landlock.available():
        writable = [request.root, "/dev", *namespaces.PRIVATE]
        landlock.restrict([("/", "read"), *((path, "write") for path in writable)])


def _without_namespaces(request: Request, supervisor: _socket.socket) -> None:
    from . import seccomp

    if not landlock.available():
        raise OSError("the kernel has no Landlock with ABI 3 or later")
    drop_privileges()
    landlock.restrict([*request.layout, ("/proc", "read"), *((path, "write") for path in DEVICES)])
    rules = seccomp.WITHOUT_NAMESPACES + seccomp.ALWAYS
    _hand_over(supervisor, b"s", seccomp.install(rules, seccomp.NEW_LISTENER | seccomp.WAIT_KILLABLE))


def _hand_over(supervisor: _socket.socket, kind: bytes, descriptor: int) -> None:
    """The kinds: the private (f)ile system, a granted (p)ort's listener, the (s)eccomp listener."""
    supervisor.sendmsg([kind], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", descriptor))])
    os.close(descriptor)


def execute(request: Request, printing: int) -> None:
    """Nothing that the change under review controls is used before this point."""
    for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, request.disk + 1)):
        if (hard := resource.getrlimit(kind)[1]) == resource.RLIM_INFINITY or most < hard:
            resource.setrlimit(kind, (most, most))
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
