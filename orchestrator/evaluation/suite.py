"""A suite: changes with known answers, each told as two revisions of a checkout."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from rebut.api import open_snapshot
from rebut.core.bench import Bench
from rebut.core.errors import UsageError, newer_format
from rebut.core.files import replace_file
from rebut.core.snapshot import Snapshot, Target, Tree
from rebut.core.snapshot.changes import examine, list_changes
from rebut.options import Request

MAX_FILE_BYTES = 100_000_000
_FILE = "suite.json"
Data = TypeVar("Data")


class Place(BaseModel):
    file: str
    line: int
    end_line: int
    side: Literal["head", "base"] = "head"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}-{self.end_line}"


class Withheld(BaseModel):
    """Tests of a later commit, which fail on the case's head."""

    commit: str
    files: list[str]
    functions: list[str]
    failing: list[str]


class Comment(Place):
    """A review comment that a benchmark's annotators accepted or rejected."""

    text: str
    accepted: bool


class Case(BaseModel, extra="forbid"):
    id: str
    repo: Path
    range: str
    """The base and the head, as `A..B`, before the patches."""
    base_patch: str = ""
    head_patch: str = ""
    kind: Literal["defective", "clean", "unscored"]
    origin: str = ""
    defects: list[list[Place]] = []
    """For each known defect, the places that count as finding it."""
    withheld: Withheld | None = None
    comments: list[Comment] = []


class Suite(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True, extra="forbid")

    schema_version: Literal[1] = Field(alias="schema")
    credit: str = ""
    cases: list[Case]

    @classmethod
    def of(cls, cases: list[Case], credit: str = "") -> "Suite":
        return cls(schema=1, cases=cases, credit=credit)


def read_json(file: Path, shape: type[Data], what: str) -> Data:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{file} is larger than the limit of {MAX_FILE_BYTES:,} bytes; split it")
        return TypeAdapter(shape).validate_json(file.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise UsageError(f"cannot read {file} ({error.strerror}); name {what}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        if shape is Suite and (found := _newer_version(error)):
            raise newer_format(file, found) from None
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise UsageError(f"{file} does not fit ({where}: {problem['msg']}); name {what}") from None


def _newer_version(error: ValidationError) -> int | None:
    given = (fault["input"] for fault in error.errors() if fault["loc"] == ("schema",))
    return next((number for number in given if isinstance(number, int) and number > 1), None)


def read_suite(folder: Path) -> Suite:
    suite = read_json(folder / _FILE, Suite, "a suite's folder, which `rebut eval --mine REPO` makes")
    for case in suite.cases:
        case.repo = folder.absolute() / case.repo
    return suite


def add_to_suite(folder: Path, cases: list[Case]) -> Suite:
    """Ordered by id, so that neither a case's place nor its turn tells its kind."""
    suite = read_suite(folder) if (folder / _FILE).exists() else Suite.of([])
    by_id = {case.id: case for case in (*suite.cases, *cases)}
    suite.cases = [by_id[name] for name in sorted(by_id)]
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / _FILE, suite.model_dump_json(indent=1, exclude_defaults=True).encode())
    return suite


@asynccontextmanager
async def open_change(
    request: Request, commits: str, base_patch: str = "", head_patch: str = ""
) -> AsyncIterator[Bench]:
    """Two bare trees, with the checkout's environment. No tool of an agent reaches anything else of it."""
    async with open_snapshot(request._replace(target=Target(range=commits))) as snapshot:

        def make() -> Snapshot:
            base, head = with_patch(snapshot.base, base_patch), with_patch(snapshot.head, head_patch)
            return between(snapshot, base, head, request.settings.exclude)

        yield Bench(await asyncio.to_thread(make), request.settings)


def between(snapshot: Snapshot, base: Tree, head: Tree, exclude: list[str]) -> Snapshot:
    changes = examine(list_changes(base, head), base, head, exclude)
    return replace(snapshot, label="the change", base=base, head=head, changes=changes, commits="")


def diff(base: Tree, head: Tree, *options: str) -> bytes:
    return head.objects.git.run("diff-tree", "-p", "--text", "--histogram", base.id, head.id, *options)


def with_patch(tree: Tree, patch: str) -> Tree:
    return tree.patched(patch.encode()) if patch else tree
