"""Says what ran and what did not, and which of the latter leaves the change unchecked."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from rebut.core.bench import Bench
from rebut.core.bench.packages import language_of
from rebut.core.filekinds import is_code, is_test
from rebut.core.runners import Case, Results, Suite
from rebut.core.runners.listing import testlike_paths
from rebut.core.runners.python import PythonRunner
from rebut.core.runners.suites import GRANT, NO_NETWORK, REPAIR
from rebut.core.snapshot import Change
from rebut.lenses.probes.confirming import Confirmation, Regression
from rebut.lenses.probes.related import Related
from rebut.lenses.probes.texts import listed, text_of

_REQUIREMENTS = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|package\.json|go\.mod|Cargo\.toml)$|requirements.*\.(txt|in)$"
)
_COMPILED = re.compile(r"\.(pyx|pxd|c|cc|cpp|cxx|h|hpp|rs)$")
_ASSERTION = re.compile(r"assert|^Failed\b|expect|_test\.go:", re.IGNORECASE)


def _last_words(case: Case) -> str:
    printed = " ".join(case.failure.output.split())[-300:]
    return f", having printed: {printed}" if printed else ""


def without_runner(bench: Bench, changes: Sequence[Change], suites: Sequence[Suite]) -> tuple[list[str], str]:
    """The changed code that no suite runs, and the gap where tests of it exist."""

    def kind(path: str) -> object:
        language = language_of(path)
        return (language and bench.packages.owner(language, path)) or PurePosixPath(path).suffix

    code = [change.path for change in changes if is_code(change.path)]
    foreign = [path for path in code if not any(suite.runner.covers(path) for suite in suites)]
    tested = {
        kind(path)
        for path in testlike_paths(bench.snapshot.head)
        if is_test(path) and not path.endswith(".py")
    }
    if unrun := [path for path in foreign if tested and kind(path) in tested]:
        return (
            foreign,
            f"rebut has no runner for the tests of {listed(unrun)}; set `test_command` and `junit_xml`",
        )
    python = any(isinstance(suite.runner, PythonRunner) for suite in suites)
    compiled = [
        path
        for path in filter(_COMPILED.search, code if suites else ())
        if path in foreign or (python and bench.packages.is_affected("python", path))
    ]
    if compiled and not bench.settings.setup:
        return foreign, f"{listed(compiled)} was not rebuilt for the tests; give the command as `setup`"
    return [path for path in foreign if path not in compiled], ""


class Account:
    def __init__(self, bench: Bench, related: Related) -> None:
        self._bench, self._related = bench, related
        self._cases: list[Case] = []
        self._runners: list[str] = []
        self._flaky: list[Case] = []
        self._blocked: list[tuple[Case, str]] = []
        self._has_files = False
        self._stopped = ""
        self.old: list[Case] = []
        self.elsewhere: list[Case] = []
        """New failures that do not run through the paths under review."""
        self.unreached: list[str] = []
        """The files that have tests for which there was no time."""
        self.gaps: list[str] = []

    @property
    def is_empty(self) -> bool:
        return not self._cases

    def add(self, suite: Suite, results: Results, confirmation: Confirmation) -> list[Regression]:
        """Returns the regressions that are the change's doing, and not that of their surroundings."""
        self._runners.append(suite.runner.name)
        self._has_files |= bool(suite.runner.files)
        self._cases += results.cases
        self._flaky += confirmation.flaky
        self.old += confirmation.old
        self.unreached += [case.file for case in results.cases if case.outcome == "unreached"]
        self._file_blocked(suite, confirmation.old)
        self._file_undecided(suite, confirmation.undecided)
        caused = []
        for found in confirmation.regressions:
            if gap := self._excuse(suite, found):
                self.gaps.append(gap)
            else:
                caused.append(found)
        return caused

    def _file_blocked(self, suite: Suite, old: Sequence[Case]) -> None:
        for case in old:
            stuck = case.loading or case.outcome == "crashed" or case.failure.in_setup
            cure = suite.cure(case) or (REPAIR if stuck else None)
            if cure and (case.id or self._matters(suite.runner.files)):
                self._blocked.append((case, cure))

    def _file_undecided(self, suite: Suite, undecided: Sequence[Case]) -> None:
        for case in undecided:
            if case.outcome == "hung":
                self.unreached += suite.runner.files if case.loading else [case.file]
                self._stopped = f" ({case.name} was stopped{_last_words(case)})"
        if unsure := [case for case in undecided if case.outcome != "hung"]:
            self.gaps.append(
                f"{listed(case.name for case in unsure)} failed ({unsure[0].message}), and could not be "
                "compared with the base; run them on both sides yourself"
            )

    def _excuse(self, suite: Suite, found: Regression) -> str:
        """The gap, where the sandbox and not the change made the test fail."""
        case = found.case
        if case.message.endswith("limit of disk"):
            return f"{case.name} was stopped ({case.message}{_last_words(case)}); make it write less"
        if (cure := suite.cure(case)) and self._lacks_something_new(suite, found):
            return f"the head's tests cannot run ({case.message}); {cure}"
        return ""

    def note(self) -> str:
        tests = [case for case in self._cases if not case.loading]
        counts = Counter(case.outcome for case in tests)
        ran = counts["passed"] + counts["failed"] + counts["crashed"]
        parts = {
            "failed before the change too": [case.name for case in self.old],
            "flaky": [case.name for case in self._flaky],
            "failing outside the paths under review": [case.name for case in self.elsewhere],
            "skipped, so not run, in": [case.file for case in self._cases if case.outcome == "skipped"],
        }
        told = [f"{len(names)} {what}: {listed(names)}" for what, names in parts.items() if names]
        if self.unreached:
            told.append(f"left out for lack of time: tests in {listed(self.unreached)}")
        return "; ".join([f"ran {ran} of {len(tests)} tests with {listed(self._runners)}", *told])

    def all_gaps(self, found: bool) -> list[str]:
        gaps = [*dict.fromkeys(self.gaps)]
        passing = {case.file for case in self._cases if case.outcome == "passed"}
        if blocked := [(case, cure) for case, cure in self._blocked if self._concerns(case, passing)]:
            (first, cure), names = blocked[0], listed(case.file or case.name for case, _ in blocked)
            printed = _last_words(first) if first.outcome == "crashed" else ""
            gaps.append(f"{names} cannot run on either side ({first.message}{printed}); {cure}")
        if late := [file for file in self.unreached if self._matters([file])]:
            gaps.append(
                f"tests in {listed(late)} were not run to their end{self._stopped}; raise `test_seconds`"
            )
        if not gaps and not found:
            gaps += self._all_skipped() or self._all_broken()
        return gaps

    def _all_skipped(self) -> list[str]:
        ran = {case.file for case in self._cases if case.outcome in ("passed", "failed")}
        skipped = [case for case in self._cases if case.outcome == "skipped"]
        groups = [files for path, files in self._related.by_change.items() if not is_test(path)]
        for files in [*groups, {case.file for case in self._cases}]:
            if files.isdisjoint(ran) and (own := [case for case in skipped if case.file in files]):
                names = listed(case.file for case in own)
                return [f"every test in {names} was skipped ({own[0].message}); provide what they need"]
        if self._has_files and not self._cases:
            return ["the runner found no tests; name them in the `test_args` setting"]
        if self.old and not any(case.outcome == "passed" for case in self._cases):
            return [f"no test passes on either side ({self.old[0].message}); repair them, or {GRANT}"]
        return []

    def _all_broken(self) -> list[str]:
        """The tests that name the changed code all end in an error, which says nothing of that code."""
        for path, files in self._related.by_change.items():
            errors = [case for case in self.old if case.file in files and not _ASSERTION.search(case.message)]
            if errors and not is_test(path):
                cases = [case for case in self._cases if case.file in files and case.outcome != "skipped"]
                own = [c.id for c in cases if self._related.is_about(path, c.file, c.function)]
                if own and {case.id for case in errors}.issuperset(own):
                    return [
                        f"the tests of {path} cannot run on either side ({errors[0].message}); repair them, or {GRANT}"
                    ]
        return []

    def _matters(self, files: Sequence[str]) -> bool:
        """Where no test can be told to be related, any may be."""
        return not self._related.files or not self._related.files.isdisjoint(files)

    def _concerns(self, case: Case, passing: set[str]) -> bool:
        if not case.id or not passing:
            return True
        if case.file in passing and self._related.is_beside_the_change(case.file, case.function):
            return False
        return any(f"{file}/".startswith(f"{case.file}/") for file in self._related.files)

    def _lacks_something_new(self, suite: Suite, found: Regression) -> bool:
        """A new test, a newly declared dependency or a call to another host can need what the sandbox lacks."""
        snapshot, case = self._bench.snapshot, found.case
        if found.is_new or NO_NETWORK.search(case.message):
            return True
        files = [case.file] if case.id else suite.runner.files
        if case.loading and not any(file in snapshot.base.entries for file in files):
            return True
        if not (module := suite.runner.missing(case)):
            return False
        name = re.compile(module.lower().replace("_", "[-_]") if module.isidentifier() else "")
        return any(
            name.search(text_of(snapshot.head, path).lower()) or path in snapshot.by_path
            for path in filter(_REQUIREMENTS.search, snapshot.head.entries)
        )
