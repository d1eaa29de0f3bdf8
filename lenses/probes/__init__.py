"""The lenses that need no model."""

from rebut.lenses.probe import Probe, masked
from rebut.lenses.probes.mutation.probe import find_survivors
from rebut.lenses.probes.regression import find_regressions
from rebut.lenses.probes.tampering.probe import find_tampering
from rebut.lenses.probes.vacuity.probe import find_vacuity

PROBES: dict[str, Probe] = {
    "regression": masked(find_regressions),
    "tampering": masked(find_tampering),
    "vacuity": masked(find_vacuity),
    "mutation": masked(find_survivors),
}
