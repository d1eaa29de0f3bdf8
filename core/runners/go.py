"""The runner for Go: `go test -json`, for one module."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rebut.core.bench import Run, Workspace
from rebut.core.bench.packages import go_module
from rebut.core.runners import adapter
from rebut.core.runners.results import Case, Request, Results
from rebut.core.snapshot.objects import MAX_TEXT_BYTES

_IGNORED = re.compile(r"(^|/)(testdata/|vendor/|[_.])")
_TEST = re.compile(rb"^func ((?:Test|Fuzz|Example)(?![a-z]|Main\()\w*)\(", re.MULTILINE)
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |(FAIL|PASS|ok)\b)")
_PLACE = re.compile(r"^(?:\./)?([^\s:/][^\s:]*\.\w+):(?=\d+:)", re.MULTILINE)
_LEFT_OUT = "a build constraint or TestMain left it out"
_ABSENT = re.compile(
    r"(?:provides package|providing package|cannot find package|go: download(?:ing)?) \"?([^\s\";:]+)"
    r"|(\S+@\S+): module lookup disabled|requires (go >= \S+)"
)


@dataclass(frozen=True)
class GoTest(adapter.Adapter):
    name = "go test"
    language = "go"
    install = "install {}: run `go mod download`"

    def covers(self, path: str) -> bool:
        return super().covers(path) or (path.endswith((".c", ".h")) and bool(self._beside(path)))

    def could_hold(self, path: str) -> bool:
        return path.endswith("_test.go") and self.owns(path) and not _IGNORED.search(self.relative(path))

    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        present = [path for path in workspace.tree.entries if path.endswith(".go") and self.owns(path)]
        asked = set(request.files or request.first)
        packages = list(dict.fromkeys(self._package(path) for path in present if path in asked))
        if request.files and not packages:
            return Results()
        if not request.files:
            packages = [self._package(path) for path in self.files if path in asked and path in present]
        names = adapter.names_asked(request)
        arguments = ["-json", "-vet=off", "-count=1", "-timeout=0", *self.given]
        arguments += ["-run", _pattern(names)] if names else []
        arguments += [*dict.fromkeys(packages), *([] if request.files else ["./..."])]
        command = self.within(f'go test {shlex.join(arguments)} >>"$REBUT_JOURNAL"')
        run = await workspace.shell(command, seconds=seconds)
        cases = list(self._cases(workspace, run, present, request))
        started = any("Action" in event for event in run.journal) or "no packages to test" in run.output
        unexplained = run.stopped or not started or (run.status and re.search(r"(?m)^# ", run.output))
        if unexplained and not any(case.bad for case in cases):
            cases = [adapter.not_started(run, run.output), *(cases if run.stopped else ())]
        return Results(cases=cases, seconds=run.seconds)

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        parts = [test.partition("::") for test in tests]
        names = [name for _, _, name in parts]
        arguments = ["-vet=off", "-count=1", *self.given]
        arguments += [f"-timeout={patience:.0f}s"] if case.outcome == "hung" else []
        if len(names) == 1 and "/" in names[0]:
            arguments += ["-run", "/".join(_pattern([name]) for name in names[0].split("/"))]
        elif names and all(names):
            arguments += ["-run", _pattern([name.partition("/")[0] for name in names])]
        packages = dict.fromkeys(self._package(file) for file, _, _ in parts)
        return self.within(f"go test {shlex.join([*arguments, *(packages or ['./...'])])}")

    def missing(self, case: Case) -> str | None:
        found = _ABSENT.search(case.message) if case.loading else None
        name = found and next(filter(None, found.groups()))
        if not name and (at := re.match(r"(\S+):(\d+):\d+: module lookup disabled", case.message)):
            line = (self.bench.snapshot.head.read(at[1]) or b"").split(b"\n")[int(at[2]) - 1 :][:1]
            name = "".join(re.findall(r'"(.+?)"', str(line))[:1]) or "the modules"
        own = go_module(self.bench.snapshot.head, self.folder)
        return None if not name or f"{name}/".startswith(f"{own}/") else name

    def _package(self, path: str) -> str:
        return f"./{posixpath.dirname(self.relative(path))}"

    def _beside(self, path: str) -> list[str]:
        folder = posixpath.dirname(path)
        entries = self.bench.snapshot.head.entries
        return [other for other in entries if other.endswith(".go") and posixpath.dirname(other) == folder]

    def _cases(
        self, workspace: Workspace, run: Run, present: Sequence[str], request: Request
    ) -> Iterator[Case]:
        module, events = go_module(workspace.tree, self.folder), _Events(run)
        by_package = defaultdict[str, list[str]](list)
        for path in present:
            by_package[posixpath.normpath(f"{module}/{self._package(path)}")].append(path)
        for package, paths in by_package.items():
            tests = list(filter(self.could_hold, paths))
            texts = {file: workspace.read(file, MAX_TEXT_BYTES) or b"" for file in tests}
            homes = {name.decode(): file for file in tests for name in _TEST.findall(texts[file])}
            ran = list(events.cases(package, homes, tests[0], workspace)) if tests else []
            yield from ran
            broke = events.failed(package) and package not in events.completed
            if events.failed(package) and not any(case.bad for case in ran):
                output = workspace.clean(events.of_package(package) or run.output)
                yield from self._not_built([p for p in paths if p in (request.files or tests)], paths, output)
                continue
            # Most examples are only compiled.
            unseen = {name: file for name, file in homes.items() if not name.startswith("Example")}
            seen = {case.function for case in ran}
            for case in (adapter.new_case(file, name) for name, file in unseen.items()):
                if case.function not in seen:
                    cut = broke or (run.stopped and (package, "") not in events.endings)
                    yield case if cut else adapter.skipped(case, _LEFT_OUT)

    def _not_built(self, asked: Sequence[str], paths: Sequence[str], output: str) -> Iterator[Case]:
        """In a package without tests, a file that the base has too lets the two sides be compared."""
        steady = [*filter(self.bench.snapshot.base.entries.__contains__, paths), *paths]
        output = self._from_root(output)
        first = next((line for line in output.splitlines() if _PLACE.match(line)), "")
        return (adapter.unloaded(file, output, first) for file in asked or steady[:1])

    def _from_root(self, output: str) -> str:
        return _PLACE.sub(lambda place: f"{posixpath.normpath(self.folder / place[1])}:", output)


def _pattern(names: Sequence[str]) -> str:
    options = "|".join(map(adapter.literal, names))
    return f"^({options})$" if len(names) > 1 else f"^{options}$"


Key = tuple[str, str]


@dataclass
class _Events:
    """By package and test. The package itself is the test without a name."""

    run: Run
    endings: dict[Key, str] = field(default_factory=dict)
    completed: set[str] = field(default_factory=set)
    """The packages whose binaries got to their last line."""

    def __post_init__(self) -> None:
        self._tests = defaultdict[str, dict[str, str]](dict)
        self._output = defaultdict[Key, list[str]](list)
        self._builds: dict[str, str] = {}
        for event in self.run.journal:
            action, package = str(event.get("Action")), str(event.get("Package") or event.get("ImportPath"))
            test, text = str(event.get("Test", "")), str(event.get("Output", ""))
            if action.endswith("output"):
                self._output[package, test] += [] if _FRAMING.match(text) else [text]
                self.completed |= {package} if text in ("PASS\n", "FAIL\n") else set()
            elif action in ("run", "pause", "cont"):
                self._tests[package][test] = action
            elif action in ("pass", "fail", "skip"):
                self.endings[package, test] = action
                self._builds[package] = str(event.get("FailedBuild", ""))

    def failed(self, package: str) -> bool:
        """Naming a package whose files are all for other builds is an error to go, and none to rebut."""
        excluded = f"package {package}: build constraints exclude all" in self.of_package(package)
        return self.endings.get((package, "")) == "fail" and not excluded

    def of_package(self, package: str) -> str:
        return "".join(self._output[self._builds.get(package, ""), ""] + self._output[package, ""])

    def cases(self, package: str, homes: dict[str, str], other: str, workspace: Workspace) -> Iterator[Case]:
        """A test with subtests has no case of its own, unless it went wrong while they did not."""
        tests = self._tests[package]
        parents, explained = set[str](), set[str]()
        for test in tests:
            above = {str(parent) for parent in PurePosixPath(test).parents}
            parents |= above
            explained |= above if self.endings.get((package, test)) in ("fail", None) else set()
        for test, state in tests.items():
            ending, function = self.endings.get((package, test)), test.partition("/")[0]
            if test in explained or (test in parents and ending == "pass"):
                continue
            case = adapter.new_case(homes.get(function, other), test, function)
            own = self._output[package, test]
            output = workspace.clean(
                "".join(own + (self._output[package, function] if test != function else []))
            )
            if ending == "pass":
                yield case.model_copy(update={"outcome": "passed"})
            elif ending == "skip":
                yield adapter.skipped(case, re.sub(r"^\s*\S+:\d+:", "", output))
            elif ending:
                panic = re.search(r"^panic: .*?(?= \[recovered|$)", output, re.MULTILINE)
                said = panic[0] if panic else re.sub(r"^\s*\S+\.go:\d+: ?", "", output, flags=re.MULTILINE)
                yield adapter.failed(case, output, said.strip() or "it failed")
            elif state == "pause":
                yield case
            else:
                output += workspace.clean(self.of_package(package))
                yield adapter.cut_short(
                    case, self.run, output, f"the process ended: {adapter.complaint(output)}"
                )
