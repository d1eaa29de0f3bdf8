"""The review gates' side of a hook call: asking for a review, and bringing its findings to the agent."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from rebut.gates import rules
from rebut.gates.calls import Wish
from rebut.gates.conversation import Conversation
from rebut.gates.findings import dismissed
from rebut.gates.log import Log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rebut.gates.state import Event

_MOST_IN_FULL = 3  # Codex passes on about 2,500 tokens
_MOST_LISTED = 20


def ask_for_review(conversation: Conversation) -> None:
    """Its file is locked before the log is let go, so that no other hook takes the review for dead."""
    log, job = conversation.log, os.urandom(6).hex()
    with suppress(FileNotFoundError):
        os.unlink(_job_file(log))  # a review that this one replaces may still hold its lock
    output = os.open(_job_file(log), os.O_WRONLY | os.O_CREAT, 0o600)
    fcntl.flock(output, fcntl.LOCK_EX)
    log.record("review_began", job=job)
    seconds = conversation.settings.review_wait
    conversation.decision.wish = Wish(conversation.project.root, log.path, job, seconds, output)


def take_in_news(log: Log, root: str) -> None:
    """What no event tells: a review's sudden end, and dismissals."""
    if log.state.job and not _is_locked(_job_file(log)):
        log.record("review_lost", job=log.state.job, gaps=[f"it ended with no result; see {_job_file(log)}"])
    if gone := dismissed(root, list(log.state.objections)):
        log.record("dismissed", ids=gone)


def catch_up(conversation: Conversation) -> None:
    """Tells the person what is theirs to know."""
    state, log, warnings = conversation.state, conversation.log, conversation.decision.warnings
    take_in_news(log, conversation.project.root)
    if state.review_gaps and not state.gaps_told:
        log.record("gaps_told")
        warnings.append(conversation.say("review_gaps", state.review_gaps))
    if theirs := [found for found in state.objections.values() if not (found["asks"] or found["told"])]:
        log.record("findings_told", ids=[found["id"] for found in theirs], held=False)
        warnings.append(conversation.say("for_the_person", [_line(found) for found in theirs]))


def pick_up(conversation: Conversation) -> None:
    """What outlasted the stop's hook reaches the agent with the next event."""
    catch_up(conversation)
    if news := [found for found in conversation.state.unanswered if not found["told"]]:
        conversation.decision.notes.append(tell(conversation, news, held=False))


def tell(conversation: Conversation, findings: list[Event], *, held: bool) -> str:
    findings = findings[:_MOST_LISTED]
    conversation.log.record("findings_told", ids=[found["id"] for found in findings], held=held)
    required = any(conversation.level(found["gate"]) != "remind" for found in findings)
    lines = [conversation.say("answer_required" if required else "answer_wanted")]
    lines += [found["text"] for found in findings[:_MOST_IN_FULL]]
    lines += [f"- {_line(found)}" for found in findings[_MOST_IN_FULL:]]
    conversation.trace(text := "\n".join(lines))  # the agent may quote it
    return text


def let_go(conversation: Conversation) -> None:
    """A turn ends. What is not settled is not left unsaid."""
    state, warnings = conversation.state, conversation.decision.warnings
    if state.job:
        warnings.append(conversation.say("review_running"))
    elif state.unanswered and (state.turn_changes or "review" in state.holds):
        warnings.append(conversation.say("unanswered", [_line(found) for found in state.unanswered]))
    elif state.turn_changes and rules.lacks_report(state, conversation.settings, "report_notice"):
        conversation.log.record("told", about="report_notice")
        warnings.append(conversation.say("report_notice"))
    for name, answer in state.answers.items():
        if answer["answer"] != "fix" and answer["accepted"] and not answer.get("told"):
            conversation.log.record("answer_told", id=name)
            about = f"{_line(state.objections[name])}: {answer['reason']}"
            warnings.append(conversation.say(f"agent_{answer['answer']}", [about]))


def _line(found: Event) -> str:
    return f"{found['title']} (id {found['id']})"


def _job_file(log: Log) -> str:
    return log.path + ".review"


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
