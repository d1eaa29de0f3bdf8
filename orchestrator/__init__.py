"""Adversarial code review: a model proposes, code checks."""

import importlib

__version__ = "0.1.0"
__all__ = [
    "Delivery",
    "Event",
    "Finding",
    "Limiter",
    "Options",
    "Report",
    "UsageError",
    "ablueprint",
    "abuild",
    "achain",
    "aconverge",
    "aprior_art",
    "areport",
    "areview",
    "arevise",
    "asources",
    "blueprint",
    "build",
    "chain",
    "converge",
    "prior_art",
    "report",
    "review",
    "review_graph",
    "review_tool",
    "revise",
    "sources",
    "stream",
]

_HOMES = {
    "review": "api",
    "areview": "api",
    "stream": "streaming",
    "review_graph": "embed",
    "review_tool": "embed",
    "Options": "options",
    "report": "delivery",
    "areport": "delivery",
    "Delivery": "core.delivery",
    "sources": "documents",
    "asources": "documents",
    "prior_art": "documents",
    "aprior_art": "documents",
    "converge": "documents",
    "aconverge": "documents",
    "blueprint": "building",
    "ablueprint": "building",
    "revise": "building",
    "arevise": "building",
    "build": "building",
    "abuild": "building",
    "chain": "building",
    "achain": "building",
    "UsageError": "core.errors",
    "Event": "core.events",
    "Limiter": "core.limiter",
    "Finding": "core.schemas",
    "Report": "core.schemas",
}

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from rebut.api import areview, review
    from rebut.building import ablueprint, abuild, achain, arevise, blueprint, build, chain, revise
    from rebut.core.delivery import Delivery
    from rebut.core.errors import UsageError
    from rebut.core.events import Event
    from rebut.core.limiter import Limiter
    from rebut.core.schemas import Finding, Report
    from rebut.delivery import areport, report
    from rebut.documents import aconverge, aprior_art, asources, converge, prior_art, sources
    from rebut.embed import review_graph, review_tool
    from rebut.options import Options
    from rebut.streaming import stream
else:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name: str) -> object:
        """Loads the engine only when it is used."""
        if name not in _HOMES:
            raise AttributeError(f"module 'rebut' has no attribute {name!r}")
        return getattr(importlib.import_module(f"rebut.{_HOMES[name]}"), name)
