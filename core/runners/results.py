"""What a probe asks of a runner, and what it gets back, in any language."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Protocol

from pydantic import AfterValidator, BaseModel

from rebut.core.bench import Workspace
from rebut.core.filekinds import is_test
from rebut.core.runners.sites import find_test


def storable(text: str) -> str:
    """What a test run writes can hold half of a character, which JSON refuses, or a NUL, which a command does."""
    return text.encode(errors="replace").decode().replace("\0", "?")


Text = Annotated[str, AfterValidator(storable)]
Lines = dict[str, set[int]]


class Failure(BaseModel):
    message: Text
    output: Text = ""
    subtest: Text = ""
    in_setup: bool = False


class Case(BaseModel):
    """One test with one set of parameters. A file that does not load, or a runner that does not start, too."""

    id: Text
    file: Text
    """From the repository's root. Empty for the runner's start."""
    function: Text
    """The id without its parameters: the least that a request or a command selects."""
    key: Text
    """Like `id`, but made from the parameters' values, so it holds when numbered ids shift."""
    outcome: Literal["passed", "failed", "skipped", "crashed", "hung", "unreached"] = "unreached"
    loading: bool = False
    """It stands for the loading of `file`, which did not succeed."""
    failures: list[Failure] = []
    """For a skipped test, the reason."""
    seconds: float = 0
    executed: Lines = {}

    @property
    def bad(self) -> bool:
        return self.outcome in ("failed", "crashed", "hung")

    @property
    def failure(self) -> Failure:
        """The first, or an empty one."""
        return self.failures[0] if self.failures else Failure(message="")

    @property
    def message(self) -> str:
        return self.failure.message

    @property
    def name(self) -> str:
        return self.id or "the test runner"


class Results(BaseModel):
    cases: list[Case] = []
    """In the order of the run."""
    executed: Lines = {}
    """All traced lines that ran, between tests too."""
    options: list[Text] = []
    """What a command needs to run a part of the suite as this run did."""
    seconds: float = 0

    def find(self, wanted: Case) -> Case | None:
        """The same case, in another run of the same tests."""
        return self._index.get(("key", wanted.key)) or self._index.get(("id", wanted.id))

    @cached_property
    def _index(self) -> dict[tuple[str, str], Case]:
        return {(name, getattr(case, name)): case for case in self.cases for name in ("key", "id")}


@dataclass(frozen=True)
class Request:
    files: Sequence[str] | None = None
    """The test files to load; None for the whole suite."""
    only: Sequence[str] | None = None
    """The functions, or whole files, to run of those."""
    first: Sequence[str] = ()
    """The files whose tests go before the others."""
    spare: Sequence[str] = ()
    """Tests that need not run, each as `file::name` with its innermost name. A runner may run them anyway."""
    trace: Sequence[str] = ()
    patience: float = 600
    """The seconds after which one test has hung."""


class Conventions(Protocol):
    """Where a runner's tests are in a tree. An adapter inherits these methods, which suit most languages."""

    def could_hold(self, path: str) -> bool:
        """Whether `path`, on any tree, is named and placed like one of its test files."""

    def supports(self, path: str) -> bool:
        """Whether all of `path` is on the tests' side: a test file, a helper, data or the runner's settings."""
        return is_test(path) or self.could_hold(path)

    def splice(self, path: str, code: str, tests: str) -> str:
        """Of two versions of any other file: `code`, with whatever tests or runner settings `tests` has instead."""
        return code

    def locate(self, case: Case, text: str) -> range | None:
        """The lines of the test of `case` in `text`, which is some version of its file."""
        return find_test(case.file, text, case.function.removeprefix(case.file))


class Runner(Conventions, Protocol):
    @property
    def name(self) -> str: ...

    @property
    def files(self) -> Sequence[str]:
        """Its test files on the head, as far as they can be told without running it."""

    def covers(self, path: str) -> bool:
        """Whether its tests run the code in `path` as it stands in a workspace."""

    async def run(self, workspace: Workspace, request: Request, seconds: float | None) -> Results: ...

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        """A command for people that runs `tests`, or else the suite, and fails when `case` goes as it did."""

    def missing(self, case: Case) -> str | None:
        """The module whose absence made `case` fail, unless it is the project's own."""

    def cure(self, case: Case) -> str | None:
        """What to do, where `case` failed for want of a tool or a module."""
