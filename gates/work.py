"""The part of the fold that a review and a report rest on: a task's trees, its findings and their answers."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

_MOST_REDS = 3
_MOST_STEPS = 20


class Work:
    """It outlasts a request that does nothing, so that "now run the report" is about what was just done."""

    def __init__(self) -> None:
        self.author = ""
        self.start: str | None = None
        """The kept tree at the latest request, until that task does something. Empty if none could be kept."""
        self.job = ""
        """The review that is running."""
        self.worked = False
        """This turn has changed a file or passed a run, since any review that it began."""
        self.verdict: Event | None = None
        self.reported = False
        self._begin_work("")

    def _begin_work(self, base: str) -> None:
        self.base = base
        self.reds: list[Event] = []
        self.unkept = self.source_since_red = self.source_edited = False
        self.timeline: list[Event] = []
        self.since_review: dict[str, str] = {}
        self.owed = False
        """A review began and gave no result."""
        self.reviewed = False
        self.objections: dict[str, Event] = {}
        self.answers: dict[str, Event] = {}
        self.review_gaps: list[str] = []
        self.gaps_told = False

    def _take_start(self) -> None:
        """A new request does not shake off findings: while any is unsettled, the old base stays."""
        escalated = any(answer["answer"] == "escalate" for answer in self.answers.values())
        if self.start is not None and not (self.job or self.unanswered or escalated):
            self._begin_work(self.start)
        self.start = None

    @property
    def unanswered(self) -> list[Event]:
        return [
            found
            for name, found in self.objections.items()
            if found["asks"] and not self.answers.get(name, {}).get("accepted")
        ]

    def on_red_kept(self, event: Event) -> None:
        """Until source is edited the test is being drafted, and the latest draft counts."""
        earlier = self.reds if self.source_since_red else self.reds[:-1]
        self.reds = [*earlier[:1], *earlier[1:][2 - _MOST_REDS :]]
        self.reds.append({"tree": event["tree"], "before_source": not self.source_edited})
        self.unkept = self.source_since_red = False

    def _note_run(self, event: Event) -> None:
        if event["outcome"] == "failed":
            self._take_start()
        self.worked |= event["outcome"] == "passed"
        if self.start is None:
            step = {
                "time": event["time"],
                "outcome": "red" if event["outcome"] == "failed" else "green",
                "command": event.get("runner", ""),
                "whole_suite": event["whole"],
            }
            self.timeline = [*self.timeline, step][-_MOST_STEPS:]

    def on_review_began(self, event: Event) -> None:
        self.job, self.since_review, self.owed, self.worked = event["job"], {}, False, False

    def on_review_lost(self, event: Event) -> None:
        if event["job"] == self.job:
            self.job, self.owed, self.reviewed = "", True, False
            self.review_gaps, self.gaps_told = event["gaps"], False

    def on_review_ended(self, event: Event) -> None:
        if event["job"] != self.job:
            return
        self.job, self.reviewed = "", True
        self.gaps_told &= event["gaps"] == self.review_gaps
        self.review_gaps = event["gaps"]
        for found in event["findings"]:
            name = found["id"]
            answer = self.answers.get(name, {}).get("answer")
            is_back = answer == "fix" or (answer == "reject" and found["firm"])
            if is_back:
                self.answers[name] = self.answers[name] | {"accepted": False}
            told = self.objections.get(name, {}).get("told", False) and not is_back
            self.objections[name] = found | {"told": told, "held": 0}

    def on_findings_told(self, event: Event) -> None:
        for name in self.objections.keys() & event["ids"]:
            self.objections[name]["told"] = True
            self.objections[name]["held"] += event["held"]

    def on_gaps_told(self, event: Event) -> None:
        self.gaps_told = True

    def on_answer(self, event: Event) -> None:
        """An answer that is refused takes nothing back, such as an escalation. A fix can be shown to be undone."""
        answer, before = event["disposition"], self.answers.get(event["disposition"]["finding"], {})
        stands = before.get("accepted") and not before["answer"] == answer["answer"] == "fix"
        if answer["finding"] in self.objections and (answer["accepted"] or not stands):
            self.answers[answer["finding"]] = answer

    def on_answer_told(self, event: Event) -> None:
        self.answers[event["id"]] = self.answers[event["id"]] | {"told": True}

    def on_dismissed(self, event: Event) -> None:
        for name in event["ids"]:
            self.objections.pop(name, None)
            self.answers.pop(name, None)

    def on_verdict(self, event: Event) -> None:
        self.verdict, self.reported = event["verdict"], True
