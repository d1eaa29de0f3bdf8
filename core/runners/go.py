"""The runner for Go: `go test -json`, for one module."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rebut.core.bench import Workspace
from rebut.core.bench.packages import go_module
from rebut.core.runners.adapter import Adapter, names_asked
from rebut.core.runners.cases import new_case, not_started, skipped, unloaded
from rebut.core.runners.commands import literal
from rebut.core.runners.go_events import Events
from rebut.core.runners.results import Case, Request, Results
from rebut.core.snapshot.objects import MAX_TEXT_BYTES

_IGNORED = re.compile(r"(^|/)(testdata/|vendor/|[_.])")
_TEST = re.compile(rb"^func ((?:Test|Fuzz|Example)(?![a-z]|Main\()\w*)\(", re.MULTILINE)
_PLACE = re.compile(r"^(?:\./)?([^\s:/][^\s:]*\.\w+):(?=\d+:)", re.MULTILINE)
_LEFT_OUT = "a build constraint or TestMain left it out"
_ABSENT = re.compile(
    r"(?:provides package|providing package|cannot find package|go: download(?:ing)?) \"?([^\s\";:]+)"
    r"|(\S+@\S+): module lookup disabled|requires (go >= \S+)"
)


@dataclass(frozen=True)
class GoTest(Adapter):
    name = "go test"
    language = "go"
    install = "install {}: run `go mod download`"

    def covers(self, path: str) -> bool:
        return super().covers(path) or (path.endswith((".c", ".h")) and self._is_beside_go(path))

    def could_hold(self, path: str) -> bool:
        return path.endswith("_test.go") and self.owns(path) and not _IGNORED.search(self.relative(path))

    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        present = [path for path in workspace.tree.entries if path.endswith(".go") and self.owns(path)]
        asked = set(request.files or request.first)
        packages = [self._package(path) for path in present if path in asked]
        if request.files and not packages:
            return Results()
        names = names_asked(request)
        arguments = ["-json", "-vet=off", "-count=1", "-timeout=0", *self.given]
        arguments += ["-run", _pattern(names)] if names else []
        arguments += [*dict.fromkeys(packages), *([] if request.files else ["./..."])]
        command = self.within(f'go test {shlex.join(arguments)} >>"$REBUT_JOURNAL"')
        run = await workspace.shell(command, seconds=seconds)
        events = Events(run, workspace.clean)
        cases = list(self._cases(workspace, events, present, request))
        unexplained = run.stopped or not events.explain_the_status()
        if unexplained and not any(case.bad for case in cases):
            cases = [not_started(run, run.output), *(cases if run.stopped else ())]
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

    def _is_beside_go(self, path: str) -> bool:
        sources = (other for other in self.bench.snapshot.head.entries if other.endswith(".go"))
        return posixpath.dirname(path) in map(posixpath.dirname, sources)

    def _cases(
        self, workspace: Workspace, events: Events, present: Sequence[str], request: Request
    ) -> Iterator[Case]:
        module = go_module(workspace.tree, self.folder)
        by_package = defaultdict[str, list[str]](list)
        for path in present:
            by_package[posixpath.normpath(f"{module}/{self._package(path)}")].append(path)
        for package, paths in by_package.items():
            tests = list(filter(self.could_hold, paths))
            texts = {file: workspace.read(file, MAX_TEXT_BYTES) or b"" for file in tests}
            homes = {name.decode(): file for file in tests for name in _TEST.findall(texts[file])}
            ran = list(events.cases(package, homes, tests[0])) if tests else []
            yield from ran
            if events.failed(package) and not any(case.bad for case in ran):
                asked = [path for path in paths if path in (request.files or tests)]
                yield from self._not_built(asked, paths, events.of_package(package) or events.run.output)
                continue
            seen, broke_off = {case.function for case in ran}, events.broke_off(package)
            for name, file in homes.items():
                case = new_case(file, name)
                if case.function not in seen and not name.startswith("Example"):  # Most are only compiled.
                    yield case if broke_off else skipped(case, _LEFT_OUT)

    def _not_built(self, asked: Sequence[str], paths: Sequence[str], output: str) -> Iterator[Case]:
        """In a package without tests, a file that the base has too lets the two sides be compared."""
        steady = [*filter(self.bench.snapshot.base.entries.__contains__, paths), *paths]
        output = self._from_root(output)
        first = next((line for line in output.splitlines() if _PLACE.match(line)), "")
        return (unloaded(file, output, first) for file in asked or steady[:1])

    def _from_root(self, output: str) -> str:
        return _PLACE.sub(lambda place: f"{posixpath.normpath(self.folder / place[1])}:", output)


def _pattern(names: Sequence[str]) -> str:
    options = "|".join(map(literal, names))
    return f"^({options})$" if len(names) > 1 else f"^{options}$"
