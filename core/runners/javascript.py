"""The runners for JavaScript and TypeScript: node's own, vitest and jest. Each gets a reporter of rebut's."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from rebut.core.bench import Workspace
from rebut.core.bench.node_modules import NodeModules
from rebut.core.bench.packages import table
from rebut.core.runners.adapter import Adapter, names_asked
from rebut.core.runners.cases import numbered, unloaded
from rebut.core.runners.commands import literal, must_print
from rebut.core.runners.listing import once_a_tree, testlike_paths
from rebut.core.runners.npm_scripts import Step, steps
from rebut.core.runners.results import Case, Request, Results
from rebut.core.runners.script_notes import read_notes
from rebut.core.snapshot import Tree

_NAMED = re.compile(r"(\.(test|spec)|(^|/)__tests__/.*|(^|/)(test|spec))\.[cm]?[jt]sx?$")
_PLACED = re.compile(r"((^|/)tests?/.*|(^|/)test-[^/]*|[-_](test|spec))\.[cm]?[jt]sx?$")
_ASIDE = re.compile(r"(^|/)(node_modules|_*fixtures?_*|__mocks__|\.[^/]+)/|\.d\.[cm]?ts$")
_DECLARES = re.compile(rb"""\b(test|it|describe|suite)\b[\w.]*[(`]|["'](node:test|(node:)?assert\S*)["']""")
_SETTINGS = re.compile(
    r"(^|/)((jest|vitest?)\.(config|workspace|setup)\.|setupTests\.|__(mocks|snapshots|fixtures)__/)"
)
_ABSENT = re.compile(
    r"""(?:Cannot find (?:module|package|dependency)|Failed to resolve import|Failed to load url) ["']?([^\s"']+)"""
    r"|(?:Preset|Module|Test environment) (\S+) (?:not found|in the \w+ option|cannot be found)"
)
_OWN = '"$VIRTUAL_ENV"/_rebut_'
_WATCHED = {
    "node": f"--test-concurrency=1 --require {_OWN}node.cjs --test-reporter={_OWN}node.cjs",
    "vitest": f"--no-file-parallelism --bail=0 --passWithNoTests --reporter={_OWN}vitest.mjs",
    "jest": f"--reporters={_OWN}jest.cjs --runInBand --bail=0 --passWithNoTests --forceExit",
}
_ALWAYS = {
    "node": "--test",
    # Its type check writes inside the installed package.
    "vitest": "--run --coverage.enabled=false --typecheck.enabled=false",
    "jest": "--watchAll=false --watchman=false --coverage=false",
}
_SUMMARY = must_print("^Tests:.* passed")
_EXIT_FAILS = "--import='data:text/javascript,process.exit=()=>{throw Error(\"process.exit\")}'"


@dataclass(frozen=True)
class ScriptTest(Adapter):
    step: Step
    members: frozenset[PurePosixPath]
    """The affected packages whose tests it runs: its own, and those inside that have no runner."""
    is_whole: bool
    """No other package in its folder has tests, so the tool can be left to find them."""
    modules: NodeModules
    language = "script"
    install = "install {} with the project's package manager"

    @property
    def name(self) -> str:
        return "node --test" if self.step.runner == "node" else self.step.runner

    def owns(self, path: str) -> bool:
        owner = self.bench.packages.owner(self.language, path)
        return owner is not None and owner.folder in self.members

    def could_hold(self, path: str) -> bool:
        return _is_named(path) and self.owns(path)

    def files_of(self, tree: Tree) -> list[str]:
        return [path for path in script_tests(tree) if self.owns(path)]

    def supports(self, path: str) -> bool:
        return super().supports(path) or bool(_SETTINGS.search(path))

    def splice(self, path: str, code: str, tests: str) -> str:
        if PurePosixPath(path).name == "package.json":
            with suppress(ValueError, AttributeError, TypeError, RecursionError):
                ours, theirs = json.loads(code), json.loads(tests)
                scripts = {name: text for name, text in theirs.get("scripts", {}).items() if "test" in name}
                wanted = {name: value for name, value in ours.items() if name != "jest"}
                wanted |= {"scripts": ours.get("scripts", {}) | scripts} if scripts else {}
                wanted |= {"jest": theirs["jest"]} if "jest" in theirs else {}
                return code if wanted == ours else json.dumps(wanted, indent=2)
        return code

    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        if self.step.runner not in _WATCHED:
            return Results(cases=[unloaded("", "", f"rebut has no runner for the tests in {self.folder}/")])
        step, tree = self._step_on(workspace.tree), workspace.tree
        files = [
            file for file in request.files or self.files_of(tree) if os.path.lexists(workspace.path / file)
        ]
        named = bool(request.files) or not self.is_whole
        if named and not files:
            return Results()
        selection = self._selection(step, files if named else (), names_asked(request) or ())
        launch = self._launch(step)
        run = await workspace.shell(
            self.within(f"{launch} {_WATCHED[step.runner]} {selection}"), seconds=seconds
        )
        cases = [
            case for case in read_notes(run, workspace.clean, files) if not case.id or self.owns(case.file)
        ]
        return Results(cases=numbered(cases), options=[launch], seconds=run.seconds)

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        parts = [test.partition("::") for test in tests]
        names = [
            case.function.partition("::")[2] if test == case.id else test.partition("::")[2] for test in tests
        ]
        files = list(dict.fromkeys(file for file, _, _ in parts))
        words = [
            *(options or [self._launch(self.step)]),
            self._selection(self.step, files, names if all(names) else ()),
        ]
        if case.outcome == "crashed" and case.message.endswith("status 0"):
            if self.step.runner == "node":
                words.insert(1, _EXIT_FAILS)
            else:
                words.append(_SUMMARY)
        return self.within(" ".join(words).strip(), case, patience)

    def missing(self, case: Case) -> str | None:
        found = _ABSENT.search(case.message)
        name = found and re.match(r"(@\w[\w.-]*/)?\w[\w.-]*", found[1] or found[2])
        if not name:
            return None
        head, packages = self.bench.snapshot.head, self.bench.packages.of(self.language)
        names = [table(head, package.folder / "package.json").get("name") for package in packages]
        is_path = name[0] == "node_modules" or any(f"/{name[0]}/" in f"/{path}" for path in head.entries)
        return None if name[0] in names or is_path else name[0]

    def cure(self, case: Case) -> str | None:
        if self.step.runner not in _WATCHED:
            return "set `test_command` and `junit_xml`"
        unbuilt = re.search(
            r"resolve entry for package|(find module|load url|import) \S*\b(dist|build)/", case.message
        )
        return super().cure(case) or ("give the command that builds it as `setup`" if unbuilt else None)

    def _step_on(self, tree: Tree) -> Step:
        """Each tree runs with its own script, which may leave tests out."""
        ours, theirs = (
            [step for step in steps(side, self.folder) if step.runner == self.step.runner]
            for side in (self.bench.snapshot.head, tree)
        )
        at = ours.index(self.step) if self.step in ours else 0
        return theirs[at] if at < len(theirs) else self.step

    def _launch(self, step: Step) -> str:
        program, *rest = step.program or [step.runner]
        places = (folder / "node_modules/.bin" / program for folder in (self.folder, *self.folder.parents))
        if installed := next((place for place in places if str(place) in self.modules.links), None):
            program = shlex.quote(os.path.relpath(installed, self.folder))
        variables = ["env", *step.variables] if step.variables else []
        given = map(shlex.quote, self.given)
        return " ".join([*variables, program, *rest, *step.options, *given, _ALWAYS.get(step.runner, "")])

    def _selection(self, step: Step, files: Sequence[str], names: Sequence[str]) -> str:
        titles = [[literal(title) for title in name.split("::")] for name in names]
        paths = [f"./{self.relative(file)}" for file in files]
        if step.runner == "node":  # Before version 22 it matches a test's own title alone.
            words = [f"--test-name-pattern=(^|::){parts[-1]}$" for parts in titles]
        else:
            words = ["-t", "|".join(f"^ ?{'[ >:]+'.join(parts)}$" for parts in titles)] if titles else []
            words += ["--runTestsByPath"] if files and step.runner == "jest" else []
        return " ".join([*map(shlex.quote, words + paths), *(() if files else step.paths)])


def _is_named(path: str) -> bool:
    return bool(_NAMED.search(path) or _PLACED.search(path)) and not _ASIDE.search(path)


@once_a_tree
def script_tests(tree: Tree) -> list[str]:
    named = filter(_is_named, testlike_paths(tree))
    return [path for path in named if _DECLARES.search(tree.read(path) or b"")]
