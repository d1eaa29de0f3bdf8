"""The macOS back end: sandbox-exec with a profile generated from the policy."""

import subprocess
from collections.abc import Mapping, Sequence

from rebut.core.errors import GapError
from rebut.core.sandbox.policy import Policy, layout

NETSTAT = "/usr/sbin/netstat"
# Of the rules that match an operation, the last one wins.
BASE = """(version 1)
(deny default)
(allow process-fork process-exec pseudo-tty ipc-posix-sem ipc-posix-shm file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local tcp "localhost:*"))
(allow network-outbound (remote tcp "localhost:*"))"""
ACCESS = {
    "read": "(allow file-read* file-map-executable {0})",
    "write": "(allow file-read* file-write* file-map-executable {0})"
    "(allow network-bind network-inbound (local unix-socket {0}))"
    "(allow network-outbound (remote unix-socket {0}))",
    "none": "(deny file-read* file-write* file-map-executable {0})",
    "socket": "(allow network-outbound (remote unix-socket {0}))",
}


def wrap(command: Sequence[str], env: Mapping[str, str], policy: Policy) -> list[str]:
    """Paths go in as parameters, so they stay text. The variables are set only once the profile holds."""
    paths = layout(policy) + [(str(path.resolve()), "socket") for path in policy.sockets]
    rules = [ACCESS[access].format(f'(subpath (param "P{n}"))') for n, (_, access) in enumerate(paths)]
    rules += [
        f'(deny network-outbound (remote tcp "localhost:{port}"))'
        for port in sorted(_listening() - set(policy.ports))
    ]
    return [
        *("/usr/bin/sandbox-exec", "-p", "\n".join([BASE, *rules])),
        *(f"-DP{n}={path}" for n, (path, _) in enumerate(paths)),
        *("--", "/usr/bin/env", *(f"{name}={value}" for name, value in env.items()), *command),
    ]


def _listening() -> set[int]:
    """Seatbelt cannot tell a run's own servers from the host's, so it bars the ports that are in use now."""
    table = subprocess.run([NETSTAT, "-an", "-p", "tcp"], capture_output=True, text=True)
    if table.returncode:
        raise GapError("netstat cannot list the ports to bar: on an isolated machine, pass --no-sandbox")
    rows = (line.split() for line in table.stdout.splitlines())
    return {int(row[3].rpartition(".")[2]) for row in rows if row[-1:] == ["LISTEN"]}
