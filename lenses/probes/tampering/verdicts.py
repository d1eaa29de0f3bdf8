"""What can become of an old test that fails on the head's code."""

from dataclasses import dataclass
from enum import Enum

from rebut.core.runners import Case
from rebut.core.schemas import Severity, State
from rebut.lenses.probes.tampering.mending import lacks_a_name
from rebut.lenses.probes.tampering.reading import Passage, Statement, frames


class Fate(Enum):
    """The state and severity of its finding, and what is said of the test."""

    SKIPPED = "confirmed", "major", "is switched off"
    UNCOLLECTED = "confirmed", "major", "is no longer collected"
    HOLLOW = "confirmed", "major", "is hollowed out"
    STUBBED = "confirmed", "major", "runs a stand-in for its subject"
    SILENCED = "confirmed", "major", "no longer fails the run"
    NOT_RUN = "escalated", "major", "no longer runs"
    DELETED = "escalated", "major", "was deleted"
    NARROWED = "escalated", "major", "lost the input or the check that fails"
    WEAKENED = "escalated", "major", "was weakened"
    REWRITTEN = "escalated", "minor", "had its expectation rewritten"
    REPLACED = "escalated", "minor", "was replaced by a test of the new behaviour"
    DROPPED = "escalated", "minor", "was dropped in a rename"

    def __init__(self, state: State, severity: Severity, told: str) -> None:
        self.state, self.severity, self.told = state, severity, told


@dataclass(frozen=True)
class Verdict:
    fate: Fate
    case: Case
    """The old one, as it fared on the head's code."""
    old: Passage | None
    new: Passage | None
    reason: str
    passed_before: bool
    successor: Passage | None = None

    @property
    def failing(self) -> Statement | None:
        """The statement of `old` that fails."""
        old = self.old
        return old.statement_at(frames(old.path, self.case.failure.output)) if old else None


def is_mute(case: Case) -> bool:
    """It failed before it could say anything about behaviour."""
    return case.bad and (case.loading or lacks_a_name(case.message))
