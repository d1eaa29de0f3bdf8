"""Takes one hook call from payload to decision."""

from __future__ import annotations

import os

from rebut.gates.calls import Call, Decision
from rebut.gates.conversation import Conversation
from rebut.gates.log import Log
from rebut.gates.places import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rebut.gates.adapters import Claude
    from rebut.gates.state import State


def decide(agent: Claude, call: Call, decision: Decision) -> None:
    project = Project.of(call)
    with Log(project.conversation(call.conversation)) as log:
        _decide(Conversation(agent, project, log, decision), call)
    decision.warnings += log.faults


def _decide(conversation: Conversation, call: Call) -> None:
    if conversation.state.orphan or (call.source == "fork" and not conversation.state.stamp):
        _find_parent(conversation, call)
    state, decision = conversation.state, conversation.decision
    if call.kind in ("before", "after"):
        from rebut.gates import tools

        (tools.before if call.kind == "before" else tools.after)(conversation, call)
    else:
        from rebut.gates import turns

        {"start": turns.start, "prompt": turns.prompt, "stop": turns.stop}[call.kind](conversation, call)
    if decision.wish:  # the stop is judged once the review has had its time
        return
    if call.kind not in ("start", "stop") and conversation.on and _has_news(state):
        from rebut.gates.reviews import pick_up

        pick_up(conversation)
    decision.warnings += [conversation.say("bad_setting", [problem]) for problem in state.problems]
    _deliver_notes(conversation, call)


def _has_news(state: State) -> bool:
    """Of a review. Asking first spares most calls an import."""
    return bool(state.review_gaps and not state.gaps_told) or any(
        not found["told"] for found in state.objections.values()
    )


def _find_parent(conversation: Conversation, call: Call) -> None:
    """Codex names a fork's parent at the start; Claude Code, by the first tool call."""
    from shutil import copyfile

    log, name = conversation.log, conversation.agent.parent(call)
    if not name or not os.path.exists(parent := conversation.project.conversation(name)):
        if not log.state.orphan:
            log.record("orphan")
        return
    with Log(parent, read_only=True) as source:
        log.inherit(source.state)
        for suffix in (".tree", ".traces"):
            if os.path.exists(parent + suffix):
                copyfile(parent + suffix, log.path + suffix)
    log.record("adopted", parent=name)
    conversation.tree.look(by_agent=False)


def _deliver_notes(conversation: Conversation, call: Call) -> None:
    """Where the model would not see a note before a tool, it gets it after."""
    decision, deferred = conversation.decision, conversation.state.deferred
    if call.kind == "before" and decision.notes and not conversation.agent.notes_before_tool:
        conversation.log.record("deferred", notes=deferred + decision.notes)
        decision.notes = []
    elif call.kind == "after" and deferred:
        conversation.log.record("deferred", notes=[])
        decision.notes = deferred + decision.notes
