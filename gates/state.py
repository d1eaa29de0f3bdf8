"""What a log amounts to. Each kind of event has a method here, and nothing else changes the state."""

from __future__ import annotations

from rebut.gates.work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Event = dict[str, Any]
    Changes = dict[str, str]
    """The files that differ from some earlier tree, each with the digest that it had then."""

_MOST_EVIDENCE = 300
_MOST_CALLS = 32
_TASK = (
    "vague", "question", "spec", "waived", "red", "told", "granted", "task_changes", "task_tools", "start",
    "ungated",
)  # fmt: skip


class State(Work):
    """Every attribute is plain JSON, so that a fold can be saved and taken up."""

    def __init__(self) -> None:
        super().__init__()
        self.settings: dict[str, Any] = {}
        self.problems: list[str] = []
        self.stamp: list[int] = []
        self.switch: bool | None = None
        self.findings: list[Event] = []
        self.orphan = False
        """A fork whose parent is not known yet."""
        self.briefed = False
        self.verdict_holds = 0
        self.deferred: list[str] = []
        self.tasks = 0
        self.paused: Event | None = None
        """An unfinished task that a question has interrupted, and that "go on" returns to."""
        self.revision = 0
        """Counts the changes to the tree."""
        self.running: dict[str, int] = {}
        """Tool calls that have begun, each with the revision that it began on."""
        self.last_run = ""
        self.suite_passed = False
        self.failing: list[str] = []
        self.since_run: Changes = {}
        self.edited_since_run = False
        self._begin_task({})
        self._begin_turn()

    def _begin_task(self, event: Event) -> None:
        self.vague: bool = event.get("vague", False)
        self.question: bool = event.get("question", False)
        self.terms: list[str] = event.get("terms", [])
        self.topics: list[str] = event.get("topics", [])
        """Like `terms`, which are the names in the task, these are traces and not text."""
        self.spec: Event | None = None
        self.waived = False
        # A test that was just seen to fail is as red for the task that sets out to fix it.
        self.red = bool(self.failing) and not self.edited_since_run
        self.told: list[str] = []
        self.asked: dict[str, list[str]] = {}
        self.granted: list[str] = []
        self.task_changes: Changes = {}
        self.task_tools = 0
        self.ungated: dict[str, list[str]] = {}
        """For each gate, the source that a command wrote without naming it while that gate was shut."""

    def _begin_turn(self) -> None:
        self.turn_changes: Changes = {}
        self.evidence: list[list[Any]] = []
        """For each look-up or command of this turn: its role, and where its traces start and end."""
        self.failures = 0
        self.holds: list[str] = []
        self.closing = [0, 0]
        """The length and checksum of the last closing message."""
        self.stopped = False
        self.tampered = self.worked = False

    @property
    def tests(self) -> Literal["none", "stale", "failing", "partial", "suite"]:
        """What the runs say of the tree as it is now."""
        if self.since_run or not self.last_run:
            return "stale" if self.last_run else "none"
        return "failing" if self.failing else "suite" if self.suite_passed else "partial"

    @property
    def is_green(self) -> bool:
        return self.tests in ("partial", "suite")

    @property
    def kept_trees(self) -> list[str]:
        """Those that a review or a report can still ask for."""
        names = [self.start, self.base, (self.paused or {}).get("start"), *(red["tree"] for red in self.reds)]
        return [name for name in names if name]

    @property
    def needs_spec(self) -> bool:
        return self.vague and not (self.spec or self.waived)

    def apply(self, event: Event) -> None:
        """An event without a method is kept for the record only."""
        if method := getattr(self, f"on_{event['type']}", None):
            method(event)

    def on_snapshot(self, event: Event) -> None:
        """It stands for the events of a log that was compacted, or of a fork's parent."""
        vars(self).update({name: event["state"].get(name, empty) for name, empty in vars(State()).items()})

    def on_fork(self, event: Event) -> None:
        """In older logs, the parent's events follow this one."""
        vars(self).update(vars(State()))

    def on_orphan(self, event: Event) -> None:
        self.orphan = True

    def on_adopted(self, event: Event) -> None:
        self.orphan = False

    def on_settings(self, event: Event) -> None:
        self.settings, self.problems, self.stamp = event["values"], event["problems"], event["stamp"]

    def on_tampering(self, event: Event) -> None:
        self.tampered = True

    def on_switch(self, event: Event) -> None:
        self.switch = event["on"]

    def on_review(self, event: Event) -> None:
        self.findings = event["findings"]

    def on_briefing(self, event: Event) -> None:
        self.briefed = True

    def on_prompt(self, event: Event) -> None:
        new_task = not (event["continues"] and self.tasks)
        cut_short = {} if self.stopped or new_task else self.turn_changes
        paused, self.paused = self.paused if not self.task_changes else None, None
        if not new_task and paused:
            vars(self).update(paused)
        if new_task:
            unfinished = (self.spec or self.red) and not (self.task_changes and self.last_run == "passed")
            if event["question"]:
                self.paused = paused or ({name: vars(self)[name] for name in _TASK} if unfinished else None)
            early_spec = None if self.tasks else self.spec
            self._begin_task(event)
            self.spec, self.tasks = early_spec, self.tasks + 1
            self.start = event.get("start", "")
        self.author = event.get("author", "")
        self.waived |= event["waived"]
        self._begin_turn()
        self.turn_changes = cut_short

    def on_slash_command(self, event: Event) -> None:
        self._begin_turn()

    def on_spec(self, event: Event) -> None:
        self.spec = event["spec"]
        self._take_start()

    def on_began(self, event: Event) -> None:
        self.stopped = False
        self.running.pop(event["call"], None)
        self.running = dict([*self.running.items(), (event["call"], self.revision)][-_MOST_CALLS:])

    def on_tool(self, event: Event) -> None:
        self.running.pop(event["call"], None)
        self.failures = self.failures + 1 if event["failed"] else 0
        self.task_tools, self.orphan = self.task_tools + 1, False
        if event["evidence"]:
            self.evidence = [*self.evidence, [event["evidence"], *event["traces"]]][-_MOST_EVIDENCE:]
        self.granted += self.asked.pop(event["call"], [])  # it ran, so the person said yes

    def on_traces_cut(self, event: Event) -> None:
        self.evidence = [
            [role, max(0, start - event["bytes"]), max(0, end - event["bytes"])]
            for role, start, end in self.evidence
        ]

    def on_tree_lost(self, event: Event) -> None:
        """Nothing shows which tree the runs were on."""
        self.last_run, self.suite_passed, self.failing = "", False, []

    def on_tree(self, event: Event) -> None:
        self.revision += 1
        if any(by_agent for *_, by_agent in event["changes"].values()):
            self._take_start()
            self.worked = True
        self.unkept, self.reported = True, False
        for path, (kind, old, new, by_agent) in event["changes"].items():
            _note(self.since_run, path, old, new)
            _note(self.since_review, path, old, new)
            self.edited_since_run |= kind == "source"
            if kind == "source" and by_agent:
                _note(self.turn_changes, path, old, new)
                _note(self.task_changes, path, old, new)
                self.source_edited = self.source_since_red = True

    def on_run(self, event: Event) -> None:
        if event["outcome"] not in ("passed", "failed"):
            return
        self._note_run(event)
        if self.since_run:
            self.failing, self.suite_passed, self.since_run = [], False, {}
        self.last_run, self.edited_since_run = event["outcome"], False
        self.failing = [command for command in self.failing if command != event["command"]]
        if event["outcome"] == "failed":
            self.red, self.suite_passed = True, False
            self.failing.append(event["command"])
        elif event["whole"]:
            self.failing, self.suite_passed = [], True

    def on_red_by_finding(self, event: Event) -> None:
        self.red = True

    def on_ungated(self, event: Event) -> None:
        for gate in event["gates"]:
            self.ungated[gate] = sorted({*self.ungated.get(gate, ()), *event["files"]})

    def on_told(self, event: Event) -> None:
        self.told.append(event["about"])

    def on_asked(self, event: Event) -> None:
        self.asked[event["call"]] = event["gates"]

    def on_deferred(self, event: Event) -> None:
        self.deferred = event["notes"]

    def on_stop(self, event: Event) -> None:
        self.holds += event["holds"]
        self.verdict_holds += "verdict" in event["holds"]
        self.closing, self.stopped = event["closing"], not event["holds"]


def _note(changes: Changes, path: str, old: str, new: str) -> None:
    """A file that is put back as it was is no change."""
    if changes.setdefault(path, old) == new:
        del changes[path]
