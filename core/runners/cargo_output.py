"""Turns the output of `cargo test` into cases. Stable Rust reports its tests as text only."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from rebut.core.bench import Run
from rebut.core.errors import GapError
from rebut.core.runners.cases import (
    clipped,
    cut_short,
    failed,
    new_case,
    not_started,
    numbered,
    passed,
    skipped,
    unloaded,
)
from rebut.core.runners.results import Case
from rebut.core.snapshot import Tree

DOCTEST = "doctest "
"""What the name of one starts with."""
# A test can print anything, so no pattern reads further along a line than a name or a path can be long.
_TARGET = re.compile(r" (?:Running (?:unittests )?(.{1,500}) \(.{0,500}\)|Doc-tests \S+)$", re.MULTILINE)
_BATCH = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_TEST = re.compile(
    r"^test (\S+|.{1,500}? - .{0,500}?\(line \d+\))(?: - [a-z ]{1,30}?)? \.\.\.(?: |$)", re.MULTILINE
)
_DOCTEST_NAME = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
_VERDICT = re.compile(r"(ok|FAILED|ignored)(?:, (.*))?$")
_CAPTURED = re.compile(r"^---- (.{1,1000}?)(?: - [a-z ]{1,30})? stdout ----$", re.MULTILINE)
_PANIC = re.compile(r"panicked at .{0,1000}\n((?:(?!stack backtrace:|note: ).+\n)+)")
_STATUS = re.compile(r"\((exit status: \d+|signal: .{0,200})\)$", re.MULTILINE)
_ERROR = re.compile(r"^(error(?:\[\w+\])?: .*)\n +--> (.{1,500}?):(\d+):", re.MULTILINE)
_LEFT_OUT = re.compile(r"^\[\d+ bytes left out\]$", re.MULTILINE)
_DEEPEST_MODULE = 50


@dataclass(frozen=True)
class CargoOutput:
    run: Run
    tree: Tree
    folder: PurePosixPath
    files: Sequence[str]
    """Those of the crate that hold tests."""

    def cases(self, asked: Sequence[str]) -> list[Case]:
        """An error of the compiler falls on the `asked` files, or else on all."""
        run, cases = self.run, list[Case]()
        build, *parts = _TARGET.split(run.output)
        targets = list(zip(parts[::2], parts[1::2], strict=True))
        if targets and run.status and not run.stopped and _LEFT_OUT.search(run.output):
            raise GapError(
                "cargo test failed, and printed too much to tell in which tests; make them print less"
            )
        for number, (target, text) in enumerate(targets, 1):
            cases += self._of_target(target, text, is_last=number == len(targets))
        if run.status and not any(case.bad for case in cases):
            cases += self._not_built(parts[-1] if parts else build, asked)
        if run.stopped:
            seen = {case.file for case in cases}
            cases += [new_case(file) for file in self.files if file not in seen]
        return numbered(cases)

    def _of_target(self, target: str | None, text: str, is_last: bool) -> list[Case]:
        """`target` is its root file, or None for the doctests, which rustdoc may run in several batches."""
        cases = [case for batch in _BATCH.split(text) for case in self._of_batch(target, batch, is_last)]
        if (
            target
            and self.run.status
            and "error: test failed" in text
            and not any(case.bad for case in cases)
        ):
            cases.append(unloaded(self._root(target), text))  # It has no harness, or ended outside any test.
        return cases

    def _of_batch(self, target: str | None, text: str, is_last: bool) -> Iterator[Case]:
        listing, _, details = text.partition("\nfailures:\n")
        outputs = dict(_sections(_CAPTURED, details))
        tests = _sections(_TEST, listing)
        unfinished = tests.pop() if tests and "\ntest result: " not in text else None
        for name, after in tests:
            yield _judged(self._case(target, name), after, outputs.get(name, after))
        if unfinished:
            name, after = unfinished
            case, status = self._case(target, name), _STATUS.search(after)
            how = f"the process ended with {status[1] if status else 'status 0'}"
            ended_before_the_stop = self.run.stopped and not is_last
            yield failed(case, after, how) if ended_before_the_stop else cut_short(case, self.run, after, how)
            yield from map(new_case, self._sources(target))

    def _root(self, target: str | None) -> str:
        return posixpath.normpath(self.folder / (target or "src/lib.rs"))

    def _sources(self, target: str | None) -> list[str]:
        """The files that may hold more of a target's tests."""
        root = self._root(target)
        inside = re.sub(r"(/lib|/main)?\.rs$", "", root)
        return [root, *(file for file in self.files if file.startswith(f"{inside}/") and file != root)]

    def _case(self, target: str | None, name: str) -> Case:
        if target is None and (doc := _DOCTEST_NAME.fullmatch(name)):
            return new_case(self._from_root(doc[1]), DOCTEST + (doc[2] or posixpath.basename(doc[1])))
        file = self._root(target)
        folder = posixpath.dirname(file)
        for module in name.split("::", _DEEPEST_MODULE)[:-1]:
            folder = posixpath.join(folder, module)
            file = next(filter(self.tree.entries.__contains__, (f"{folder}.rs", f"{folder}/mod.rs")), file)
        return new_case(file, name)

    def _not_built(self, output: str, asked: Sequence[str]) -> list[Case]:
        if self.run.stopped or not (error := _ERROR.search(output)):
            return [not_started(self.run, output)]
        message, output = (
            f"{self._from_root(error[2])}:{error[3]}: {error[1]}",
            clipped(output[error.start() :]),
        )
        files = asked or self.files or [str(self.folder / "Cargo.toml")]
        return [unloaded(file, output, message) for file in files]

    def _from_root(self, path: str) -> str:
        """cargo's paths start at the workspace, which is the crate or some folder around it."""
        options = (posixpath.normpath(folder / path) for folder in (self.folder, *self.folder.parents))
        return next((option for option in options if option in self.tree.entries), path)


def _sections(heading: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """The name in each heading, with the text that follows it."""
    _, *parts = heading.split(text)
    return list(zip(parts[::2], parts[1::2], strict=True))


def _judged(case: Case, after: str, output: str) -> Case:
    """`after` follows the test's name in the listing, and ends in its verdict."""
    verdict = _VERDICT.search(after.partition("\n\ntest result: ")[0].rstrip().rpartition("\n")[2])
    if verdict and verdict[1] == "ok":
        return passed(case)
    if verdict and verdict[1] == "ignored":
        return skipped(case, verdict[2] or "ignored")
    output = output.partition("\nfailures:\n")[0]
    said = _PANIC.search(output)
    return failed(case, output, said[1] if said else "")
