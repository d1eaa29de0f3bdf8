"""Turns the notes of the code that rebut injects into a runner into results."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from rebut.core.bench import Run
from rebut.core.runners.cases import MOST_MESSAGE, MOST_OUTPUT, loading, one_line
from rebut.core.runners.results import Case, Failure, Results

Note = Mapping[str, Any]
_NAMES = ("id", "file", "function", "key")


def take_notes(notes: Iterable[Note], read: Callable[[Note], None]) -> None:
    """The tests can write in the journal too. A test whose own note is lost stays unfinished, and is no pass."""
    for note in notes:
        with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
            read(note)


def read_journal(run: Run, clean: Callable[[str], str]) -> Results:
    reader = _Reader(run, clean)
    take_notes(run.journal, reader.read)
    reader.end_the_running()
    cases = list(reader.cases.values())
    return Results(cases=cases, executed=dict(run.executed), options=reader.options, seconds=run.seconds)


def _complaint(run: Run) -> str:
    lines = [line.removeprefix("E ").strip() for line in run.output.splitlines()]
    errors = [line for line in lines if line.partition(": ")[0].endswith(("Error", "Configured", "error"))]
    ending = f"the process {run.ending}: " if run.status else ""
    return errors[-1][:MOST_MESSAGE] if errors else ending + run.last_words


class _Reader:
    def __init__(self, run: Run, clean: Callable[[str], str]) -> None:
        self._run, self._clean = run, clean
        self.cases: dict[str, Case] = {}
        self.options: list[str] = []
        self._running: Case | None = loading("")
        self._since = 0.0

    def read(self, note: Note) -> None:
        if "ran" in note:
            if self._running and note["ran"] in self._run.executed:
                self._running.executed.setdefault(note["ran"], set()).add(int(note["line"]))
        elif "options" in note:
            self.options = list(map(str, note["options"]))
        elif "load" in note:
            self._running, self._since = loading(note["load"]), float(note["time"])
        elif "collected" in note:
            names = ({name: test[name] for name in _NAMES} for test in note["collected"])
            self.cases |= {case.id: case for case in map(Case.model_validate, names)}
            self._running = None
        elif "start" in note:
            self._running, self._since = self.cases[note["start"]], float(note["time"])
        elif "end" in note:
            self._end(note)

    def end_the_running(self) -> None:
        """The step that the process was in when it ended."""
        if not (case := self._running):
            return
        run = self._run
        if run.stopped == "time" or "Timeout (" in run.output:
            case.outcome, message = "hung", "it does not end"
        elif case.loading and not run.stopped:
            case.outcome, message = "failed", _complaint(run)
        else:
            case.outcome, message = "crashed", f"the process {run.ending}"
        case.seconds = self._seconds_until(time.time()) if case.id else run.seconds
        case.failures = [Failure(message=message, output=run.output[-MOST_OUTPUT:])]
        self.cases[case.id] = case

    def _end(self, note: Note) -> None:
        case = self.cases.get(note["end"]) or loading(note["end"])
        failures, seconds = (
            list(map(self._failure, note["failures"])),
            self._seconds_until(float(note["time"])),
        )
        case.outcome = "failed" if note["failed"] else "skipped" if failures else "passed"
        case.failures, case.seconds = failures, seconds
        self.cases[case.id] = case
        self._running = loading("") if case.loading else None

    def _failure(self, told: dict[str, Any]) -> Failure:
        message = one_line(self._clean(told["message"]).strip().partition("\n")[0])
        return Failure.model_validate(
            told | {"message": message, "output": self._clean(told["output"])[-MOST_OUTPUT:]}
        )

    def _seconds_until(self, moment: float) -> float:
        return min(max(0, moment - self._since), self._run.seconds)
