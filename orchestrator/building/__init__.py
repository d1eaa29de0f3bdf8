"""The library door from a document to a branch. Each call raises UsageError for bad options or input."""

from rebut.building.blueprints import ablueprint, arevise, blueprint, check_blueprint, freeze, revise
from rebut.building.builds import abuild, build
from rebut.building.chains import achain, chain

__all__ = [
    "ablueprint",
    "abuild",
    "achain",
    "arevise",
    "blueprint",
    "build",
    "chain",
    "check_blueprint",
    "freeze",
    "revise",
]
