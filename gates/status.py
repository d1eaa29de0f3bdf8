"""Where a conversation stands."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from rebut.core.errors import GapError
from rebut.gates import rules
from rebut.gates.findings import open_findings
from rebut.gates.log import Log, read_state
from rebut.gates.messages import say
from rebut.gates.places import Project
from rebut.gates.project import checked_settings
from rebut.gates.reviews import take_in_news
from rebut.gates.settings import GATES, Settings
from rebut.gates.state import State
from rebut.gates.tree import Tree, fingerprint


class Status:
    def __init__(self, state: State, settings: Settings, root: str, faults: Sequence[str] = ()) -> None:
        self._state, self._settings, self._faults = state, settings, faults
        self._findings, self._verdict = open_findings(root, state), _verdict(state, root)

    @classmethod
    def of(cls, project: Project) -> Status:
        """The latest conversation's, with the tree as it is now. It writes nothing, so it works in a sandbox."""
        settings, shared = checked_settings(project), read_state(project.log)
        if not (path := project.latest_conversation()):
            return cls(shared, settings, project.root)
        with Log(path, read_only=True) as log:
            Tree(project.root, log, settings).look(by_agent=not log.state.stopped, remember=False)
            take_in_news(log, project.root)
        state = log.state
        state.verdict, state.switch, state.findings = shared.verdict, shared.switch, shared.findings
        state.spec = shared.spec or state.spec
        return cls(state, settings, project.root, log.faults)

    def facts(self) -> dict[str, object]:
        state = self._state
        return {
            "on": self._settings.enabled if state.switch is None else state.switch,
            "gates": {gate: self._settings.level(gate) for gate in GATES},
            "stage": rules.stage(state),
            "spec": _spec(state),
            "red": state.red,
            "tests": state.tests,
            "changed": sorted(state.task_changes),
            "unproven": bool(state.task_changes) and not state.is_green,
            "findings": self._findings,
            "review": _review(state),
            "review_gaps": state.review_gaps,
            "unanswered": [found["id"] for found in state.unanswered],
            "escalated": _for_a_person(state),
            "verdict": self._verdict,
            "faults": list(self._faults),
        }

    def text(self) -> str:
        state, settings, facts = self._state, self._settings, self.facts()
        levels = ", ".join(f"{gate}: {settings.level(gate)}" for gate in GATES)
        lines = [
            f"{say(settings, 'on')} ({levels})" if facts["on"] else say(settings, "off"),
            say(settings, "stage", [rules.stage(state)]) if state.stamp else say(settings, "idle"),
            say(settings, f"spec_{facts['spec']}"),
            say(settings, "red_seen" if state.red else "red_unseen"),
            say(settings, f"tests_{state.tests}", sorted(state.since_run)),
        ]
        if facts["unproven"]:
            lines.append(say(settings, "unproven", sorted(state.task_changes)))
        if self._findings:
            lines.append(say(settings, "findings", self._findings))
        if facts["review"] != "none" or state.review_gaps:
            review = "incomplete" if facts["review"] == "none" else facts["review"]
            lines.append(say(settings, f"review_{review}", state.review_gaps))
        if state.unanswered:
            lines.append(say(settings, "unanswered", [found["id"] for found in state.unanswered]))
        if waiting := _for_a_person(state):
            lines.append(say(settings, "for_the_person", waiting))
        if state.verdict:
            lines.append(say(settings, "verdict" if self._verdict else "verdict_gone", [str(self._verdict)]))
        return "\n".join([*lines, *self._faults])


def _spec(state: State) -> str:
    if state.spec:
        return "recorded"
    if state.waived:
        return "waived"
    return "needed" if state.vague else "none"


def _review(state: State) -> str:
    if state.job or not state.reviewed:
        return "running" if state.job else "none"
    return "stale" if state.since_review else "incomplete" if state.review_gaps else "done"


def _for_a_person(state: State) -> list[str]:
    answers = {name: answer["answer"] for name, answer in state.answers.items() if answer["accepted"]}
    return [
        name
        for name, found in state.objections.items()
        if answers.get(name, "" if found["asks"] else "escalate") == "escalate"
    ]


def _verdict(state: State, root: str) -> str | None:
    """The latest report's, while every file is as it was."""
    with suppress(GapError):
        if state.verdict and state.verdict["tree"] == fingerprint(root):
            return str(state.verdict["verdict"])
    return None
