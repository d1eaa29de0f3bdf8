"""Where a conversation stands."""

from __future__ import annotations

import os
from contextlib import suppress

from rebut.core.errors import GapError
from rebut.gates import rules
from rebut.gates.log import Log
from rebut.gates.messages import say
from rebut.gates.places import Project
from rebut.gates.settings import GATES, Settings
from rebut.gates.state import State
from rebut.gates.tree import Tree, dismissed, fingerprint, open_findings


def current_state(project: Project, settings: Settings) -> State:
    """The latest conversation's, with the tree as it is now. It writes nothing, so it works in a sandbox."""
    shared = State()
    if os.path.exists(project.log):
        with Log(project.log, read_only=True) as log:
            shared = log.state
    if not (path := project.latest_conversation()):
        return shared
    with Log(path, read_only=True) as log:
        Tree(project.root, log, settings).look(by_agent=not log.state.stopped, remember=False)
        log.record("dismissed", ids=dismissed(project.root, list(log.state.objections)))
    state = log.state
    state.verdict = shared.verdict
    state.switch, state.findings, state.spec = shared.switch, shared.findings, shared.spec or state.spec
    return state


def summary(state: State, settings: Settings, root: str) -> dict[str, object]:
    return {
        "on": settings.enabled if state.switch is None else state.switch,
        "gates": {gate: settings.level(gate) for gate in GATES},
        "stage": rules.stage(state),
        "spec": "recorded"
        if state.spec
        else "waived"
        if state.waived
        else "needed"
        if state.vague
        else "none",
        "red": state.red,
        "tests": state.tests,
        "changed": sorted(state.task_changes),
        "unproven": bool(state.task_changes) and state.tests not in ("partial", "suite"),
        "findings": open_findings(root, state),
        "review": _review(state),
        "review_gaps": state.review_gaps,
        "unanswered": [found["id"] for found in state.unanswered],
        "escalated": _for_a_person(state),
        "verdict": _verdict(state, root),
    }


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


def describe(state: State, settings: Settings, root: str) -> str:
    facts = summary(state, settings, root)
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
    if findings := open_findings(root, state):
        lines.append(say(settings, "findings", findings))
    if facts["review"] != "none":
        lines.append(say(settings, f"review_{facts['review']}", state.review_gaps))
    if state.unanswered:
        lines.append(say(settings, "unanswered", [found["id"] for found in state.unanswered]))
    if waiting := _for_a_person(state):
        lines.append(say(settings, "for_the_person", waiting))
    if state.verdict:
        lines.append(
            say(settings, "verdict" if facts["verdict"] else "verdict_gone", [str(facts["verdict"])])
        )
    return "\n".join(lines)
