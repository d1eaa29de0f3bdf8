"""Adversarial code review: a model proposes, code checks."""

import importlib

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from rebut.api import areview as areview
    from rebut.api import review as review
    from rebut.core.errors import UsageError as UsageError
    from rebut.core.events import Event as Event
    from rebut.core.limiter import Limiter as Limiter
    from rebut.core.schemas import Finding as Finding
    from rebut.core.schemas import Report as Report

__version__ = "0.1.0"

_HOMES = {
    "review": "api",
    "areview": "api",
    "UsageError": "core.errors",
    "Event": "core.events",
    "Limiter": "core.limiter",
    "Finding": "core.schemas",
    "Report": "core.schemas",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> object:
    """Loads the engine only when it is used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rebut' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rebut.{_HOMES[name]}"), name)
