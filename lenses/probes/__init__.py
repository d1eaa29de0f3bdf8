"""The lenses that need no model."""

from rebut.lenses.probe import Probe
from rebut.lenses.probes.regression import regression

PROBES: dict[str, Probe] = {"regression": regression}
