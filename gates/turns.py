"""The start of a conversation, a person's prompt, and the end of a turn."""

from __future__ import annotations

import re
from zlib import crc32

from rebut.gates import reviews, rules
from rebut.gates.calls import Call
from rebut.gates.conversation import Conversation

# The slash command, as each agent's person types it.
_COMMAND = r"[/$]?rebut[ :-]+(on|off|status)[ \t\r]*(\n|$)|[/$]rebut\s*$"
_RESUME = r"continue|resume|carry on|go on|left off|继续|接着|продолж"


def start(conversation: Conversation, call: Call) -> None:
    conversation.read_settings()
    conversation.read_project(takes_spec=False)
    conversation.log.record("start", source=call.source)
    if not conversation.tree.known:
        conversation.tree.look(by_agent=False)
    if call.source == "compact" or not conversation.state.briefed:
        _brief(conversation, heard=conversation.agent.awaits_start)


def _brief(conversation: Conversation, *, heard: bool) -> None:
    if not conversation.on:
        return
    conversation.decision.notes.append(conversation.say("loop"))
    if conversation.level("research") != "off":
        conversation.decision.notes.append(conversation.say("habits"))
    if conversation.state.spec:
        conversation.decision.notes.append(conversation.say("spec_stands"))
    if heard:
        conversation.log.record("briefing")


def prompt(conversation: Conversation, call: Call) -> None:
    state, text = conversation.state, call.text
    conversation.read_settings(prompted=True)
    command = re.match(_COMMAND, text)
    if command and command[1] in ("on", "off"):
        from rebut.gates.project import switch

        switch(conversation.project, on=command[1] == "on")
    # A spec that was recorded between two turns is the old task's if that awaits one, and else the new task's.
    conversation.read_project(takes_spec=state.needs_spec or not state.stopped)
    conversation.tree.look(by_agent=bool(state.tasks) and not state.stopped)
    reviews.catch_up(conversation)
    if command:
        from rebut.gates.status import Status

        conversation.log.record("slash_command")
        status = Status(state, conversation.settings, conversation.project.root).text()
        conversation.decision.notes.append(status)
        conversation.trace(status)
        return
    _read_task(conversation, text, call.model or type(conversation.agent).__name__.lower())
    conversation.read_project(takes_spec=True)
    if not state.briefed and not conversation.agent.awaits_start:
        _brief(conversation, heard=True)


def _read_task(conversation: Conversation, text: str, author: str) -> None:
    from rebut.gates.evidence import task_terms, task_topics
    from rebut.gates.reading.tasks import is_continuation, is_vague, waives_questions

    continues, first = is_continuation(text), not conversation.state.tasks
    conversation.log.record(
        "prompt",
        continues=continues,
        waived=waives_questions(text),
        vague=is_vague(text),
        question=continues or "?" in text or "\uff1f" in text,
        terms=task_terms(text),
        topics=task_topics(text),
        author=author,
        start=conversation.keep_tree() if first or not continues else "",
    )
    conversation.trace(text)  # an error that the person pasted may be quoted back
    if conversation.settings.spec_file in text or (first and continues and re.search(_RESUME, text.lower())):
        conversation.take_up_spec_file()


def stop(conversation: Conversation, call: Call) -> None:
    state, decision = conversation.state, conversation.decision
    conversation.read_settings()
    conversation.read_project(takes_spec=True)
    conversation.tree.look(by_agent=not state.stopped)
    may_review = call.may_review and conversation.on and conversation.tree.in_git
    if may_review and rules.wants_review(state, conversation.settings):
        reviews.ask_for_review(conversation)
        return
    reviews.catch_up(conversation)
    findings = rules.to_answer(state, conversation.settings) if conversation.on and not state.job else []
    holds = [objection for objection in _objections(conversation, call.text) if objection]
    gates = [held.gate for held in holds] + ["review"] * bool(findings)
    conversation.log.record("stop", holds=gates, closing=_signature(call.text))
    if gates:
        decision.action = "hold"
        decision.reasons = [conversation.say(held.message, held.about) for held in holds]
        decision.reasons += [reviews.tell(conversation, findings, held=True)] if findings else []
    elif conversation.on:
        if rules.unproven(state) and conversation.level("green") != "off":
            decision.warnings.append(conversation.say("unproven", sorted(state.turn_changes)))
        reviews.let_go(conversation)


def _objections(conversation: Conversation, closing: str) -> list[rules.Objection | None]:
    state, settings = conversation.state, conversation.settings
    objections = [rules.green(state, settings)] if conversation.level("green") != "off" else []
    for objection in rules.ungated(state) if conversation.on else ():
        conversation.log.record("told", about=objection.message)
        conversation.decision.warnings.append(conversation.say("ungated", objection.about))
        objections.append(objection)
    if conversation.agent.closing_accumulates and _signature(closing[: state.closing[0]]) == state.closing:
        closing = closing[state.closing[0] :]
    if closing.strip() and conversation.level("verdict") != "off" and rules.may_hold_verdict(state, settings):
        from rebut.gates.evidence import read_claims

        claims = read_claims(closing, state, conversation.traces, settings, conversation.project.root)
        objections.append(rules.verdict(state, claims))
    return objections


def _signature(text: str) -> list[int]:
    return [len(text), crc32(text.encode(errors="replace"))]
