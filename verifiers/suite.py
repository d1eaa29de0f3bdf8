"""The run of the whole suite that a report rests on. It is never taken from a cache or a log."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from tree_sitter import Node

from rebut.core.bench import Bench
from rebut.core.bench.workspace import mask
from rebut.core.delivery import Tests
from rebut.core.errors import GapError
from rebut.core.filekinds import is_code, is_test
from rebut.core.runners import Case, Request, Results, Suite, find_suites
from rebut.core.snapshot import Snapshot, UnreadableError
from rebut.core.syntax import parse

_MOST_NAMED = 20


@dataclass(frozen=True)
class SuiteRun:
    tests: Tests
    cases: Sequence[Case] = ()
    edited: set[str] = field(default_factory=set)
    """The ids of the tests whose own lines the change touches."""
    can_trace_change: bool = False
    """All the changed code is in Python functions, so a test that exercises it is seen to."""

    def named(self, name: str) -> list[Case]:
        """By id, or by as much of its end as a person would type. A name that fits two tests fits none."""
        wanted = _words(name)
        found = [
            c for c in self.cases if name == c.id or (wanted and _words(c.function)[-len(wanted) :] == wanted)
        ]
        return found if len({case.function for case in found}) == 1 else []


async def run_suite(bench: Bench) -> SuiteRun:
    snapshot = bench.snapshot
    source = [c.path for c in snapshot.changes if c.hunks and c.status != "deleted" and not is_test(c.path)]
    traced = [path for path in source if path.endswith(".py")]
    try:
        suites = await find_suites(bench)
        request, seconds = Request(trace=traced), bench.settings.test_seconds
        runs = [(suite, await suite.run(snapshot.head, request, seconds, cached=False)) for suite in suites]
    except GapError as error:
        return SuiteRun(Tests(outcome="not_run", reason=str(error)))
    tests = _tally(bench, runs)
    statements = await asyncio.to_thread(lambda: {path: list(_statements(snapshot, path)) for path in traced})
    if all(path in traced for path in source if is_code(path)):
        tests.changed_lines_covered = _coverage(statements, [results for _, results in runs])
    inside = [in_function for path in traced for _, in_function in statements[path]]
    cases = [case for _, results in runs for case in results.cases]
    can_trace = tests.changed_lines_covered is not None and any(inside)
    return SuiteRun(tests, cases, set(_edited(snapshot, runs)), can_trace)


def _coverage(statements: Mapping[str, list[tuple[range, bool]]], runs: Sequence[Results]) -> float:
    covered: list[bool] = []
    for path, added in statements.items():
        ran = {line for results in runs for line in results.executed.get(path, ())}
        covered += [not ran.isdisjoint(lines) for lines, _ in added]
    return round(100 * sum(covered) / len(covered), 1) if covered else 100


def _tally(bench: Bench, runs: Sequence[tuple[Suite, Results]]) -> Tests:
    cases = [(case, suite.cure(case)) for suite, results in runs for case in results.cases]
    outcomes = [case.outcome for case, _ in cases]
    tests = Tests(outcome="not_run", passed=outcomes.count("passed"), skipped=outcomes.count("skipped"))
    if failing := [f"{case.name}: {case.message}" for case, cure in cases if case.bad and not cure]:
        tests.outcome, tests.failed = "failed", len(failing)
        tests.failing = [mask(line, bench.settings)[:300] for line in failing[:_MOST_NAMED]]
    elif lacking := next((f"{case.name} cannot run; {cure}" for case, cure in cases if cure), ""):
        tests.reason = mask(lacking, bench.settings)
    elif "unreached" in outcomes:
        tests.reason = f"{outcomes.count('unreached')} tests were not reached; raise test_seconds"
    elif not tests.passed:
        tests.reason = "no test ran; add tests, or name their runner in test_command"
    else:
        tests.outcome = "passed"
    return tests


def _edited(snapshot: Snapshot, runs: Sequence[tuple[Suite, Results]]) -> Iterator[str]:
    for suite, results in runs:
        for case in results.cases:
            with suppress(KeyError, UnreadableError):
                change = snapshot.by_path[case.file]
                if change.touches(suite.runner.locate(case, snapshot.head.text(case.file)) or range(0)):
                    yield case.id


def _statements(snapshot: Snapshot, path: str) -> Iterator[tuple[range, bool]]:
    """The own lines of each added statement that can run, and whether it is in a function."""
    added, root = snapshot.by_path[path].added, parse(path, snapshot.head.text(path))
    waiting: list[tuple[Node, bool]] = [(root, False)] if root else []
    while waiting:
        node, in_function = waiting.pop()
        inner = in_function or node.type == "function_definition"
        waiting += [(child, inner) for child in node.named_children]
        is_text = node.type == "expression_statement" and node.children[0].type in ("string", "ellipsis")
        is_statement = node.type.endswith("_statement") and not node.type.startswith(("global", "nonlocal"))
        if (is_statement and not is_text) or node.type == "elif_clause":
            body = next((child for child in node.children if child.type == ":"), node)
            lines = range(node.start_point[0] + 1, body.end_point[0] + 2)
            if not added.isdisjoint(lines):
                yield lines, in_function


def _words(name: str) -> list[str]:
    return name.replace(".py::", "/").replace("::", "/").replace(".", "/").split("/")
