"""The runner for Rust: `cargo test`, for one crate."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from rebut.core.bench import Workspace
from rebut.core.runners import rust_source
from rebut.core.runners.adapter import Adapter, names_asked
from rebut.core.runners.cargo_output import DOCTEST, CargoOutput
from rebut.core.runners.cases import unnumbered
from rebut.core.runners.commands import must_print
from rebut.core.runners.listing import once_a_tree
from rebut.core.runners.results import Case, Request, Results
from rebut.core.snapshot import Tree

_ABSENT = re.compile(
    r"no matching package named `([^`]+)`|failed to (?:download|get) `([^`]+)`|requirement `([\w-]+) ="
    r"|(linker `[^`]+`) not found|requires (rustc \S+)"
)
_SUMMARY = must_print("^test result: ok. [1-9]")


@dataclass(frozen=True)
class CargoTest(Adapter):
    name = "cargo test"
    language = "rust"
    install = "install {}: for a crate, run `cargo fetch`"

    def could_hold(self, path: str) -> bool:
        return path.endswith(".rs") and self.owns(path)

    def files_of(self, tree: Tree) -> list[str]:
        return list(filter(self.owns, rust_tests(tree)))

    def supports(self, path: str) -> bool:
        return bool(re.search(r"(^|/)(tests|testdata|snapshots)/|(^|/|_)tests?\.rs$", path))

    def splice(self, path: str, code: str, tests: str) -> str:
        return rust_source.splice(path, code, tests)

    def locate(self, case: Case, text: str) -> range | None:
        name = case.function.partition("::")[2]
        if name.startswith(DOCTEST):
            return rust_source.find_doctest(text, name.removeprefix(DOCTEST))
        return super().locate(case, text)

    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        files = [file for file in request.files or () if file in workspace.tree.entries]
        if request.files and not files:
            return Results()
        names = names_asked(request) or []
        arguments = ["--no-fail-fast", *self._selection(workspace.tree, files, names), "--test-threads=1"]
        arguments += [f"--skip={case.id.partition('::')[2]}" for case in crashed if not case.loading]
        arguments += ["--exact"] if crashed and not names else []
        command = self.within(f"RUST_BACKTRACE=1 cargo test {shlex.join(arguments)}")
        run = await workspace.shell(command, seconds=seconds)
        cases = CargoOutput(run, workspace.tree, self.folder, self.files_of(workspace.tree)).cases(files)
        return Results(cases=cases, seconds=run.seconds)

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        parts = [test.partition("::") for test in tests]
        names = [unnumbered(name) for _, _, name in parts if name]
        arguments = self._selection(self.bench.snapshot.head, [file for file, _, _ in parts], names)
        arguments += ["--exact"] if names and not any(name.startswith(DOCTEST) for name in names) else []
        arguments += ["--test-threads=1"] if len(names) != 1 else []
        summary = _SUMMARY if case.message.endswith("status 0") else ""
        return self.within(f"cargo test {shlex.join(arguments)}{summary}", case, patience)

    def missing(self, case: Case) -> str | None:
        found = _ABSENT.search(case.failure.output) if case.loading else None
        return found and next(filter(None, found.groups()))

    def _selection(self, tree: Tree, files: Sequence[str], names: Sequence[str]) -> list[str]:
        """The fewest targets that can be told to hold the tests, and then the filters."""
        docs = [name.removeprefix(DOCTEST) for name in names if name.startswith(DOCTEST)]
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
        filters = [name.removeprefix(DOCTEST).partition(" ")[0] for name in names]
        cut = self.given.index("--") if "--" in self.given else len(self.given)
        return [*targets, *self.given[:cut], "--", *self.given[cut + 1 :], *filters]


@once_a_tree
def rust_tests(tree: Tree) -> list[str]:
    sources = (path for path in tree.entries if path.endswith(".rs"))
    return [path for path in sources if rust_source.has_tests(tree.read(path) or b"")]
