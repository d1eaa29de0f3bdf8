"""What the runners outside Python share: choosing cases, going on after a crash, and naming what went wrong."""

import re
import shlex
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import ClassVar

from rebut.core.bench import Bench, Run, Workspace
from rebut.core.bench.packages import language_of
from rebut.core.runners.results import Case, Conventions, Failure, Request, Results
from rebut.core.snapshot import Tree

MOST_NAMES = 100
"""Past this many tests, whole files are run and the results are sifted."""
_MOST_RESTARTS = 5
_MOST_SECONDS = 3600
_MOST_OUTPUT = 6000
_NO_TOOL = re.compile(r"(?:line \d+|env): \W?([\w./-]+)\W?: (?:command not found|No such file)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COMPLAINT = re.compile(r"^\W*(\w*Error\b.*: |error\b|panic: |fatal error|go: )|: (command )?not found", re.I)


@dataclass(frozen=True)
class Adapter(Conventions):
    bench: Bench
    folder: PurePosixPath
    given: Sequence[str]
    """The user's further arguments."""
    language: ClassVar[str]
    install: ClassVar[str]
    """How to get what `missing` names, which stands for {}."""

    @abstractmethod
    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        """One run of the tool. It may run more than was asked, and marks what it did not get to as unreached."""

    @abstractmethod
    def missing(self, case: Case) -> str | None: ...

    @cached_property
    def files(self) -> Sequence[str]:
        return self.files_of(self.bench.snapshot.head)

    def files_of(self, tree: Tree) -> list[str]:
        return list(filter(self.could_hold, tree.entries))

    def covers(self, path: str) -> bool:
        return language_of(path) == self.language

    def owns(self, path: str) -> bool:
        owner = self.bench.packages.owner(self.language, path)
        return owner is not None and owner.folder == self.folder

    def cure(self, case: Case) -> str | None:
        if not case.id and (tool := _NO_TOOL.search(case.message)):
            return f"install {tool[1]}"
        return self.install.format(name) if (name := self.missing(case)) else None

    async def run(self, workspace: Workspace, request: Request, seconds: float | None) -> Results:
        """These tools cannot all time one test, so the patience is that of the whole run."""
        seconds = seconds or _MOST_SECONDS
        if request.only is not None and request.patience != Request.patience:
            seconds = min(seconds, request.patience)
        total, part = Results(), request
        for _ in range(1 + _MOST_RESTARTS):
            done = {case.id: case for case in total.cases if case.outcome != "unreached"}
            crashed = [case for case in done.values() if case.outcome == "crashed"]
            results = await self.attempt(workspace, part, seconds - total.seconds, crashed)
            cases = {
                case.id: case for case in results.cases if _is_asked(case, request) and _is_asked(case, part)
            }
            fresh = [case for case in cases.values() if case.outcome != "unreached" and case.id not in done]
            total.cases = list((done | cases | {case.id: case for case in crashed}).values())
            total.options, total.seconds = results.options, total.seconds + results.seconds
            left = [case for case in cases.values() if case.outcome == "unreached"]
            goes_on = any(case.bad for case in fresh) and not any(case.outcome == "hung" for case in fresh)
            if not (left and goes_on) or total.seconds >= seconds:
                break
            files = list(dict.fromkeys(case.file for case in left))
            part = replace(request, files=files, only=[case.function for case in left])
        return total

    def within(self, command: str, case: Case | None = None, patience: float = 0) -> str:
        """`command`, run from the package's folder. One that shows a hang gets an end."""
        enter = f"cd {shlex.quote(f'./{self.folder}')} && " if self.folder.parts else ""
        return enter + (f"timeout {patience:.0f} " if case and case.outcome == "hung" else "") + command

    def relative(self, path: str) -> str:
        return str(PurePosixPath(path).relative_to(self.folder))


def _is_asked(case: Case, request: Request) -> bool:
    if case.id and request.files and case.file not in request.files:
        return False
    whole = case.loading or case.id == case.file
    return request.only is None or whole or case.function in request.only or case.file in request.only


def names_asked(request: Request) -> list[str] | None:
    """The names of the tests to run, without their files. None where whole files have to run."""
    named = [test.partition("::") for test in request.only or ()]
    if not 0 < len(named) <= MOST_NAMES or not all(name for _, _, name in named):
        return None
    if set(request.files or ()) - {file for file, _, _ in named}:
        return None
    return list(dict.fromkeys(name for _, _, name in named))


def new_case(file: str, name: str = "", function: str = "") -> Case:
    """Without a name, it stands for all the tests of `file`."""
    test = f"{file}::{name}" if name else file
    return Case(id=test, file=file, function=f"{file}::{function}" if function else test, key=test)


def failed(case: Case, output: str, message: str = "", in_setup: bool = False) -> Case:
    output = _COLOUR.sub("", output)
    if len(output) > _MOST_OUTPUT:  # Some tools put the cause first, and some last.
        output = f"{output[: _MOST_OUTPUT // 2]}\n[...]\n{output[-_MOST_OUTPUT // 2 :]}"
    message = " ".join(_COLOUR.sub("", message or complaint(output)).split())[:400]
    failure = Failure(message=message, output=output, in_setup=in_setup)
    return case.model_copy(update={"outcome": "failed", "failures": [failure]})


def skipped(case: Case, reason: str) -> Case:
    failure = Failure(message=" ".join(reason.split())[:400] or "no reason given")
    return case.model_copy(update={"outcome": "skipped", "failures": [failure]})


def unloaded(file: str, output: str, message: str = "") -> Case:
    """`file` does not compile or load. Without one, the runner does not start."""
    return failed(new_case(file), output, message).model_copy(update={"loading": True})


def cut_short(case: Case, run: Run, output: str, how: str = "") -> Case:
    """`case` was running when its process ended, or was ended."""
    hung = run.stopped == "time"
    how = "it does not end" if hung else f"the process {run.ending}" if run.stopped or not how else how
    changes = {
        "outcome": "hung" if hung else "crashed",
        "seconds": run.seconds,
        "loading": case.id == case.file,
    }
    return failed(case, output, how).model_copy(update=changes)


def not_started(run: Run, output: str) -> Case:
    return cut_short(new_case(""), run, output) if run.stopped else unloaded("", output)


def complaint(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    return (
        next((line for line in lines if _COMPLAINT.search(line[:300])), " ".join(lines[-3:])) or "no output"
    )


def numbered(cases: Iterable[Case]) -> list[Case]:
    """Tests of one name are told apart by their order."""
    counts, unique = Counter[str](), []
    for case in cases:
        counts[case.id] += 1
        name = case.id if counts[case.id] == 1 else f"{case.id} ({counts[case.id]})"
        unique.append(case.model_copy(update={"id": name, "key": name}))
    return unique


def literal(name: str) -> str:
    """A pattern for `name` that Go and JavaScript both accept."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name)
