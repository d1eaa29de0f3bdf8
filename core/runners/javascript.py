"""The runners for JavaScript and TypeScript: node's own, vitest and jest. Each gets a reporter of rebut's."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from rebut.core.bench import Bench, Workspace
from rebut.core.bench.node_modules import NodeModules
from rebut.core.bench.packages import ROOT, table
from rebut.core.runners import adapter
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
# A test that calls process.exit(0) leaves a good status.
_SUMMARY = " 2>&1 | awk '{print} /^Tests:.* passed/ {ok = 1} END {exit !ok}'"
_EXIT_FAILS = "--import='data:text/javascript,process.exit=()=>{throw Error(\"process.exit\")}'"


@dataclass(frozen=True)
class ScriptTest(adapter.Adapter):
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
        return [path for path in _test_files(tree) if self.owns(path)]

    def supports(self, path: str) -> bool:
        return super().supports(path) or bool(_SETTINGS.search(path))

    def splice(self, path: str, code: str, tests: str) -> str:
        if PurePosixPath(path).name == "package.json":
            with suppress(ValueError, AttributeError, TypeError):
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
            return Results(
                cases=[adapter.unloaded("", "", f"rebut has no runner for the tests in {self.folder}/")]
            )
        step, tree = self._step_on(workspace.tree), workspace.tree
        files = [
            file for file in request.files or self.files_of(tree) if os.path.lexists(workspace.path / file)
        ]
        named = bool(request.files) or not self.is_whole
        if named and not files:
            return Results()
        selection = self._selection(step, files if named else (), adapter.names_asked(request) or ())
        launch = self._launch(step)
        run = await workspace.shell(
            self.within(f"{launch} {_WATCHED[step.runner]} {selection}"), seconds=seconds
        )
        cases = [case for case in read_notes(run, workspace, files) if not case.id or self.owns(case.file)]
        return Results(cases=adapter.numbered(cases), options=[launch], seconds=run.seconds)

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
            words.insert(*((1, _EXIT_FAILS) if self.step.runner == "node" else (2, _SUMMARY)))
        return self.within(" ".join(words).strip(), case, patience)

    def missing(self, case: Case) -> str | None:
        found = _ABSENT.search(case.message)
        name = found and re.match(r"(@\w[\w.-]*/)?\w[\w.-]*", found[1] or found[2])
        if not name:
            return None
        head, packages = self.bench.snapshot.head, self.bench.packages.of(self.language)
        own = {table(head, package.folder / "package.json").get("name") == name[0] for package in packages}
        is_path = name[0] == "node_modules" or any(f"/{name[0]}/" in f"/{path}" for path in head.entries)
        return None if True in own or is_path else name[0]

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
        titles = [[adapter.literal(title) for title in name.split("::")] for name in names]
        paths = [f"./{self.relative(file)}" for file in files]
        if step.runner == "node":  # Before version 22 it matches a test's own title alone.
            words = [f"--test-name-pattern=(^|::){parts[-1]}$" for parts in titles]
        else:
            words = ["-t", "|".join(f"^ ?{'[ >:]+'.join(parts)}$" for parts in titles)] if titles else []
            words += ["--runTestsByPath"] if files and step.runner == "jest" else []
        return " ".join([*map(shlex.quote, words + paths), *(() if files else step.paths)])


def script_runners(bench: Bench, given: Sequence[str], modules: NodeModules) -> Iterator[ScriptTest]:
    """A package that names no runner is run by the nearest one around it that does."""
    snapshot, packages = bench.snapshot, bench.packages
    tests: dict[PurePosixPath, list[str]] = {}
    for file in dict.fromkeys([*_test_files(snapshot.head), *_test_files(snapshot.base)]):
        if owner := packages.owner("script", file):
            tests.setdefault(owner.folder, []).append(file)
    affected = {package.folder for package in packages.affected if package.language == "script"}
    groups: dict[PurePosixPath, tuple[list[Step], set[PurePosixPath]]] = {}
    for folder in sorted(affected.intersection(tests)):
        named = (
            (top, steps(snapshot.head, top) or steps(snapshot.base, top)) for top in (folder, *folder.parents)
        )
        top, found = next((pair for pair in named if pair[1]), (folder, []))
        if top != folder and (own := _guess(snapshot.head, folder, tests[folder], found)):
            top, found = folder, own
        found = (
            found
            or _guess(snapshot.head, folder, tests[folder], [])
            or _guess(snapshot.base, folder, tests[folder], [])
        )
        groups.setdefault(top, (found, set()))[1].add(folder)
    for top, (found, members) in groups.items():
        is_whole = all(folder in members for folder in tests if folder.is_relative_to(top))
        members |= {top} if is_whole else set()
        yield from (
            ScriptTest(bench, top, given, step, frozenset(members), is_whole, modules)
            for step in found or [Step("an unknown runner")]
        )


def _guess(tree: Tree, folder: PurePosixPath, files: Sequence[str], around: Sequence[Step]) -> list[Step]:
    """By what the tests import, or else by what the package depends on. Nothing if it is the runner `around`."""
    sources = b"\n".join(tree.read(file) or b"" for file in files)
    signs = {"vitest": rb"vitest", "node": rb"node:test", "jest": rb"@jest/globals"}
    found = [name for name, sign in signs.items() if re.search(rb"""["']%b["']""" % sign, sources)]
    for top in dict.fromkeys([folder, ROOT]):
        found += [
            name
            for name in ("vitest", "jest")
            if name in table(tree, top / "package.json", "devDependencies")
        ]
    if not found or any(step.runner in found for step in around):
        return []
    paths = [shlex.quote(os.path.relpath(file, folder)) for file in files if file in tree.entries]
    return [Step(found[0], paths=paths if found[0] == "node" else ())]


def _is_named(path: str) -> bool:
    return bool(_NAMED.search(path) or _PLACED.search(path)) and not _ASIDE.search(path)


def _test_files(tree: Tree) -> list[str]:
    return [path for path in filter(_is_named, tree.entries) if _DECLARES.search(tree.read(path) or b"")]
