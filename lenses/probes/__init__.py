"""The lenses that need no model."""

from rebut.lenses.probe import Probe
from rebut.lenses.probes.mutation.probe import find_survivors
from rebut.lenses.probes.regression import find_regressions
from rebut.lenses.probes.tampering.probe import find_tampering
from rebut.lenses.probes.vacuity.probe import find_vacuity

PROBES: dict[str, Probe] = {
    "regression": find_regressions,
    "tampering": find_tampering,
    "vacuity": find_vacuity,
    "mutation": find_survivors,
}
