"""The program that isolates and supervises one command, started afresh for each run.

It imports nothing from rebut, and none of the slow modules (pathlib, typing, socket, signal, re, contextlib).
"""

DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"]


class Request:
    """What rebut asks for; `running.py` fills it in."""

    mode: str
    command: list[bytes]
    env: dict[bytes, bytes]
    cwd: str
    root: str
    shared_memory: str
    layout: list[tuple[str, str]]
    links: dict[str, str]
    ports: list[int]
    sockets: list[str]
    seconds: float | None
    memory: int
    disk: int
    output: int


def within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")
