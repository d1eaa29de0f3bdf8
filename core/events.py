"""Progress, as the graphs tell it to whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    """A piece of work began or ended. Both of its events have the same `kind`, `name` and `key`."""

    kind: Literal["lens", "probe", "finding"]
    name: str
    """The lens's or probe's name, or the finding's title."""
    key: str
    status: str
    """`started`, or else the lens's coverage status or the finding's state."""


Notify = Callable[[Event], object]
