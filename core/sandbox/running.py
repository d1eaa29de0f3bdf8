"""Starts the launcher, which isolates and supervises the command, and reads its report."""

import asyncio
import functools
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from rebut.core.errors import GapError
from rebut.core.sandbox import seatbelt
from rebut.core.sandbox.policy import Policy, Result, layout, links
from rebut.core.scratch import needing_room, remove, scratch_folder

BACKENDS = {"linux": ("namespaces", "landlock"), "darwin": ("seatbelt",)}
CURE = (
    "use Linux with user namespaces or Landlock (6.2 or later), or macOS; "
    "on a machine that is already isolated, pass --no-sandbox"
)
# Imported, not run as a script, so that its bytecode is cached.
BOOT = "import sys; sys.path.append(sys.argv[1]); from launcher.supervisor import main; main()"
LANG = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
PATH = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"


async def run(command: Sequence[str], policy: Policy, *, cwd: Path, seconds: float | None) -> Result:
    """A failing or missing command is a Result. Raises GapError when there is no sandbox to be had."""

    def launch() -> Result:
        return _launch("waived" if policy.waived else backend(), command, policy, cwd, seconds, lifeline)

    lifeline = socket.socketpair()
    # Leaving the pool waits for the launcher, so not even a second cancellation leaves a process behind.
    with lifeline[0], lifeline[1], ThreadPoolExecutor(1) as pool:
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, launch)
        finally:
            lifeline[0].shutdown(socket.SHUT_WR)


@functools.cache
def backend() -> str:
    """The strongest back end that works here: "namespaces", "landlock" or "seatbelt"."""
    causes = []
    for name in BACKENDS.get(sys.platform, ()):
        lifeline = socket.socketpair()
        with lifeline[0], lifeline[1], scratch_folder() as root:
            try:
                trial = _launch(name, ["/bin/sh", "-c", ":"], Policy(root), root, 60, lifeline)
            except _LaunchError as error:
                causes.append(error.cause)
                continue
        if trial.status == 0:
            return name
        causes.append(f"{name}: a trial command ended with status {trial.status} {trial.output!r}")
    raise _LaunchError("; ".join(causes) or f"{sys.platform} has none")


class _LaunchError(GapError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"no sandbox could be started ({cause}): {CURE}")
        self.cause = cause


def _launch(
    mode: str,
    command: Sequence[str],
    policy: Policy,
    cwd: Path,
    seconds: float | None,
    lifeline: tuple[socket.socket, socket.socket],
) -> Result:
    """The launcher ends the run as soon as the lifeline closes, be it by cancellation or by our death."""
    with _fresh(policy.root) as home, _fresh(policy.root) as temporary, _fresh(policy.root) as shared_memory:
        env = {"PATH": PATH, "LANG": LANG, "HOME": home, "TMPDIR": temporary, **policy.env}
        details = {"cwd": str(cwd.absolute()), "seconds": seconds, "shared_memory": shared_memory}
        request = marshal.dumps(_request(mode, command, env, policy) | details)
        with subprocess.Popen(
            [sys.executable, "-I", "-S", "-X", "utf8", "-c", BOOT, str(Path(__file__).parent)],
            stdin=lifeline[1].fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env={name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
            start_new_session=True,
        ) as launcher:
            lifeline[1].close()
            with suppress(BrokenPipeError):  # Cancelled already, or the launcher says why below.
                lifeline[0].sendall(request)
            report, complaint = launcher.communicate()
    if complaint or not report:
        lines = complaint.decode(errors="replace").splitlines()
        raise _LaunchError(f"{mode}: {lines[-1] if lines else 'the launcher was killed'}")
    status, output, stopped, elapsed = marshal.loads(report)
    return Result(status, output.decode(errors="replace"), stopped, elapsed)


@contextmanager
def _fresh(root: Path) -> Iterator[str]:
    """The name is short because the path of a Unix socket has only about 100 bytes."""
    with needing_room():
        folder = tempfile.mkdtemp(prefix=".", dir=root.resolve())
    try:
        yield folder
    finally:
        remove(Path(folder))


def _request(mode: str, command: Sequence[str], env: dict[str, str], policy: Policy) -> dict[str, object]:
    if mode == "seatbelt":
        command, env = seatbelt.wrap(command, env, policy), {}
    return {
        "mode": mode,
        "command": [os.fsencode(word) for word in command],
        "env": {os.fsencode(name): os.fsencode(value) for name, value in env.items()},
        "root": str(policy.root.resolve()),
        "layout": layout(policy),
        "links": links(policy),
        "ports": sorted(set(policy.ports)),
        "sockets": [str(path.resolve()) for path in policy.sockets],
        "memory": policy.memory,
        "disk": policy.disk,
        "output": policy.output,
    }
