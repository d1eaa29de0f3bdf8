"""What a run may touch, and what came of it."""

import os
import pwd
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

SYSTEM = ["/usr", "/bin", "/sbin", "/etc", "/opt"] + (
    ["/System/Library", "/System/Cryptexes", "/Library", "/Applications/Xcode.app", "/var/select", "/var/db"]
    if sys.platform == "darwin"
    else ["/lib", "/lib32", "/lib64", "/sys", "/snap", "/nix/store", "/run/current-system/sw"]
)
# Root owns these, so it could read them with no capability.
ROOT_SECRETS = [
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
]


@dataclass(frozen=True)
class Policy:
    root: Path
    """The one writable folder, at the same path inside and outside."""
    readable: tuple[Path, ...] = ()
    """Read and execute, besides the system's folders. One that lies inside a hidden folder wins there."""
    hidden: tuple[Path, ...] = ()
    """Unreadable even under a system folder. The real home is always hidden."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to PATH, LANG and a fresh HOME and TMPDIR. Nothing else is inherited."""
    ports: tuple[int, ...] = ()
    """The host's loopback TCP ports that the user granted."""
    sockets: tuple[Path, ...] = ()
    """The host's Unix sockets that the user granted."""
    memory: int = 4 << 30
    disk: int = 2 << 30
    output: int = 64 << 20
    """The run is stopped once it has printed more bytes than this."""
    waived: bool = False
    """No isolation, but still the clean environment, the limits and the clean-up."""


@dataclass(frozen=True)
class Result:
    status: int
    """As a shell gives it: 127 for a missing command, 128 + N for signal N."""
    output: str
    """stdout and stderr, merged. Past 4 MiB, the head and the tail with a note between them."""
    stopped: Literal["time", "memory", "disk", "output"] | None
    seconds: float


def layout(policy: Policy) -> list[tuple[str, str]]:
    """Each real path at which access changes to "read", "write" or "none". Parents come first."""
    root = policy.root.resolve()
    # Where a folder is both readable and hidden, hidden wins: no grant opens these as a whole.
    hidden: list[str | Path] = [*policy.hidden, *_homes(), tempfile.gettempdir(), root.parent]
    hidden += ["/", "/dev", "/proc", "/tmp"]
    if os.geteuid() == 0:
        hidden += ROOT_SECRETS
    wanted = dict.fromkeys(_real([*SYSTEM, *_readable(policy)]), "read")
    wanted |= dict.fromkeys(_real(hidden), "none")
    wanted |= dict.fromkeys(_real(policy.sockets), "read")
    wanted[root] = "write"
    changes: dict[Path, str] = {}
    for path, access in sorted(wanted.items()):
        if access != next((changes[parent] for parent in path.parents if parent in changes), "none"):
            changes[path] = access
    return [(str(path), access) for path, access in changes.items()]


def links(policy: Policy) -> dict[str, str]:
    """The symbolic links that lead to the policy's paths, each with its target."""
    found: dict[str, str] = {}
    pending = [
        path.absolute() for path in (*map(Path, SYSTEM), *_readable(policy), *policy.sockets, policy.root)
    ]
    while pending:
        path = pending.pop()
        for step in filter(os.path.islink, (path, *path.parents)):
            link = step.parent.resolve() / step.name
            if str(link) not in found:
                found[str(link)] = str(link.readlink())
                pending.append(link.parent / link.readlink())
    return found


def _readable(policy: Policy) -> list[Path]:
    # A path under the root is readable already, and an earlier run may have made it a link to anywhere.
    return [path for path in policy.readable if not path.is_relative_to(policy.root)]


def _real(paths: Iterable[str | Path]) -> Iterator[Path]:
    return (Path(path).resolve() for path in filter(os.path.exists, paths))


def _homes() -> Iterator[str]:
    yield os.environ.get("HOME", "")
    with suppress(KeyError):  # A container may run as a user who has no entry.
        yield pwd.getpwuid(os.getuid()).pw_dir
