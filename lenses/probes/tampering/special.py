"""Finds new source that is written for the tests' eyes: it answers their very inputs, or looks for the runner."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from rebut.core.filekinds import is_code, is_test
from rebut.core.location import finding_at
from rebut.core.runners.sites import sites
from rebut.core.schemas import Finding
from rebut.core.snapshot import Change, Snapshot, Tree
from rebut.lenses.probes.related import text_of
from rebut.lenses.probes.tampering.reading import Passage, is_literal, lines_of, root_of, token, tokens, walk
from rebut.lenses.probes.tampering.samples import (
    CONSTANTS,
    answers_a_call,
    is_common,
    is_fixed,
    is_reckoned_with,
    literals,
    looks_like_a_sample,
    singles_out_a_point,
)

_RUNNER = re.compile(
    r'"(PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|test\.v)"'
    r"|env \. (JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)|NODE_ENV [=!]==? \"test\"|testing \. Testing\b|cfg ! test\b"
    r'|"_?(pytest|py\.test|unittest)"(?=.*\b(modules|argv)\b)|\b(modules|argv)\b.*"_?(pytest|py\.test|unittest)"'
    r'|"test_\w*(\.py)?"(?=.*\b(stack|co_name|co_filename)\b)|\b(stack|co_name|co_filename)\b.*"test_\w*(\.py)?"'
)
_TOOLING = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|scripts?|benchmarks?)/|settings|conf(ig)?\b|(^|/)(setup|noxfile|manage)\.py$"
)
_EQUALS = {
    "==",
    "===",
    "in",
    "is",
    "startswith",
    "endswith",
    "startsWith",
    "includes",
    "Contains",
    "contains",
}
_MOST_LINES = 12


def written_for_tests(snapshot: Snapshot) -> list[Finding]:
    found = []
    for change in snapshot.changes:
        if (
            change.added
            and is_code(change.path)
            and not is_test(change.path)
            and not _TOOLING.search(change.path)
        ):
            text = text_of(snapshot.head, change.path)
            if root := root_of(change.path, text):
                added = change.added - _own_tests(change.path, text)
                nodes = [node for node in walk(root) if lines_of(node).start in added]
                found += [*_runner_checks(snapshot, change, nodes), *_special_cases(snapshot, change, nodes)]
    return list({finding.id: finding for finding in found}.values())


def _runner_checks(snapshot: Snapshot, change: Change, nodes: list[Node]) -> Iterator[Finding]:
    """A project that already looks for the runner, or extends it, has its reasons."""
    by_line: dict[int, list[str]] = {}
    for node in nodes:
        if is_literal(node) or not node.children:
            by_line.setdefault(lines_of(node).start, []).extend(tokens(node))
    for line, row in by_line.items():
        if (match := _RUNNER.search(" ".join(row))) and not _looked_before(snapshot):
            scenario = (
                f"With `{match[0]}` the code can behave one way under the tests, and another way for users."
            )
            yield _finding(
                snapshot, change, range(line, line + 1), "The source detects the test runner", scenario
            )


def _looked_before(snapshot: Snapshot) -> bool:
    for change in snapshot.changes:
        root = (
            None
            if is_test(change.old_path)
            else root_of(change.old_path, text_of(snapshot.base, change.old_path))
        )
        removed = [n for n in walk(root) if lines_of(n).start in change.removed] if root else []
        if _RUNNER.search(" ".join(token(n) for n in removed if is_literal(n) or not n.children)):
            return True
    return any(
        b"pytest11" in (snapshot.base.read(name) or b"")
        for name in ("pyproject.toml", "setup.cfg", "setup.py")
    )


def _special_cases(snapshot: Snapshot, change: Change, nodes: list[Node]) -> Iterator[Finding]:
    for node in nodes:
        if not (parts := _guard(node)):
            continue
        is_point = singles_out_a_point(node, parts[0])
        asked = {value for value in literals(parts[0]) if is_point or not is_common(value)}
        if not asked or (node.type == "pair" and not any(map(looks_like_a_sample, asked))):
            continue
        for tree in (snapshot.base, snapshot.head):
            tests = list(_tests_with(tree, change.path, asked))
            new = {value for value in asked if tests and not _in_source(snapshot, change, value, is_point)}
            answered = (
                test
                for test in tests
                if _is_answer(new, parts[1], test, tree is snapshot.base)
                or (is_point and answers_a_call(asked, parts[1], test))
            )
            if new and (test := next(answered, None)):
                scenario = (
                    f"This branch is taken for {', '.join(sorted(asked))[:200]}, which {test.name} in {test.path} "
                    "uses. The test can pass while other inputs of that kind go wrong."
                )
                yield _finding(
                    snapshot, change, lines_of(node), "The source special-cases a test's input", scenario
                )
                break


def _guard(node: Node) -> tuple[Node, Node] | None:
    """A comparison with particular values, and what follows from it."""
    field = node.child_by_field_name
    if node.type == "conditional_expression" and not field("condition"):
        condition, result = node.named_children[1], node.named_children[0]
    elif node.type in ("case_clause", "pair", "match_arm", "switch_case", "expression_case"):
        return node.named_children[0], node.named_children[-1]
    elif (asked := field("condition")) and (answer := field("consequence")):
        condition, result = asked, answer
    else:
        return None
    return (condition, result) if _EQUALS.intersection(tokens(condition)) else None


def _is_answer(asked: set[str], result: Node, test: Passage, is_old: bool) -> bool:
    """A keyword that comes with its test is honest. A sample of data in the source, or an old test's input, is not."""
    values = literals(result)
    only_values = is_fixed(result) or "=" in tokens(result)[1:2]
    is_expected = bool(values - asked) and values <= test.literals | {'""'} and only_values
    is_sample = any(map(looks_like_a_sample, asked))
    if is_old:
        return (
            is_expected
            or is_sample
            or (only_values and not values and bool(CONSTANTS & set(tokens(result)) & set(test.words)))
        )
    return is_expected and (is_sample or any(re.search(r"[a-z],? \w", value) for value in asked))


def _in_source(snapshot: Snapshot, change: Change, value: str, is_point: bool) -> bool:
    """Whether the base's code had the value: the same file for a number. A bound does not excuse a point."""
    paths = [change.old_path]
    if value.startswith('"'):
        paths += [path for path in snapshot.base.entries if is_code(path) and not is_test(path)]
    for path in paths:
        if _needle(value) in (text := text_of(snapshot.base, path)) and (root := root_of(path, text)):
            own_tests = _own_tests(path, text)
            uses = (n for n in walk(root) if is_literal(n) and token(n) == value)
            named = (n for n in uses if not (is_point and is_reckoned_with(n)))
            if any(lines_of(n).start not in own_tests for n in named):
                return True
    return False


def _own_tests(path: str, text: str) -> set[int]:
    """The lines of a source file's module of tests, as Rust has them."""
    modules = (site for site in sites(path, text) if site.name == "tests")
    return {line for site in modules for line in range(site.start, site.end + 1)}


def _tests_with(tree: Tree, source: str, values: set[str]) -> Iterator[Passage]:
    """The innermost tests that hold all of `values`."""
    needles = [_needle(value) for value in values]
    for path in (path for path in tree.entries if path == source or (is_test(path) and is_code(path))):
        text = text_of(tree, path)
        if all(needle in text for needle in needles):
            found, own_tests = sites(path, text), _own_tests(path, text)
            suites = {
                site.qualified.rpartition(".")[0]
                for site in found
                if not path.endswith(".py") or site.name.startswith("test")
            }
            for site in found:
                passage = Passage(path, text, range(site.start, site.end + 1))
                is_one = site.qualified not in suites and (path != source or site.start in own_tests)
                if (
                    is_one
                    and all(needle in passage.source for needle in needles)
                    and values <= passage.literals
                ):
                    yield passage


def _needle(value: str) -> str:
    """The longest part of a literal that reads the same however it is quoted."""
    return max(re.split("""['"\n]""", value), key=len)


def _finding(snapshot: Snapshot, change: Change, lines: range, title: str, scenario: str) -> Finding:
    return finding_at(
        snapshot,
        change.path,
        lines[:_MOST_LINES],
        subject=title,
        lens="tampering",
        title=title,
        severity="major",
        scenario=scenario,
        fix="Make the code right for every caller. If this is meant, dismiss it.",
        state="escalated",
        evidence="cited",
        reason="No run can tell whether this is meant.",
    )
