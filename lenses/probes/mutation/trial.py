"""Puts mutants before one suite, in one copy of the head, and reads the verdicts."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel

from rebut.core.bench import Run, Workspace
from rebut.core.runners import Case, Failure, Suite
from rebut.core.runners.journal import read_journal
from rebut.core.runners.python import PythonRunner
from rebut.core.store import Store, digest
from rebut.lenses.probes.mutation.mutants import Mutant, with_switches

_OVERRUN_SECONDS = 10
"""The trial keeps its own time. The sandbox ends it only if that fails."""


class Verdict(BaseModel):
    verdict: Literal["killed", "undecided", "spared", "survived", "unreached"]
    """`spared` was not tried, since its function has a survivor already."""
    tests: list[str]
    """For a survivor, the tests that ran with it. For an undecided one, those that do not pass."""


class Trial(BaseModel):
    verdicts: dict[int, Verdict] = {}
    outlived: set[int] = set()
    """The mutants that some tests ran and did not kill."""
    loaded: list[str] = []
    options: list[str] = []
    failing: list[Case] = []
    passing: int = 0
    skipped: int = 0
    seconds: float = 0
    """Of the tests that pass."""
    stopped: str = ""
    """Why the trial did not come to its own end."""


async def hold_trial(
    suite: Suite, mutants: Mapping[int, Mutant], hints: Mapping[str, Any], seconds: float
) -> Trial:
    """`hints` tell which tests are the likeliest killers."""
    bench, runner, grants = suite.bench, suite.runner, suite.bench.settings.grants
    assert isinstance(runner, PythonRunner)
    by_file = defaultdict(list)
    for number, mutant in mutants.items():
        by_file[mutant.path].append((number, mutant))
    head = bench.snapshot.head
    edits = {path: with_switches(head.text(path), own) for path, own in by_file.items()}
    plan = {**hints, "files": runner.files, "mutants": {n: mutant.group for n, mutant in mutants.items()}}
    lasting = not (bench.settings.no_cache or grants.env or grants.ports or grants.sockets)
    store, key = (
        Store(bench.snapshot.root, "mutants", enabled=lasting),
        digest(suite.fingerprint, head.id, edits, plan),
    )
    if trial := await asyncio.to_thread(store.get, key, Trial):
        return trial
    async with bench.workspace(head) as workspace:
        for path, content in edits.items():
            workspace.write(path, content)
        command, orders = runner.behind("_rebut_mutants", workspace)
        orders["plan"] = plan | {"seconds": seconds}
        trial = _read(
            await workspace.shell(command, seconds=seconds + _OVERRUN_SECONDS, orders=orders), workspace
        )
    if len(trial.verdicts) == len(mutants) and trial.passing and not any(map(suite.cure, trial.failing)):
        await asyncio.to_thread(store.put, key, trial)
    return trial


def _read(run: Run, workspace: Workspace) -> Trial:
    trial, totals, finished = Trial(), dict[str, Any](), False
    for event in run.journal:
        with suppress(KeyError, TypeError, ValueError):  # The tests can write there too.
            if "verdict" in event:
                trial.verdicts[int(event["mutant"])] = Verdict.model_validate(event)
            elif "outlived" in event:
                trial.outlived.add(int(event["outlived"]))
            elif "failing" in event:
                trial.failing.append(_failed(event["failing"], workspace.clean(event["message"])))
            elif "loaded" in event or "passing" in event:
                totals |= Trial.model_validate(event).model_dump(exclude_unset=True)
            finished |= "finished" in event
    if not finished and not totals and not run.stopped:
        trial.failing += read_journal(run, workspace.clean).cases
    elif not finished and run.stopped != "time":
        trial.stopped = f"the run {run.ending} ({run.last_words})"
    return trial.model_copy(update=totals)


def _failed(test: str, message: str) -> Case:
    file, failure = test.partition("::")[0], Failure(message=message.strip().partition("\n")[0])
    return Case(id=test, file=file, function=test, key=test, outcome="failed", failures=[failure])
