"""The runner for any command that writes JUnit XML. It cannot choose tests, so each run is the whole command."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from xml.etree import ElementTree

from rebut.core.bench import Workspace
from rebut.core.errors import GapError
from rebut.core.filekinds import is_code, supports_tests
from rebut.core.runners.adapter import Adapter
from rebut.core.runners.cases import failed, new_case, not_started, numbered, passed, skipped, unnumbered
from rebut.core.runners.results import Case, Request, Results
from rebut.core.snapshot import Tree

MAX_REPORT_BYTES, MAX_REPORT_TAGS, MAX_REPORT_TESTS = 50_000_000, 1_000_000, 200_000
# The command's status says nothing about one test, since others may have failed all along.
_VERDICT = (
    "import glob, sys, xml.etree.ElementTree as x; "
    "cases = [c for f in glob.glob(sys.argv[1], recursive=True) for c in x.parse(f).iter('testcase') "
    "if sys.argv[2].endswith('::'.join(filter(None, map(c.get, ('classname', 'name')))))]; "
    "sys.exit(not cases or any(e.tag in ('failure', 'error') for c in cases for e in c))"
)


@dataclass(frozen=True)
class JUnit(Adapter):
    test_command: str
    reports: str
    name = "the test command"

    def covers(self, path: str) -> bool:
        return True

    def could_hold(self, path: str) -> bool:
        return supports_tests(path) and (is_code(path) or path.endswith((".bats", ".t", ".feature")))

    def supports(self, path: str) -> bool:
        return supports_tests(path)

    def locate(self, case: Case, text: str) -> range | None:
        return super().locate(case, text) or _by_indentation(case.function.rpartition("::")[2], text)

    async def attempt(
        self, workspace: Workspace, request: Request, seconds: float | None, crashed: Sequence[Case]
    ) -> Results:
        before = self._written(workspace)
        run = await workspace.shell(self.test_command, seconds=seconds)
        fresh = [path for path, time in self._written(workspace).items() if before.get(path) != time]
        cases = [] if run.stopped else numbered(self._cases(workspace, fresh))
        if run.status and not any(case.bad for case in cases):
            cases.append(not_started(run, run.output))
        elif not cases:
            state = "holds no tests" if fresh else "is stale" if before else "was not written"
            raise GapError(
                f"{self.reports} {state} after the test command ({run.last_words}); "
                "make `junit_xml` name the file that `test_command` writes"
            )
        return Results(cases=cases, seconds=run.seconds)

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        command = self.within(f"bash -c {shlex.quote(self.test_command)}", case, patience)
        verdict = shlex.join(["python3", "-c", _VERDICT, self.reports, unnumbered(case.id)])
        return command if case.loading else f"{command}; {verdict}"

    def _written(self, workspace: Workspace) -> dict[str, int]:
        files = sorted(workspace.path.glob(self.reports))
        return {str(file.relative_to(workspace.path)): file.lstat().st_ctime_ns for file in files}

    def _cases(self, workspace: Workspace, reports: Sequence[str]) -> Iterator[Case]:
        """The limits are for all reports together. Tags count since an empty one is cheap to write, and not to hold."""
        homes, size, tags, tests = _Homes(workspace.tree, self.files_of(workspace.tree)), 0, 0, 0
        for path in reports:
            data = workspace.read(path, MAX_REPORT_BYTES - size + 1) or b""
            size, tags = size + len(data), tags + data.count(b"<")
            self._check_limit(size, MAX_REPORT_BYTES, "bytes")
            self._check_limit(tags, MAX_REPORT_TAGS, "tags")
            elements = list(_parse(data, path).iter("testcase"))
            self._check_limit(tests := tests + len(elements), MAX_REPORT_TESTS, "tests")
            yield from (_case(element, homes, workspace.clean) for element in elements)

    def _check_limit(self, count: int, most: int, unit: str) -> None:
        if count > most:
            raise GapError(f"{self.reports} is past the limit of {most:,} {unit}; run or log less")


class _Builder(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE, which could declare entities")


def _parse(data: bytes, path: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(data, ElementTree.XMLParser(target=_Builder()))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise GapError(
            f"{path[:200]} is not JUnit XML ({error}); correct `test_command` or `junit_xml`"
        ) from None


class _Homes:
    """Finds a test's file, which most tools only hint at with a class name."""

    def __init__(self, tree: Tree, files: Sequence[str]) -> None:
        self._tree, self._files = tree, files
        self._by_ending: dict[tuple[str, ...], str] = {}
        for file in files:
            parts = PurePosixPath(file).with_suffix("").parts
            self._by_ending |= {parts[start:]: file for start in range(len(parts))}

    def find(self, file: str, owner: str) -> str:
        for path in (file.removeprefix("./"), owner):
            if path in self._tree.entries:
                return path
        parts = tuple(re.split(r"[./\\$:]+", owner, maxsplit=20))[:20]
        spans = (parts[start:end] for end in range(len(parts), 0, -1) for start in range(end))
        only = self._files[0] if len(self._files) == 1 else ""
        return next((self._by_ending[span] for span in spans if span in self._by_ending), only)


def _case(element: ElementTree.Element, homes: _Homes, clean: Callable[[str], str]) -> Case:
    file, owner, title = (clean(element.get(name, "")) for name in ("file", "classname", "name"))
    name = "::".join(filter(None, [owner, title])) or "unnamed"
    parameters = re.search(r"(?<=\w)\[", name) if name.endswith("]") else None
    case = new_case(homes.find(file, owner), name, name[: parameters.start()] if parameters else name)
    for child in element:
        if child.tag in ("failure", "error"):
            return failed(case, clean(child.text or ""), clean(child.get("message", "")))
    if (skip := element.find("skipped")) is not None:
        return skipped(case, clean(skip.get("message", "")))
    return skipped(case, "") if element.get("status") in ("notrun", "disabled") else passed(case)


def _by_indentation(title: str, text: str) -> range | None:
    """Without a grammar: the first line that names the test, the annotations above, and what is indented below."""
    lines, word = text.split("\n"), re.compile(rf"(?<!\w){re.escape(title.removesuffix('()'))}(?!\w)")
    if (first := next((at for at, line in enumerate(lines) if word.search(line)), None)) is None:
        return None
    inside, last = re.compile(rf"\s{{{len(lines[first]) - len(lines[first].lstrip()) + 1}}}|\s*\{{?$"), first
    while last + 1 < len(lines) and inside.match(lines[last + 1]):
        last += 1
    while first and lines[first - 1].lstrip().startswith(("@", "[", "#[")):
        first -= 1
    return range(first + 1, last + 2)
