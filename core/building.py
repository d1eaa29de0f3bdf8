"""What `blueprint`, `build` and `chain` return."""

from typing import Literal

from pydantic import BaseModel

from rebut.core.delivery import Criterion, Disposition, Tests
from rebut.core.documents.records import Record, Round
from rebut.core.schemas import Finding

Status = Literal["converged", "escalated", "given_up", "conflict", "incomplete", "skipped"]


class BlueprintRecord(Record):
    """`document` is the blueprint's file."""

    frozen: bool
    sha256: str = ""
    items: list[str]
    revisions: list[str]
    rounds: list[Round]
    unsaved: str = ""
    """The draft, when it did not go into the file."""


class BuildRound(BaseModel):
    item: str
    """The item's id, with a letter for a half of it."""
    step: Literal["red", "green"]
    ring: Literal["inner", "outer"]
    """How far it got."""
    failures: list[str]


class ItemRecord(BaseModel):
    id: str
    title: str
    status: Status = "skipped"
    """Only what converged is on the branch."""
    reason: str = ""
    commit: str | None = None
    files: list[str] = []
    rounds: list[BuildRound] = []
    criteria: list[Criterion] = []
    dispositions: list[Disposition] = []
    findings: list[Finding] = []
    """What stood in its last round."""


class BuildRecord(Record):
    sha256: str
    base: str
    branch: str | None
    """None when no item converged."""
    converged: bool
    """Every item passed both rings."""
    dod_satisfied: bool
    """Every criterion passed with evidence, and the checks and the whole suite pass on the branch."""
    items: list[ItemRecord]
    tests: Tests
    failures: list[str]
    """What fails on the branch as a whole."""
    breakers: list[str]
    notes: list[str]


class Link(BaseModel):
    step: str
    status: Literal["passed", "kept", "failed", "not_run"] = "not_run"
    """`kept` passed in an earlier run, on the same text and with the same `judged_by`."""
    summary: str = ""
    document: str = ""
    """What it read."""
    output: str = ""
    """The file that the next step reads, or the branch that was built."""
    judged_by: dict[str, object] | None = None
    """The models and settings that its verdict rests on. None where they were not recorded."""
    record: dict[str, object] = {}


class ChainRecord(Record):
    steps: list[Link]
