"""The gates: pure functions of the fold, each of which may object."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from rebut.gates.settings import Settings
    from rebut.gates.state import Event, State

_MOST_HOLDS = 3  # in a turn; some agents would let a hook hold for ever


class Objection:
    """`message` is a key in messages.py, and `about` are the files or words that it names."""

    def __init__(self, gate: str, message: str, about: Sequence[str] = ()) -> None:
        self.gate, self.message, self.about = gate, message, about


class Claims:
    """What a closing message asserts, set against the traces of what the tools showed."""

    negative = success = tests_pass = suite_passes = False
    evidenced = False
    """Something in this turn bears on its subject."""
    unseen_quote = ""


def to_edit(state: State, source: Sequence[str], uninformed: Sequence[str]) -> list[Objection]:
    """`uninformed` are the edited files on which no look-up of this turn bears."""
    objections = []
    if source and state.needs_spec:
        objections.append(Objection("grill", "grill"))
    if source and not state.red:
        objections.append(Objection("red", "red", source))
    if uninformed:
        objections.append(Objection("research", "research", uninformed))
    return [objection for objection in objections if objection.gate not in state.granted]


def to_result(state: State, settings: Settings, failed_look_up: bool) -> list[Objection]:
    objections = [Objection("research", "look_up_failed")] if failed_look_up else []
    if state.failures >= settings.failure_threshold:
        objections.append(Objection("research", "known_issues"))
    return objections


def unproven(state: State) -> bool:
    return bool(state.turn_changes) and not state.is_green


def green(state: State, settings: Settings) -> Objection | None:
    most = 1 if settings.level("green") == "remind" else _MOST_HOLDS
    if not unproven(state) or state.holds.count("green") >= most:
        return None
    return Objection(
        "green", "green_failing" if state.tests == "failing" else "green", sorted(state.turn_changes)
    )


def ungated(state: State) -> list[Objection]:
    """A write that no command named could not be denied, so it costs a hold, once."""
    shut = {objection.gate for objection in to_edit(state, list(state.task_changes), [])}
    return [
        Objection(gate, f"ungated_{gate}", files)
        for gate, written in state.ungated.items()
        if gate in shut
        and f"ungated_{gate}" not in state.told
        and (files := [name for name in written if name in state.task_changes])
    ]


def wants_review(state: State, settings: Settings) -> bool:
    """At green, when this turn has done something and the tree is not the one that was last reviewed."""
    on = settings.level("tampering") != "off" or settings.level("review") != "off"
    armed = state.worked and state.start is None and bool(state.since_review or state.owed)
    return on and armed and state.is_green


def to_answer(state: State, settings: Settings) -> list[Event]:
    """The findings that hold this stop. Each holds a few times at most, and so does a turn."""
    if state.holds.count("review") >= _MOST_HOLDS:
        return []
    return [
        found
        for found in state.unanswered
        if (level := settings.level(found["gate"])) != "off"
        and (not found["told"] if level == "remind" else found["held"] < _MOST_HOLDS)
    ]


def lacks_report(state: State, settings: Settings, reminder: str) -> bool:
    at_green = bool(state.task_changes) and state.is_green
    return (
        at_green and not state.reported and settings.level("delivery") != "off" and reminder not in state.told
    )


def may_hold_verdict(state: State, settings: Settings) -> bool:
    return "verdict" not in state.holds and state.verdict_holds < settings.verdict_holds


def verdict(state: State, claims: Claims) -> Objection | None:
    if claims.unseen_quote:
        return Objection("verdict", "quote", [claims.unseen_quote])
    if claims.tests_pass and not state.is_green:
        return Objection("verdict", f"claim_{state.tests}")
    if claims.suite_passes and state.tests == "partial":
        return Objection("verdict", "claim_partial")
    if claims.negative and not claims.evidenced:
        return Objection("verdict", "negative")
    if claims.success and state.tasks and not (state.task_tools or state.question or state.last_run):
        return Objection("verdict", "success")
    return None


def stage(state: State) -> str:
    """The step of the loop that comes next."""
    if state.task_changes and not state.is_green:
        return "green"
    if state.task_changes:
        is_settled = state.reviewed and not (state.since_review or state.job or state.unanswered)
        return "verify" if is_settled else "review"
    if state.needs_spec:
        return "grill"
    return "green" if state.red else "red"
