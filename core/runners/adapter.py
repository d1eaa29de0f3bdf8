"""What the runners outside Python share: owning a package, choosing cases, and going on after a crash."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import ClassVar

from rebut.core.bench import Bench, Workspace
from rebut.core.bench.packages import language_of
from rebut.core.runners.commands import in_folder
from rebut.core.runners.results import Case, Conventions, Request, Results
from rebut.core.snapshot import Tree

_MOST_NAMES = 100
"""Past this many tests, whole files are run and the results are sifted."""
MOST_RESTARTS = 5
_MOST_SECONDS = 3600
_NO_TOOL = re.compile(r"(?:line \d+|env): \W?([\w./-]+)\W?: (?:command not found|No such file)")


@dataclass(frozen=True)
class Adapter(Conventions):
    bench: Bench
    folder: PurePosixPath
    given: Sequence[str]
    """The user's further arguments."""
    language: ClassVar[str]
    install: ClassVar[str] = "install {}"
    """How to get what `missing` names, which stands for {}."""

    @abstractmethod
    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        """One run of the tool. It may run more than was asked, and marks what it did not get to as unreached."""

    def missing(self, case: Case) -> str | None:
        return None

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
        for _ in range(1 + MOST_RESTARTS):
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
        limit = f"timeout {patience:.0f} " if case and case.outcome == "hung" else ""
        return in_folder(self.folder, limit + command)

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
    if not 0 < len(named) <= _MOST_NAMES or not all(name for _, _, name in named):
        return None
    if set(request.files or ()) - {file for file, _, _ in named}:
        return None
    return list(dict.fromkeys(name for _, _, name in named))
