"""Where a conversation stands."""

from __future__ import annotations

import os

from rebut.gates import rules
from rebut.gates.log import Log
from rebut.gates.messages import say
from rebut.gates.places import Project
from rebut.gates.settings import GATES, Settings
from rebut.gates.state import State
from rebut.gates.tree import Tree, open_findings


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
    state = log.state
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
    }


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
    return "\n".join(lines)
