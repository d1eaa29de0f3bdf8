"""The runner for Rust: `cargo test`, for one crate. Stable Rust reports its tests as text only."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from rebut.core.bench import Run, Workspace
from rebut.core.runners import adapter, rust_source
from rebut.core.runners.results import Case, Request, Results
from rebut.core.snapshot import Tree

_DOC = "doctest "
_TARGET = re.compile(r" +(?:Running (?:unittests )?(.+) \(.*\)|Doc-tests \S+)$", re.MULTILINE)
_TEST = re.compile(r"^test (\S+|.+? - .*?\(line \d+\))(?: - [a-z ]+?)? \.\.\.(?: |$)", re.MULTILINE)
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
_ERROR = re.compile(r"^(error(?:\[\w+\])?: .*)(?:\n +--> (.+?):(\d+):)?", re.MULTILINE)
_ABSENT = re.compile(
    r"no matching package named `([^`]+)`|failed to (?:download|get) `([^`]+)`|requirement `([\w-]+) ="
    r"|(linker `[^`]+`) not found|requires (rustc \S+)"
)
# A test that calls exit(0) leaves a good status and no summary.
_SUMMARY = " 2>&1 | awk '{print} /^test result: ok. [1-9]/ {ok = 1} END {exit !ok}'"


@dataclass(frozen=True)
class CargoTest(adapter.Adapter):
    name = "cargo test"
    language = "rust"
    install = "install {}: for a crate, run `cargo fetch`"

    def could_hold(self, path: str) -> bool:
        return path.endswith(".rs") and self.owns(path)

    def files_of(self, tree: Tree) -> list[str]:
        return [path for path in super().files_of(tree) if rust_source.has_tests(tree.read(path) or b"")]

    def supports(self, path: str) -> bool:
        return bool(re.search(r"(^|/)(tests|testdata|snapshots)/|(^|/|_)tests?\.rs$", path))

    def splice(self, path: str, code: str, tests: str) -> str:
        return rust_source.splice(path, code, tests)

    def locate(self, case: Case, text: str) -> range | None:
        name = case.function.partition("::")[2]
        if name.startswith(_DOC):
            return rust_source.find_doctest(text, name.removeprefix(_DOC))
        return super().locate(case, text)

    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        files = [file for file in request.files or () if file in workspace.tree.entries]
        if request.files and not files:
            return Results()
        names = adapter.names_asked(request) or []
        arguments = ["--no-fail-fast", *self._selection(workspace.tree, files, names), "--test-threads=1"]
        arguments += [f"--skip={case.id.partition('::')[2]}" for case in crashed if not case.loading]
        arguments += ["--exact"] if crashed and not names else []
        command = self.within(f"RUST_BACKTRACE=1 cargo test {shlex.join(arguments)}")
        run = await workspace.shell(command, seconds=seconds)
        build, *parts = _TARGET.split(run.output)
        cases: list[Case] = []
        for number, (target, text) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
            for batch in re.split(r"(?m)^running \d+ tests?$", text):  # rustdoc may run several.
                cases += self._cases(workspace.tree, run, target, batch, is_last=2 * number == len(parts))
        if run.status and not any(case.bad for case in cases):
            cases += self._not_built(workspace.tree, run, parts[-1] if parts else build, files)
        if run.stopped:
            seen = {case.file for case in cases}
            cases += [adapter.new_case(file) for file in self.files_of(workspace.tree) if file not in seen]
        return Results(cases=adapter.numbered(cases), seconds=run.seconds)

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        parts = [test.partition("::") for test in tests]
        names = [re.sub(r" \(\d+\)$", "", name) for _, _, name in parts if name]
        arguments = self._selection(self.bench.snapshot.head, [file for file, _, _ in parts], names)
        arguments += ["--exact"] if names and not any(name.startswith(_DOC) for name in names) else []
        arguments += ["--test-threads=1"] if len(names) != 1 else []
        summary = _SUMMARY if case.message.endswith("status 0") else ""
        return self.within(f"cargo test {shlex.join(arguments)}{summary}", case, patience)

    def missing(self, case: Case) -> str | None:
        found = _ABSENT.search(case.failures[0].output) if case.loading else None
        return found and next(filter(None, found.groups()))

    def _selection(self, tree: Tree, files: Sequence[str], names: Sequence[str]) -> list[str]:
        """The fewest targets that can be told to hold the tests, and then the filters."""
        docs = [name.removeprefix(_DOC) for name in names if name.startswith(_DOC)]
        tests = [
            re.fullmatch(r"tests/([\w-]+)\.rs", self.relative(file)) for file in files if self.owns(file)
        ]
        by_name = b"[[test]]" not in (tree.read(str(self.folder / "Cargo.toml")) or b"")
        targets = []
        if docs:
            targets = ["--doc"] if len(docs) == len(names) else []
        elif tests and all(tests) and by_name:
            targets = [f"--test={test}" for test in dict.fromkeys(test[1] for test in tests if test)]
        elif names and all(file.startswith(f"{self.folder / 'src'}/") for file in files):
            targets = ["--bins"] + (["--lib"] if str(self.folder / "src/lib.rs") in tree.entries else [])
        # rustdoc splits a filter at its spaces.
        filters = [name.removeprefix(_DOC).split()[0] for name in names]
        cut = self.given.index("--") if "--" in self.given else len(self.given)
        return [*targets, *self.given[:cut], "--", *self.given[cut + 1 :], *filters]

    def _cases(self, tree: Tree, run: Run, target: str | None, text: str, is_last: bool) -> Iterator[Case]:
        listing, _, details = text.partition("\nfailures:\n")
        pieces = re.split(r"^---- (.+?)(?: - [a-z ]+)? stdout ----$", details, flags=re.MULTILINE)
        outputs = dict(zip(pieces[1::2], pieces[2::2], strict=True))
        _, *parts = _TEST.split(listing)
        ended = "\ntest result: " in text
        for number, (name, after) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
            case = self._case(tree, target, name)
            verdict = re.search(
                r"(ok|FAILED|ignored)(?:, (.*))?$", after.partition("\n\ntest result: ")[0].rstrip()
            )
            if not ended and 2 * number == len(parts):
                status = re.search(r"\((exit status: \d+|signal: .*)\)$", after, re.MULTILINE)
                how = f"the process ended with {status[1] if status else 'status 0'}"
                yield (
                    adapter.cut_short(case, run, after, how)
                    if is_last or not run.stopped
                    else (adapter.failed(case, after, how))
                )
                yield from map(adapter.new_case, self._sources(tree, target))
            elif verdict and verdict[1] == "ok":
                yield case.model_copy(update={"outcome": "passed"})
            elif verdict and verdict[1] == "ignored":
                yield adapter.skipped(case, verdict[2] or "ignored")
            else:
                output = outputs.get(name, after).partition("\nfailures:\n")[0]
                said = re.search(r"panicked at .*\n((?:(?!stack backtrace:|note: ).+\n)+)", output)
                yield adapter.failed(case, output, said[1] if said else "")

    def _sources(self, tree: Tree, target: str | None) -> list[str]:
        """The files that may hold more of a target's tests."""
        root = str(self.folder / (target or "src/lib.rs"))
        inside = (
            posixpath.dirname(root) if root.endswith(("/lib.rs", "/main.rs")) else root.removesuffix(".rs")
        )
        return [
            root,
            *(file for file in self.files_of(tree) if file.startswith(f"{inside}/") and file != root),
        ]

    def _case(self, tree: Tree, target: str | None, name: str) -> Case:
        if target is None and (doc := _DOCTEST.fullmatch(name)):
            return adapter.new_case(
                self._from_root(tree, doc[1]), _DOC + (doc[2] or posixpath.basename(doc[1]))
            )
        file = PurePosixPath(posixpath.normpath(self.folder / (target or "")))
        folder = file.parent
        for module in name.split("::")[:-1]:
            folder /= module
            options = (PurePosixPath(f"{folder}.rs"), folder / "mod.rs")
            file = next((option for option in options if str(option) in tree.entries), file)
        return adapter.new_case(str(file), name)

    def _not_built(self, tree: Tree, run: Run, output: str, files: Sequence[str]) -> list[Case]:
        errors = list(_ERROR.finditer(output))
        if run.stopped or not (error := next((error for error in errors if error[2]), None)):
            return [adapter.not_started(run, output)]
        message = f"{self._from_root(tree, error[2])}:{error[3]}: {error[1]}"
        sources = [str(self.folder / "Cargo.toml")]
        return [
            adapter.unloaded(f, output[error.start() :], message)
            for f in files or self.files_of(tree) or sources
        ]

    def _from_root(self, tree: Tree, path: str) -> str:
        """cargo's paths start at the workspace, which is the crate or some folder around it."""
        options = (posixpath.normpath(folder / path) for folder in (self.folder, *self.folder.parents))
        return next((option for option in options if option in tree.entries), path)
