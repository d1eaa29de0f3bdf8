"""Before and after a tool call."""

from __future__ import annotations

import os
import re

from rebut.gates import rules
from rebut.gates.actions import Action
from rebut.gates.adapters import text_of
from rebut.gates.calls import Call
from rebut.gates.conversation import Conversation

_EXIT_LINE = "exit code {0} exit status {0} exited {0}"  # as a closing message may quote it
_SAY_NOTHING = ("echo", "printf", "true", "cd", "sleep", "pwd", "date", "mkdir", "touch")


def before(conversation: Conversation, call: Call) -> None:
    conversation.read_settings()
    action = Action(call, conversation.project, conversation.settings)
    conversation.read_project(takes_spec=bool(action.source))
    if what := _trespass(conversation, call, action):
        conversation.deny(["guard"], "guard", [what])
    elif conversation.on and (frozen := _frozen_targets(action)):
        conversation.deny(["freeze"], "frozen", frozen)
    elif action.source or action.tests:
        _gate_edit(conversation, action)
    if conversation.decision.action == "deny":
        return
    if action.may_write:
        tree = conversation.tree
        if not (tree.known and tree.in_git) or (action.command and action.command.runs_tests):
            tree.look(by_agent=not conversation.state.stopped, named=action.files)
    conversation.log.record("began", call=action.key)


def _trespass(conversation: Conversation, call: Call, action: Action) -> str:
    if not (conversation.on and conversation.settings.strict and action.role in ("shell", "edit", "rebut")):
        return ""
    from rebut.gates.guard import trespass

    return trespass(call, action, conversation.project.root)


def _frozen_targets(action: Action) -> list[str]:
    """Restoring a blueprint from git is allowed: a build checks the result against its hash."""
    restoring = [argv[:2] in (["git", "restore"], ["git", "checkout"]) for argv in action.programs]
    if not action.targets or (restoring and all(restoring)):
        return []
    from rebut.core.freeze import is_frozen_file

    return [
        os.path.basename(path) for path in action.targets if os.path.isfile(path) and is_frozen_file(path)
    ]


def _gate_edit(conversation: Conversation, action: Action) -> None:
    from rebut.gates.evidence import uninformed

    log, decision, root = conversation.log, conversation.decision, conversation.project.root
    if action.source:
        _accept_finding_as_red(conversation)
    unread = uninformed(log.state, conversation.traces, root, action.source, action.tests)
    objections = rules.to_edit(log.state, action.source, unread)
    firm = [found for found in objections if conversation.level(found.gate) in ("warn", "block")]
    if not firm:
        conversation.remind(objections)
    elif conversation.agent.can_ask and all(conversation.level(found.gate) == "warn" for found in firm):
        log.record("asked", call=action.key, gates=[found.gate for found in firm])
        decision.action = "ask"
        decision.reasons = [conversation.say(found.message, found.about) for found in firm]
    else:
        conversation.deny([found.gate for found in firm], firm[0].message, firm[0].about)


def _accept_finding_as_red(conversation: Conversation) -> None:
    if (conversation.state.findings or conversation.state.unanswered) and not conversation.state.red:
        from rebut.gates.findings import open_findings

        unanswered = [found["id"] for found in conversation.state.unanswered]
        if findings := unanswered or open_findings(conversation.project.root, conversation.state):
            conversation.log.record("red_by_finding", findings=findings)


def after(conversation: Conversation, call: Call) -> None:
    state = conversation.state
    if not state.stamp:
        conversation.read_settings()
    action = Action(call, conversation.project, conversation.settings)
    guarded = (
        action.may_write and action.key in state.running and conversation.on and conversation.settings.strict
    )
    conversation.read_settings(guarded=guarded)
    records_spec = any(arguments[:1] == ["spec"] for arguments in action.rebut_commands(call))
    conversation.read_project(guarded=guarded, takes_spec=records_spec)
    if records_spec and "Spec recorded in " in call.text:
        conversation.take_up_spec_file()
    if action.may_write:
        _see_effects(conversation, call, action)
    if action.files and conversation.settings.lint and conversation.on and call.ending == "done":
        conversation.decision.to_lint = (conversation.project.root, action.files)
    # A search that matches nothing exits 1 in silence, and has not failed.
    no_match = call.status == 1 and action.looks_up and not call.text.strip()
    failed = call.ending in ("error", "killed") or (bool(call.status) and not no_match)
    exit_line = "" if call.status is None else _EXIT_LINE.format(call.status)
    conversation.log.record(
        "tool",
        call=action.key,
        role=action.role,
        failed=failed,
        evidence=_evidence(call, action, failed),
        traces=conversation.trace(f"{text_of(call.arguments)}\n{call.text}\n{exit_line}"),
    )
    conversation.remind(rules.to_result(state, conversation.settings, failed and action.looks_up))


def _see_effects(conversation: Conversation, call: Call, action: Action) -> None:
    state = conversation.state
    only_git = action.command and all(argv[0] in ("git", "cd") for argv in action.programs)
    checked_out = bool(only_git and re.search(r"\b(checkout|switch|pull)\b", call.command))
    changed = conversation.tree.look(
        by_agent=True,
        named=action.files,
        written=bool(action.files) and call.ending == "done",
        checked_out=checked_out and not action.files,
    )
    if unforeseen := [name for name in changed if name not in action.source]:
        _accept_finding_as_red(conversation)
        objections = rules.to_edit(state, unforeseen, [])
        conversation.remind(objections)
        firm = [found.gate for found in objections if conversation.level(found.gate) in ("warn", "block")]
        if firm and action.command and action.command.writes_unknown:
            conversation.log.record("ungated", gates=firm, files=unforeseen)
    if action.command and action.command.runs_tests:
        _see_run(conversation, call, action, whole=action.command.whole_suite)


def _see_run(conversation: Conversation, call: Call, action: Action, *, whole: bool) -> None:
    from rebut.gates.runs import judge

    state, log = conversation.state, conversation.log
    tree_moved = state.running.get(action.key, state.revision) != state.revision
    outcome, runner = judge(call, action, conversation.project, conversation.settings, tree_moved)
    log.record("run", outcome=outcome, whole=whole, command=action.key, runner=runner[:16])
    if outcome == "failed" and state.unkept and (tree := conversation.keep_tree()):
        log.record("red_kept", tree=tree)
    if outcome == "passed" and state.spec and rules.lacks_report(state, conversation.settings, "report"):
        conversation.remind([rules.Objection("delivery", "report")])


def _evidence(call: Call, action: Action, failed: bool) -> str:
    """A failed look-up teaches nothing about the code, though it can show that something is absent."""
    if action.looks_up and not failed:
        from_web = any(argv[0] in ("curl", "wget", "gh") for argv in action.programs)
        return "consult" if action.role == "consult" or from_web else "read"
    if action.command:
        shows = not action.command.writes and any(argv[0] not in _SAY_NOTHING for argv in action.programs)
        return "tests" if action.command.runs_tests else "run" if shows else ""
    reports = call.tool.startswith("mcp_") and action.role != "edit" and not call.tool.endswith("_spec")
    return "run" if action.looks_up or reports else ""
