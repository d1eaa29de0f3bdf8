"""What the nodes of one run share. None of it goes through the graph's state."""

from dataclasses import dataclass

from rebut.core.agents import Agents
from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.events import Notify
from rebut.lenses.catalog import Selection


@dataclass(frozen=True)
class Context:
    bench: Bench
    selection: Selection
    budget: Budget
    agents: Agents | None
    missing_model: str
    """What to set to get a model; empty when there is one, or none was wanted."""
    notify: Notify
