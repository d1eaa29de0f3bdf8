"""Turns the events of `go test -json` into cases."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate

from rebut.core.bench import Run
from rebut.core.runners.cases import clipped, complaint, cut_short, failed, new_case, passed, skipped
from rebut.core.runners.journal import Note, take_notes
from rebut.core.runners.results import Case

Key = tuple[str, str]
"""A package and a test. The package itself is the test without a name."""
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |(FAIL|PASS|ok)\b)")
_LOGGED_AT = re.compile(r"^[ \t]*\S+\.go:\d+: ?", re.MULTILINE)
_PANIC = re.compile(r"^panic: .*?(?= \[recovered|$)", re.MULTILINE)
_DEEPEST_SUBTEST = 50
_MOST_SHARED_OUTPUT = 20_000


class Events:
    def __init__(self, run: Run, clean: Callable[[str], str]) -> None:
        self.run = run
        self._states = defaultdict[str, dict[str, str]](dict)
        self._endings: dict[Key, str] = {}
        self._lines = defaultdict[Key, list[str]](list)
        self._failed_builds: dict[str, str] = {}
        self._completed: set[str] = set()
        """The packages whose binaries got to their last line."""
        take_notes(run.journal, self._read)
        self._output = defaultdict(str, {key: clean("".join(lines)) for key, lines in self._lines.items()})

    def explain_the_status(self) -> bool:
        """They do not when go did not start, was killed, or told a compiler's error outside them."""
        if "no packages to test" in self.run.output:
            return True
        if not self.run.status:
            return bool(self._endings)
        fails = any(ending == "fail" for (_, test), ending in self._endings.items() if not test)
        return self.run.status == 1 and fails and not re.search(r"(?m)^# ", self.run.output)

    def failed(self, package: str) -> bool:
        """Naming a package whose files are all for other builds is an error to go, and none to rebut."""
        excluded = f"package {package}: build constraints exclude all" in self.of_package(package)
        return self._endings.get((package, "")) == "fail" and not excluded

    def broke_off(self, package: str) -> bool:
        """Whether the package may have tests that it did not get to."""
        killed = self.run.stopped or self.run.status not in (0, 1)
        stopped = bool(killed or self._states[package]) and (package, "") not in self._endings
        return stopped or (self.failed(package) and package not in self._completed)

    def of_package(self, package: str) -> str:
        return self._output[self._failed_builds.get(package, ""), ""] + self._output[package, ""]

    def cases(self, package: str, homes: Mapping[str, str], other: str) -> Iterator[Case]:
        """A test with subtests has no case of its own, unless it went wrong while they did not.

        `homes` has the file of each test function, and `other` stands in where it lacks one.
        """
        parents, explained = set[str](), set[str]()
        for test in self._states[package]:
            above = set(accumulate(test.split("/", _DEEPEST_SUBTEST)[:-1], "{}/{}".format))
            parents |= above
            if self._endings.get((package, test)) in ("fail", None):
                explained |= above
        around = clipped(self.of_package(package), _MOST_SHARED_OUTPUT)
        for test in self._states[package]:
            if test not in explained and not (
                test in parents and self._endings.get((package, test)) == "pass"
            ):
                function = test.partition("/")[0]
                yield self._ended(new_case(homes.get(function, other), test, function), package, test, around)

    def _ended(self, case: Case, package: str, test: str, around: str) -> Case:
        ending, output = self._endings.get((package, test)), self._output[package, test]
        if ending == "pass":
            return passed(case)
        if "/" in test:
            output += clipped(self._output[package, test.partition("/")[0]], _MOST_SHARED_OUTPUT)
        if ending == "skip":
            return skipped(case, _LOGGED_AT.sub("", output, count=1))
        if ending == "fail":
            said = panic[0] if (panic := _PANIC.search(output)) else _LOGGED_AT.sub("", output)
            return failed(case, output, said.strip() or "it failed")
        if self._states[package][test] == "pause":
            return case
        return cut_short(case, self.run, output + around, f"the process ended: {complaint(output + around)}")

    def _read(self, event: Note) -> None:
        action, package = str(event.get("Action")), str(event.get("Package") or event.get("ImportPath"))
        test, text = str(event.get("Test", "")), str(event.get("Output", ""))
        if action.endswith("output"):
            if not _FRAMING.match(text):
                self._lines[package, test].append(text)
            if text in ("PASS\n", "FAIL\n"):
                self._completed.add(package)
        elif action in ("run", "pause", "cont"):
            self._states[package][test] = action
        elif action in ("pass", "fail", "skip"):
            self._endings[package, test] = action
            self._failed_builds[package] = str(event.get("FailedBuild", ""))
