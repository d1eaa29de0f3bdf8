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


def decide(agent: Claude, call: Call, decision: Decision) -> None:
    project = Project.of(call)
    with Log(project.conversation(call.conversation)) as log:
        if call.parent and not log.state.stamp:
            _fork(log, project.conversation(call.parent))
        conversation = Conversation(agent, project, log, decision)
        if call.kind in ("before", "after"):
            from rebut.gates import tools

            (tools.before if call.kind == "before" else tools.after)(conversation, call)
        else:
            from rebut.gates import turns

            {"start": turns.start, "prompt": turns.prompt, "stop": turns.stop}[call.kind](conversation, call)
        decision.warnings += [conversation.say("bad_setting", [problem]) for problem in log.state.problems]
        if log.damaged:
            decision.warnings.append(conversation.say("damaged"))
        _deliver_notes(conversation, call)


def _fork(log: Log, parent: str) -> None:
    from shutil import copyfile

    if os.path.exists(parent):
        with Log(parent, read_only=True):
            log.inherit(parent)
            for suffix in (".tree", ".traces"):
                if os.path.exists(parent + suffix):
                    copyfile(parent + suffix, log.path + suffix)


def _deliver_notes(conversation: Conversation, call: Call) -> None:
    """Where the model would not see a note before a tool, it gets it after."""
    decision, deferred = conversation.decision, conversation.state.deferred
    if call.kind == "before" and decision.notes and not conversation.agent.notes_before_tool:
        conversation.log.record("deferred", notes=deferred + decision.notes)
        decision.notes = []
    elif call.kind == "after" and deferred:
        conversation.log.record("deferred", notes=[])
        decision.notes = deferred + decision.notes
