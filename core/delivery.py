"""The record of a delivery, and the one verdict that follows from it."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from rebut.core.schemas import Citation, Report, Severity, at_least
from rebut.core.spec import DIMENSIONS, heading

Verdict = Literal[
    "grill", "draft", "red", "green", "objections", "verified", "proven", "challenged", "unverified"
]
_MEANINGS: dict[Verdict, tuple[str, int]] = {
    "grill": ("there is no spec", 3),
    "draft": ("there is a spec, and no change yet", 3),
    "red": ("the suite fails", 1),
    "challenged": ("the change does not meet its spec", 1),
    "objections": ("the review has objections", 1),
    "green": ("the suite passes, and no model has reviewed the change", 3),
    "unverified": ("nothing stands against the change, but not everything was checked", 3),
    "verified": ("the suite passes and the review is clean; the spec was not checked", 0),
    "proven": ("the suite passes, the review is clean, and the spec is met with evidence", 0),
}


def was_read(review: Report) -> bool:
    return any(file.status == "read" and file.lenses for file in review.files)


class Tests(BaseModel):
    """The suite, as the report itself ran it."""

    outcome: Literal["passed", "failed", "not_run"]
    reason: str = ""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failing: list[str] = []
    changed_lines_covered: float | None = None
    """In percent of the added statements. None where a language cannot be traced."""

    @property
    def tally(self) -> str:
        counts = f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"
        covered = self.changed_lines_covered
        return counts if covered is None else f"{counts}; {covered:g}% of the changed lines ran"


class Proof(BaseModel):
    verdict: Literal["pass", "fail", "unverified"]
    reason: str
    citations: list[Citation] = []
    tests: list[str] = []
    """`citations` and `tests` hold only what checked."""


class Criterion(Proof):
    text: str


class Check(Proof):
    dimension: str
    criteria: list[Criterion] = []
    """Empty when the checker did not tell them apart."""


class Step(BaseModel):
    """One test run that the gates saw."""

    time: float
    outcome: Literal["red", "green"]
    command: str
    whole_suite: bool


class Disposition(BaseModel):
    finding: str
    title: str
    answer: Literal["fix", "reject", "escalate"]
    reason: str = ""
    accepted: bool
    """Whether rebut's check bore the answer out."""


class Trail(BaseModel):
    """What the gates saw of the task. It can hold a verdict back, and can never earn one."""

    timeline: list[Step] = []
    dispositions: list[Disposition] = []


class Delivery(Trail):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    spec: dict[str, str] | None
    edits: list[str]
    tree: str
    """The git tree that the verdict is about. It says nothing of any other."""
    tests: Tests
    review: Report | None = None
    was_reviewed: bool = False
    """At least one model lens read the change."""
    verify: Literal["all", "single", "none"] = "all"
    checks: list[Check] = []
    min_coverage: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rightness(self) -> Literal["human_confirm_required"]:
        return "human_confirm_required"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        ladder: list[tuple[object, Verdict]] = [
            (self.spec is None, "grill"),
            (not self.edits, "draft"),
            (self.tests.outcome == "failed", "red"),
            (any(check.verdict == "fail" for check in self.checks), "challenged"),
            (self.objections, "objections"),
            (self.tests.outcome == "passed" and not (self.was_reviewed or self.checks), "green"),
            (self.gaps, "unverified"),
            (self.verify == "none", "verified"),
        ]
        return next((verdict for holds, verdict in ladder if holds), "proven")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def objections(self) -> list[str]:
        confirmed = self.review.confirmed if self.review else []
        floor: Severity = "minor" if self.review and self.review.outcome == "defects" else "major"
        found = [f"{f.severity} finding {f.id}: {f.title}" for f in confirmed if at_least(f.severity, floor)]
        covered = self.tests.changed_lines_covered
        if self.min_coverage and covered is not None and covered < self.min_coverage:
            found.append(
                f"the tests run {covered:g}% of the changed lines, and min_coverage is {self.min_coverage:g}"
            )
        return found

    @computed_field  # type: ignore[prop-decorator]
    @property
    def gaps(self) -> list[str]:
        """Each condition of a proof that is neither met nor shown to fail."""
        if self.spec is None:
            return ["there is no spec; name one with --spec FILE, or record it with rebut spec"]
        if not self.edits:
            return []
        gaps = [f"the suite did not run: {self.tests.reason}"] if self.tests.outcome == "not_run" else []
        if self.review is None or self.review.head != self.tree:
            return [*gaps, "this tree has not been reviewed"]
        gaps += self.review.gaps
        if not (self.review.gaps or self.was_reviewed):
            gaps.append("no model lens read the change")
        lesser = [
            f
            for f in self.review.findings
            if f.state in ("escalated", "unverified")
            or (f.state == "dropped" and at_least(f.severity, "major"))
        ]
        gaps += [
            f"finding {f.id} is {f.state}: {f.title}" for f in lesser if not any(f.id in gap for gap in gaps)
        ]
        gaps += [
            f"finding {entry.finding} was escalated to a person: {entry.title}"
            for entry in self.dispositions
            if entry.answer == "escalate" and entry.finding not in {done.id for done in self.review.dismissed}
        ]
        if self.min_coverage and self.tests.changed_lines_covered is None:
            gaps.append("min_coverage is set, and rebut can measure coverage only for Python")
        return gaps if self.verify == "none" else [*gaps, *self._unchecked()]

    def _unchecked(self) -> Iterator[str]:
        checks = {check.dimension: check for check in self.checks}
        for name in DIMENSIONS:
            check = checks.get(name) or Proof(verdict="unverified", reason="No checker ran.")
            is_bare = check.verdict == "pass" and not (check.citations or check.tests)
            if check.verdict == "unverified" or is_bare:
                yield f"{heading(name)} has no verdict: {check.reason}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        return f"{self.verdict.capitalize()}: {_MEANINGS[self.verdict][0]}."

    @property
    def exit_status(self) -> int:
        return _MEANINGS[self.verdict][1]
