"""Puts mutants before one suite, in one copy of the head, and reads the verdicts."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat

from rebut.core.bench import Run
from rebut.core.runners import Case, Failure, Suite
from rebut.core.runners.cases import one_line
from rebut.core.runners.journal import Note, read_journal, take_notes
from rebut.core.runners.python import PythonRunner
from rebut.core.runners.results import Text
from rebut.core.snapshot import Tree
from rebut.core.store import digest
from rebut.lenses.probes.mutation.mutants import Mutant
from rebut.lenses.probes.mutation.switches import with_switches

_OVERRUN_SECONDS = 10
"""The trial keeps its own time. The sandbox ends it only if that fails."""


class Verdict(BaseModel):
    verdict: Literal["killed", "undecided", "spared", "survived", "unreached"]
    """`spared` was not tried, since its function has a survivor already."""
    tests: list[Text]
    """For a survivor, the tests that ran with it. For an undecided one, those that do not pass."""


class Totals(BaseModel):
    loaded: list[Text] = []
    options: list[Text] = []
    passing: int = 0
    skipped: int = 0
    seconds: FiniteFloat = 0
    """Of the tests that pass."""


class Trial(Totals):
    verdicts: dict[int, Verdict] = {}
    outlived: set[int] = set()
    """The mutants that some tests ran and did not kill."""
    failing: list[Case] = []
    stopped: str = ""
    """Why the trial did not come to its own end."""
    crashed: bool = False
    """It stopped by itself, and not at a limit, which a mutant can well cause."""


async def hold_trial(
    suite: Suite, mutants: Mapping[int, Mutant], hints: Mapping[str, Any], seconds: float
) -> Trial:
    """`hints` tell which tests are the likeliest killers."""
    bench, runner, head = suite.bench, suite.runner, suite.bench.snapshot.head
    assert isinstance(runner, PythonRunner)
    edits = await asyncio.to_thread(_switched_files, head, mutants)
    plan = {**hints, "files": runner.files, "mutants": {n: mutant.group for n, mutant in mutants.items()}}
    store, key = suite.store("mutants"), digest(suite.fingerprint, head.id, edits, plan)
    if trial := await asyncio.to_thread(store.get, key, Trial):
        return trial
    async with bench.workspace(head) as workspace:
        for path, content in edits.items():
            workspace.write(path, content)
        command, orders = runner.behind("_rebut_mutants", workspace)
        orders["plan"] = plan | {"seconds": seconds}
        run = await workspace.shell(command, seconds=seconds + _OVERRUN_SECONDS, orders=orders)
        trial = read_trial(run, workspace.clean)
    if len(trial.verdicts) == len(mutants) and trial.passing and not any(map(suite.cure, trial.failing)):
        await asyncio.to_thread(store.put, key, trial)
    return trial


def _switched_files(head: Tree, mutants: Mapping[int, Mutant]) -> dict[str, str]:
    by_file = defaultdict(list)
    for number, mutant in mutants.items():
        by_file[mutant.path].append((number, mutant))
    return {path: with_switches(head.text(path), own) for path, own in by_file.items()}


def read_trial(run: Run, clean: Callable[[str], str]) -> Trial:
    trial, totals = Trial(), dict[str, Any]()

    def read(note: Note) -> None:
        if "verdict" in note:
            trial.verdicts[int(note["mutant"])] = Verdict.model_validate(note)
        elif "outlived" in note:
            trial.outlived.add(int(note["outlived"]))
        elif "failing" in note:
            trial.failing.append(_failed(note["failing"], clean(note["message"])))
        elif "loaded" in note or "passing" in note:
            totals.update(Totals.model_validate(note).model_dump(exclude_unset=True))

    take_notes(run.journal, read)
    finished = any("finished" in note for note in run.journal)
    if not finished and not totals and not run.stopped:
        trial.failing += read_journal(run, clean).cases
    elif not finished and run.stopped != "time":
        trial.stopped = f"the run {run.ending} ({run.last_words})"
        trial.crashed = not run.stopped
    return trial.model_copy(update=totals)


def _failed(test: str, message: str) -> Case:
    file, failure = test.partition("::")[0], Failure(message=one_line(message.strip().partition("\n")[0]))
    return Case(id=test, file=file, function=test, key=test, outcome="failed", failures=[failure])
