"""What a ring sends back to the coder."""

import re
from typing import NamedTuple, Self

from rebut.core.bench.workspace import mask
from rebut.core.runners import Case
from rebut.core.schemas import Finding
from rebut.core.settings import Settings

_UNSTEADY = re.compile(r"(:|line )\d+|0x[0-9a-f]+|[\d.]+ ?m?s\b|(?m:^ *\d+ \|)")
_OUTPUT_CHARS = 1500


class Failure(NamedTuple):
    rule: str
    message: str
    detail: str = ""
    finding: Finding | None = None
    case: str = ""
    """The name and outcome of a test."""

    @classmethod
    def of_finding(cls, finding: Finding) -> Self:
        message = f"{finding.title} ({finding.file}:{finding.line}, finding {finding.id})"
        told = [finding.scenario, finding.reason, finding.fix, finding.output[-_OUTPUT_CHARS:]]
        return cls(finding.lens, message, "\n".join(filter(None, told)), finding)

    @classmethod
    def of_test(cls, case: Case, settings: Settings) -> Self:
        named = f"{case.name} {case.outcome}"
        message = mask(f"{named}: {case.message}", settings)[:_OUTPUT_CHARS]
        return cls("test", message, mask(case.failure.output, settings)[-_OUTPUT_CHARS:], case=named)

    @property
    def fingerprint(self) -> str:
        """The same for the same failure, wherever its lines have moved and however a model words it."""
        if self.finding:
            return self.finding.id
        return self.rule if self.rule.startswith("drift") else _UNSTEADY.sub("", str(self))

    @property
    def gist(self) -> str:
        """What failed, without anything that a run printed."""
        if self.finding:
            return f"{self.finding.id} {self.finding.title}"
        return self.case or (self.rule if self.rule.startswith(("tests", "check")) else str(self))

    def __str__(self) -> str:
        return f"{self.rule}: {self.message}"
