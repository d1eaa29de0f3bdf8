"""What an evaluation returns."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rebut.core.schemas import Finding, State
from rebut.evaluation.suite import Comment, Place

Arm = Literal["plain", "lenses", "refuters", "reproduction", "critic"]


class Spent(BaseModel):
    calls: int
    tokens: int
    cost: float | None
    seconds: float


class Judged(BaseModel):
    verdict: Literal["hit", "false_alarm", "unscored"]
    why: str
    defects: list[int] = []
    """Which of the case's defects it found."""
    by_place: list[int] = []
    """The same, had it no patch."""
    fixed_later: bool | None = None
    """On a clean change: whether its reproduction passes on the checkout's HEAD."""
    finding: Finding


class Reading(BaseModel):
    """What one arm made of one case."""

    gap: str = ""
    """Why it did not run to the end."""
    findings: list[Judged] = []
    spent: Spent | None = None
    """None when only some of its answers came from the cache."""


class Tried(Comment):
    """A labelled comment, and what the refuter made of it."""

    state: State
    reason: str


class CaseResult(BaseModel):
    id: str
    repo: str
    kind: str
    origin: str
    defects: list[list[Place]]
    diff: str = ""
    arms: dict[Arm, Reading]
    comments: list[Tried] = []


class Figure(BaseModel):
    """A share or a mean, with its 95% interval. `total / of` is the value."""

    value: float
    low: float
    high: float
    total: float
    of: int


class Score(BaseModel):
    """A figure is None where there is nothing to take it from."""

    precision: Figure | None
    recall: Figure | None
    recall_by_place: Figure | None
    false_alarms: Figure | None
    """On a clean change."""
    tokens: Figure | None
    cost: Figure | None
    seconds: Figure | None


class Evaluation(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    summary: str
    model: str
    depth: str
    credit: str
    arms: dict[Arm, Score]
    shares: dict[str, Figure]
    """Figures that belong to no one arm."""
    gaps: list[str]
    cases: list[CaseResult]
