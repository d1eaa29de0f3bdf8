"""Makes cases from what a tool reported, with their texts cut to size."""

import re
from collections import Counter
from collections.abc import Iterable

from rebut.core.bench import Run
from rebut.core.runners.results import Case, Failure

MOST_OUTPUT, MOST_MESSAGE = 6000, 400
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COMPLAINT = re.compile(r"^\W*(\w*Error\b.*: |error\b|panic: |fatal error|go: )|: (command )?not found", re.I)


def new_case(file: str, name: str = "", function: str = "") -> Case:
    """Without a name, it stands for all the tests of `file`."""
    test = f"{file}::{name}" if name else file
    return Case(id=test, file=file, function=f"{file}::{function}" if function else test, key=test)


def loading(file: str) -> Case:
    """Stands for the loading of `file`; without one, for the runner's start."""
    return new_case(file).model_copy(update={"loading": True})


def passed(case: Case) -> Case:
    return case.model_copy(update={"outcome": "passed"})


def failed(case: Case, output: str, message: str = "", in_setup: bool = False) -> Case:
    output = clipped(_COLOUR.sub("", output))
    message = one_line(_COLOUR.sub("", message or complaint(output)))
    failure = Failure(message=message, output=output, in_setup=in_setup)
    return case.model_copy(update={"outcome": "failed", "failures": [failure]})


def skipped(case: Case, reason: str) -> Case:
    failure = Failure(message=one_line(reason) or "no reason given")
    return case.model_copy(update={"outcome": "skipped", "failures": [failure]})


def unloaded(file: str, output: str, message: str = "") -> Case:
    """`file` does not compile or load. Without one, the runner does not start."""
    return failed(loading(file), output, message)


def cut_short(case: Case, run: Run, output: str, how: str = "") -> Case:
    """`case` was running when its process ended, or was ended."""
    if run.stopped == "time":
        outcome, how = "hung", "it does not end"
    else:
        outcome, how = "crashed", how if how and not run.stopped else f"the process {run.ending}"
    changes = {"outcome": outcome, "seconds": run.seconds, "loading": case.id == case.file}
    return failed(case, output, how).model_copy(update=changes)


def not_started(run: Run, output: str) -> Case:
    return cut_short(new_case(""), run, output) if run.stopped else unloaded("", output)


def complaint(output: str) -> str:
    """The first line that reads like an error, or else the last lines."""
    lines = [line for line in output.splitlines() if line.strip()]
    errors = (line for line in lines if _COMPLAINT.search(line[:300]))
    return next(errors, " ".join(lines[-3:])) or "no output"


def clipped(output: str, most: int = MOST_OUTPUT) -> str:
    """Without its middle: some tools put the cause first, and some last."""
    return output if len(output) <= most else f"{output[: most // 2]}\n[...]\n{output[-most // 2 :]}"


def one_line(message: str) -> str:
    return " ".join(message.split(maxsplit=MOST_MESSAGE))[:MOST_MESSAGE]


def numbered(cases: Iterable[Case]) -> list[Case]:
    """Tests of one name are told apart by their order."""
    counts, unique = Counter[str](), []
    for case in cases:
        counts[case.id] += 1
        name = case.id if counts[case.id] == 1 else f"{case.id} ({counts[case.id]})"
        unique.append(case.model_copy(update={"id": name, "key": name}))
    return unique


def unnumbered(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name)
