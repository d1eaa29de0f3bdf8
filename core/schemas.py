"""The one finding schema, and the report that every door returns."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Severity = Literal["critical", "major", "minor"]
State = Literal["confirmed", "escalated", "unverified", "dropped", "refuted"]
Evidence = Literal["reproduced", "argued", "cited"]
CRITIC = "critic"
Outcome = Literal["clean", "needs_review", "defects", "incomplete"]


def at_least(severity: Severity, floor: Severity) -> bool:
    return get_args(Severity).index(severity) <= get_args(Severity).index(floor)


class Citation(BaseModel):
    file: str
    line: int
    quote: str


class File(BaseModel):
    path: str
    content: str


class Reproduction(BaseModel):
    """A shell command, run from the repository's root after `files` are written. It fails while the defect stands."""

    command: str
    files: list[File] = []


class Line(BaseModel):
    """A line of a diff. One marked `-` is numbered as in the base."""

    mark: str
    number: int
    text: str
    cited: bool


class Suggestion(BaseModel):
    """Text to put in place of some lines of the finding's file."""

    line: int
    end_line: int
    text: str


class Dismissal(BaseModel, extra="forbid"):
    id: str
    file: str = ""
    title: str = ""
    severity: Severity = "critical"
    reason: str

    def covers(self, finding: "Finding") -> bool:
        """A nit that was waved through says nothing of a graver defect on the same lines."""
        return self.id == finding.id and at_least(self.severity, finding.severity)

    def __str__(self) -> str:
        return f"{self.title} ({self.file}, {self.id}): {self.reason}"


class Span(BaseModel):
    """When an agent or a probe was at work, in seconds from the start."""

    label: str
    start: float
    end: float


class Account(BaseModel):
    """A defect as one lens tells it."""

    lens: str
    title: str
    severity: Severity
    line: int
    end_line: int
    scenario: str
    fix: str = ""


class Finding(Account):
    id: str
    file: str
    side: Literal["head", "base"] = "head"
    """`base` when the quote is of removed lines, which `line` then counts in the old file."""
    quote: str
    state: State = "unverified"
    evidence: Evidence | None = None
    reason: str = ""
    merged: list[Account] = []
    """Other accounts of the same lines."""
    diff: list[Line] = []
    """The quoted lines and their neighbours."""
    head_line: int = 1
    """For removed lines, where they stood in the head."""
    citations: list[Citation] = []
    reproduction: Reproduction | None = None
    output: str = ""
    """What the reproduction printed when rebut ran it on the head."""
    patch: str = ""
    """Kept only when the reproduction passed with it."""
    suggestion: Suggestion | None = None
    """The patch, where it is one edit in the finding's file."""

    @property
    def head_lines(self) -> range:
        return (
            range(self.line, self.end_line + 1)
            if self.side == "head"
            else range(self.head_line, self.head_line + 1)
        )

    @property
    def other_titles(self) -> list[str]:
        return list(dict.fromkeys(account.title for account in self.merged if account.title != self.title))

    @property
    def lenses(self) -> list[str]:
        return list(dict.fromkeys(account.lens for account in (self, *self.merged)))

    def accounts(self) -> list[Account]:
        """Its own account, then those merged into it."""
        return [Account(**self.model_dump(include=set(Account.model_fields))), *self.merged]

    def rank(self) -> tuple[int, int, int, str, int]:
        """Sorts the standing before the refuted, then the worst first, then the most widely seen."""
        state, severity = get_args(State).index(self.state), get_args(Severity).index(self.severity)
        return state, severity, -len(self.merged), self.file, self.line


class Coverage(BaseModel):
    """How one lens or probe fared."""

    lens: str
    status: Literal["found", "clean", "failed", "skipped"]
    reason: str = ""


class FileCoverage(BaseModel):
    """`skipped` has nothing to review (an image, a lock file); `unread` should have been read, and is a gap."""

    file: str
    status: Literal["read", "skipped", "unread"]
    reason: str = ""
    lenses: dict[str, bool] = {}
    """For each lens that was given the file, whether it finished reading it."""


class SecondOpinion(BaseModel):
    """Who the critic was."""

    model: str
    family: str | None
    author_families: list[str]
    out_of_family: bool | None
    """None when a family is unknown."""


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    cost: float | None = None
    """In US dollars; None when the model's price is unknown."""
    cache_hits: int = 0
    """Answers that came from rebut's own cache, with no call."""


class Conclusion(BaseModel):
    """The fields that open a review's report and a document's record alike."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    outcome: Outcome
    rightness: Literal["human_confirm_required"] = "human_confirm_required"
    summary: str

    @property
    def exit_status(self) -> int:
        return {"defects": 1, "incomplete": 3}.get(self.outcome, 0)


class Report(Conclusion):
    target: str
    base: str
    head: str
    """`base` and `head` are git tree ids."""
    findings: list[Finding]
    coverage: list[Coverage]
    files: list[FileCoverage]
    gaps: list[str]
    """Everything that should have been checked and was not."""
    dismissed: list[Dismissal] = []
    """Findings that came up again and are in the baseline."""
    notes: list[str] = []
    critic: SecondOpinion | None = None
    timeline: list[Span] = []
    usage: Usage

    @property
    def standing(self) -> list[Finding]:
        """What someone has to act on."""
        return [finding for finding in self.findings if finding.state in ("confirmed", "escalated")]

    @property
    def confirmed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.state == "confirmed"]
