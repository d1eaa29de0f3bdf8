# ruff: noqa: PTH123
"""What a file with mutants in it asks at each of them. It works in the tests' child processes too."""

from __future__ import annotations

from posix import O_WRONLY, close, write  # Held here, out of the reach of a test's mocks.
from posix import open as open_descriptor

_journal: str = __import__("_rebut_boot").RUN["journal"]
PIPE, _CHOICE = _journal + ".pipe", _journal + ".choice"
seen: set[int] = set()


def on(mutant: int) -> bool:
    if mutant not in seen:
        seen.add(mutant)
        send(f'{{"reached": {mutant}}}')
    return mutant == active


def send(line: str) -> None:
    descriptor = open_descriptor(PIPE, O_WRONLY)
    write(descriptor, line.encode() + b"\n")
    close(descriptor)


def choose(mutant: int) -> None:
    """For this process and those that it starts. 0 is no mutant."""
    global active
    active = mutant
    with open(_CHOICE, "w") as file:
        file.write(str(mutant))


try:
    with open(_CHOICE) as _file:
        active = int(_file.read())
except FileNotFoundError:
    active = 0
