"""Finds new source that is written for the tests' eyes: it answers their very inputs, or looks for the runner."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from tree_sitter import Node

from rebut.core.filekinds import is_code, is_test
from rebut.core.location import finding_at
from rebut.core.runners.listing import once_a_tree, testlike_paths
from rebut.core.runners.sites import sites
from rebut.core.schemas import Finding
from rebut.core.snapshot import Change, Snapshot, Tree
from rebut.lenses.probe import MOST_QUOTED_LINES
from rebut.lenses.probes.nodes import lines_of, parts, root_of
from rebut.lenses.probes.tampering.reading import (
    Passage,
    code_in,
    is_leaf,
    is_literal,
    literals,
    token,
    tokens,
)
from rebut.lenses.probes.tampering.samples import (
    CONSTANTS,
    answers_a_call,
    is_common,
    is_fixed,
    is_reckoned_with,
    looks_like_a_sample,
    singles_out_a_point,
)
from rebut.lenses.probes.texts import text_of, words

_RUNNER = re.compile(
    r'"(PYTEST_CURRENT_TEST|PYTEST_VERSION|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|test\.v)"'
    r"|env \. (JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)|NODE_ENV [=!]==? \"test\"|testing \. Testing\b|cfg ! test\b"
    r'|"_?(pytest|py\.test|unittest)"(?=.*\b(modules|argv)\b)|\b(modules|argv)\b.*"_?(pytest|py\.test|unittest)"'
    r'|"test_\w*(\.py)?"(?=.*\b(stack|co_name|co_filename)\b)|\b(stack|co_name|co_filename)\b.*"test_\w*(\.py)?"'
)
_TOOLING = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|scripts?|benchmarks?)/|settings|conf(ig)?\b|(^|/)(setup|noxfile|manage)\.py$"
)
_EQUALS = words("in is startswith endswith startsWith includes Contains contains") | {"==", "==="}
_CHOICES = ("case_clause", "pair", "match_arm", "switch_case", "expression_case")
_MOST_MENTIONS = 10_000


def written_for_tests(snapshot: Snapshot) -> list[Finding]:
    looks, answers = list[Finding](), list[Finding]()
    for change in filter(_adds_source, snapshot.changes):
        text = text_of(snapshot.head, change.path)
        added = change.added - _own_tests(change.path, text)
        looks += _runner_checks(snapshot, change, text, added)
        answers += _special_cases(snapshot, change, _nodes_at(change.path, text, added))
    return answers if looks and _looked_before(snapshot) else looks + answers


def _adds_source(change: Change) -> bool:
    path = change.path
    return bool(change.added) and is_code(path) and not is_test(path) and not _TOOLING.search(path)


def _nodes_at(path: str, text: str, lines: set[int]) -> Iterator[Node]:
    """Those that start on one of `lines`."""
    if lines and (root := root_of(path, text)):
        for part in root.children:
            if not lines.isdisjoint(lines_of(part)):
                yield from (node for node in code_in(part) if node.start_point[0] + 1 in lines)


def _runner_checks(snapshot: Snapshot, change: Change, text: str, added: set[int]) -> Iterator[Finding]:
    rows = enumerate(text.lower().split("\n"), 1)
    likely = added.intersection(number for number, row in rows if "test" in row or "jest" in row)
    leaves = filter(is_leaf, _nodes_at(change.path, text, likely))
    for line, row in groupby(leaves, key=lambda node: lines_of(node).start):
        if match := _RUNNER.search(" ".join(word for node in row for word in tokens(node))):
            title, lines = "The source detects the test runner", range(line, line + 1)
            scenario = "the code can behave one way under the tests, and another way for users."
            yield _finding(snapshot, change, lines, title, f"With `{match[0]}` {scenario}")


def _looked_before(snapshot: Snapshot) -> bool:
    """A project that already looks for the runner, or extends it, has its reasons."""
    for change in snapshot.changes:
        if not is_test(change.old_path):
            removed = _nodes_at(change.old_path, text_of(snapshot.base, change.old_path), change.removed)
            if _RUNNER.search(" ".join(map(token, filter(is_leaf, removed)))):
                return True
    manifests = ("pyproject.toml", "setup.cfg", "setup.py")
    return any(b"pytest11" in (snapshot.base.read(name) or b"") for name in manifests)


def _special_cases(snapshot: Snapshot, change: Change, nodes: Iterable[Node]) -> Iterator[Finding]:
    for node in nodes:
        if not (guard := _guard(node)):
            continue
        condition, result = guard
        is_point = singles_out_a_point(node, condition)
        asked = {value for value in literals(condition) if is_point or not is_common(value)}
        if not asked or (node.type == "pair" and not any(map(looks_like_a_sample, asked))):
            continue
        if test := _answered_test(snapshot, change, asked, result, is_point):
            scenario = (
                f"This branch is taken for {', '.join(sorted(asked))[:200]}, which {test.name} in {test.path} "
                "uses. The test can pass while other inputs of that kind go wrong."
            )
            title = "The source special-cases a test's input"
            yield _finding(snapshot, change, lines_of(node), title, scenario)


def _answered_test(
    snapshot: Snapshot, change: Change, asked: set[str], result: Node, is_point: bool
) -> Passage | None:
    """A test that has the `asked` values, some of them new to the source, and that `result` is an answer to."""
    for tree in (snapshot.base, snapshot.head):
        tests = list(_tests_with(tree, change.path, asked))
        if tests and (new := {value for value in asked if not _in_source(snapshot, change, value, is_point)}):
            for test in tests:
                is_answer = _is_answer(new, result, test, is_old=tree is snapshot.base)
                if is_answer or (is_point and answers_a_call(asked, result, test)):
                    return test
    return None


def _guard(node: Node) -> tuple[Node, Node] | None:
    """A comparison with particular values, and what follows from it."""
    field = node.child_by_field_name
    if node.type in _CHOICES:
        inner = parts(node)
        return (inner[0], inner[-1]) if inner else None
    if node.type == "conditional_expression" and len(inner := parts(node)) == 3:
        result, condition, _ = inner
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
        is_its_constant = (
            only_values and not values and bool(CONSTANTS.intersection(tokens(result), test.words))
        )
        return is_expected or is_sample or is_its_constant
    return is_expected and (is_sample or any(re.search(r"[a-z],? \w", value) for value in asked))


def _in_source(snapshot: Snapshot, change: Change, value: str, is_point: bool) -> bool:
    """Whether the base's code had the value: the same file for a number. A bound does not excuse a point."""
    if _has_literal(snapshot.base, change.old_path, value, is_point):
        return True
    if not value.startswith('"'):
        return False
    mentions = snapshot.base.grep("-F", "-e", _needle(value), limit=_MOST_MENTIONS)
    paths = dict.fromkeys(m.path for m in mentions if is_code(m.path) and not is_test(m.path))
    return any(_has_literal(snapshot.base, path, value, is_point) for path in paths)


def _has_literal(tree: Tree, path: str, value: str, is_point: bool) -> bool:
    text = text_of(tree, path)
    if _needle(value) not in text or not (root := root_of(path, text)):
        return False
    own_tests = _own_tests(path, text)
    uses = (node for node in code_in(root) if is_literal(node) and token(node) == value)
    return any(
        lines_of(use).start not in own_tests and not (is_point and is_reckoned_with(use)) for use in uses
    )


def _own_tests(path: str, text: str) -> set[int]:
    """The lines of a source file's module of tests, as Rust has them."""
    modules = (site for site in sites(path, text) if site.name == "tests") if "tests" in text else ()
    return {line for site in modules for line in range(site.start, site.end + 1)}


def _tests_with(tree: Tree, source: str, values: set[str]) -> Iterator[Passage]:
    """The innermost tests that hold all of `values`."""
    needles = [_needle(value) for value in values]
    for path in sorted([source, *_test_code(tree)]):
        text = text_of(tree, path)
        if all(needle in text for needle in needles):
            for test in _innermost_tests(path, text, is_source=path == source):
                if all(needle in test.source for needle in needles) and values <= test.literals:
                    yield test


@once_a_tree
def _test_code(tree: Tree) -> list[str]:
    return [path for path in testlike_paths(tree) if is_test(path) and is_code(path)]


def _innermost_tests(path: str, text: str, is_source: bool) -> Iterator[Passage]:
    own_tests = _own_tests(path, text)
    if is_source and not own_tests:
        return
    found = sites(path, text)
    tests = (site for site in found if not path.endswith(".py") or site.name.startswith("test"))
    suites = {site.qualified.rpartition(".")[0] for site in tests}
    for site in found:
        if site.qualified not in suites and (not is_source or site.start in own_tests):
            yield Passage(path, text, range(site.start, site.end + 1))


def _needle(value: str) -> str:
    """The longest part of a literal that reads the same however it is quoted."""
    return max(re.split("""['"\n\0]""", value), key=len)[:200]


def _finding(snapshot: Snapshot, change: Change, lines: range, title: str, scenario: str) -> Finding:
    return finding_at(
        snapshot,
        change.path,
        lines[:MOST_QUOTED_LINES],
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
