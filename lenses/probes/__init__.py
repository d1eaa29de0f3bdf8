"""The lenses that need no model."""

from rebut.lenses.probe import Probe
from rebut.lenses.probes.mutation import mutation
from rebut.lenses.probes.regression import regression
from rebut.lenses.probes.tampering import tampering
from rebut.lenses.probes.vacuity import vacuity

PROBES: dict[str, Probe] = {
    "regression": regression,
    "tampering": tampering,
    "vacuity": vacuity,
    "mutation": mutation,
}
