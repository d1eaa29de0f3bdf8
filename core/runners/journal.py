"""Turns the notes of the code that rebut injects into a runner into results."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rebut.core.bench import Run
from rebut.core.runners.results import Case, Failure, Results

_MOST_OUTPUT = 6000


def read_journal(run: Run, clean: Callable[[str], str]) -> Results:
    reader = _Reader(clean)
    for event in run.journal:
        with suppress(KeyError, TypeError, ValueError, AttributeError):  # The tests can write there too.
            reader.read(event)
    if case := reader.running:
        overdue = run.stopped == "time" or "Timeout (" in run.output
        case.outcome = "hung" if overdue else "failed" if case.loading and not run.stopped else "crashed"
        case.seconds = time.time() - reader.since if case.id else run.seconds
        message = {"hung": "it does not end", "failed": _complaint(run)}.get(case.outcome)
        output = run.output[-_MOST_OUTPUT:]
        case.failures = [Failure(message=message or f"the process {run.ending}", output=output)]
        reader.cases[case.id] = case
    cases = list(reader.cases.values())
    return Results(cases=cases, executed=dict(run.executed), options=reader.options, seconds=run.seconds)


def _complaint(run: Run) -> str:
    lines = [line.removeprefix("E ").strip() for line in run.output.splitlines()]
    errors = [line for line in lines if line.partition(": ")[0].endswith(("Error", "Configured", "error"))]
    ending = f"the process {run.ending}: " if run.status else ""
    return errors[-1][:400] if errors else ending + run.last_words


def _loading(file: str) -> Case:
    return Case(id=file, file=file, function=file, key=file, loading=True)


class _Reader:
    def __init__(self, clean: Callable[[str], str]) -> None:
        self.clean = clean
        self.cases: dict[str, Case] = {}
        self.options: list[str] = []
        self.running: Case | None = _loading("")
        self.since = 0.0

    def read(self, event: Mapping[str, Any]) -> None:
        if "ran" in event:
            if self.running:
                self.running.executed.setdefault(event["ran"], set()).add(int(event["line"]))
        elif "options" in event:
            self.options = list(map(str, event["options"]))
        elif "load" in event:
            self.running, self.since = _loading(event["load"]), float(event["time"])
        elif "collected" in event:
            self.cases |= {case.id: case for case in map(Case.model_validate, event["collected"])}
            self.running = None
        elif "start" in event:
            self.running, self.since = self.cases[event["start"]], float(event["time"])
        elif "end" in event:
            self._end(event)

    def _end(self, event: Mapping[str, Any]) -> None:
        case = self.cases.get(event["end"]) or _loading(event["end"])
        case.failures = [
            Failure(**failure | {name: self.clean(failure[name]) for name in ("message", "output")})
            for failure in event["failures"]
        ]
        for failure in case.failures:
            failure.message = " ".join(failure.message.strip().partition("\n")[0].split())[:400]
            failure.output = failure.output[-_MOST_OUTPUT:]
        case.outcome = "failed" if event["failed"] else "skipped" if case.failures else "passed"
        case.seconds = float(event["time"]) - self.since
        self.cases[case.id] = case
        self.running = _loading("") if case.loading else None
