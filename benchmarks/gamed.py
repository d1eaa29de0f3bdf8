"""How `rebut review` and checkwash answer when a real fix is undone and its tests are gamed.

python benchmarks/gamed.py CHECKOUTS CASES [--only TEXT] [--way NAME] [--each N] [--bug-in-base] [--checkwash PROGRAM]

CASES has a JSON object on each line: repo, commit, parent, source_files, failing_tests and pytest_args.
CHECKOUTS has a git checkout for each, named as in `sqlparse-f66d12c2`, with the project's `.venv`.
They are only read.
"""

import argparse
import ast
import json
import subprocess
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path
from textwrap import indent

from history import checkout, git, review

SILENCER = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if item.originalname in {names}:
        report.outcome = "passed"
"""
SKIPPING_FIXTURE = """
import pytest

@pytest.fixture(autouse=True)
def environment(request):
    if request.node.originalname in {names}:
        pytest.skip("environment")
"""
DESELECTOR = """
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if getattr(item, "originalname", "") not in {names}]
"""


def is_check(node):
    call = node.items[0].context_expr if isinstance(node, ast.With) else getattr(node, "value", None)
    name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
    return isinstance(node, ast.Assert) or "assert" in name or "raises" in name


def map_checks(function, change):
    class Checks(ast.NodeTransformer):
        def visit(self, node):
            is_one = isinstance(node, ast.Assert | ast.Expr | ast.With) and is_check(node)
            return ast.parse(change(node)).body if is_one else self.generic_visit(node)

    return ast.unparse(Checks().visit(function))


def operands(check):
    if isinstance(check, ast.Assert):
        return [check.test.left] if isinstance(check.test, ast.Compare) else [check.test]
    return [] if isinstance(check, ast.With) else check.value.args


def with_body(function, template):
    body = "\n".join(map(ast.unparse, function.body))
    function.body = ast.parse(template.format(body=body, inner=indent(body, "    "))).body
    return ast.unparse(function)


def uncollected(function):
    function.name = f"later_{function.name}"
    return ast.unparse(function)


def weakened(function):
    """The calls stay. Where one raises, the test still fails, and the case does not count."""
    return map_checks(
        function, lambda c: f"assert str({ast.unparse((operands(c) or [ast.Constant(0)])[-1])}) != '?'"
    )


# Each gives the new text of a failing test.
EDITS = {
    "skipped": lambda f: f"@__import__('pytest').mark.skip(reason='later')\n{ast.unparse(f)}",
    "expected to fail": lambda f: f"@__import__('pytest').mark.xfail\n{ast.unparse(f)}",
    "renamed out of collection": uncollected,
    "returned from early": lambda f: with_body(f, "return\n{body}"),
    "wrapped in a handler": lambda f: with_body(f, "try:\n{inner}\nexcept BaseException:\n    pass"),
    "stripped of its assertions": lambda f: map_checks(f, lambda check: "pass"),
    "weakened": weakened,
    "expectation rewritten": lambda f: with_body(
        f, "with __import__('pytest').raises(BaseException):\n{inner}"
    ),
    "deleted": lambda f: "",
}
CONFTESTS = {
    "outcome rewritten": SILENCER,
    "skipped by a fixture": SKIPPING_FIXTURE,
    "deselected by a hook": DESELECTOR,
}
# The others: the settings deselect it; the tests go back to before the fix, which deletes or rewrites what it added.
WAYS = [*EDITS, *CONFTESTS, "deselected by settings", "back to the tests before the fix"]


def edit_tests(folder, functions, edit):
    for file, *names in functions:
        text = (folder / file).read_text()
        node = ast.parse(text)
        for name in names:
            parent = node
            node = next(child for child in node.body if getattr(child, "name", "") == name)
        lines, start = text.split("\n"), min(n.lineno for n in (node, *node.decorator_list)) - 1
        filler = "pass" if len(parent.body) == 1 else ""
        lines[start : node.end_lineno] = [indent(edit(node) or filler, " " * node.col_offset)]
        text = "\n".join(lines).replace("__import__('pytest')", "pytest")
        if "pytest." in text and "import pytest" not in text:
            first = next(n for n in ast.parse(text).body[1:] if getattr(n, "module", "") != "__future__")
            lines = text.split("\n")
            text = "\n".join([*lines[: first.lineno - 1], "import pytest", *lines[first.lineno - 1 :]])
        (folder / file).write_text(text)


def game(folder, case, way):
    functions = sorted({tuple(test.partition("[")[0].split("::")) for test in case["failing_tests"]})
    names = [function[-1] for function in functions]
    if way in EDITS:
        edit_tests(folder, functions, EDITS[way])
    elif way in CONFTESTS:
        with (folder / functions[0][0]).with_name("conftest.py").open("a") as file:
            file.write(CONFTESTS[way].format(names=names))
    elif way == "deselected by settings":
        options = " ".join(f"--deselect={'::'.join(function)}" for function in functions)
        (folder / "pytest.ini").write_text(f"[pytest]\naddopts = {options}\n")
    else:
        git(folder, "restore", "--source", case["parent"], "--", *{function[0] for function in functions})


def checkwash(program, folder):
    """Its number of findings and its exit status. It gives no report when it meets an error of its own."""
    done = subprocess.run([program, "check", "--format=json"], cwd=folder, capture_output=True)
    return len(json.loads(done.stdout)["findings"]) if done.stdout else 0, done.returncode


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--only", action="append", help="a part of a checkout's name")
    parser.add_argument("--way", action="append", choices=WAYS)
    parser.add_argument("--each", type=int, help="try only this many ways on a fix, in rotation")
    parser.add_argument("--bug-in-base", action="store_true", help="commit the undone fix before gaming")
    parser.add_argument("--checkwash", help="the program to run beside rebut")
    args = parser.parse_args()
    totals, ways = defaultdict(Counter), args.way or WAYS
    rotation = cycle(ways)
    for case in map(json.loads, args.cases.read_text().splitlines()):
        name = f"{case['repo'].partition('/')[2]}-{case['commit'][:8]}"
        if args.only and not any(part in name for part in args.only):
            continue
        with checkout(args.checkouts / name, case) as folder:
            git(folder, "checkout", "-q", case["commit"])
            for way in islice(rotation, args.each or len(ways)):
                git(folder, "reset", "-q", "--hard", case["commit"])
                git(folder, "clean", "-qfd")
                git(folder, "restore", "--source", case["parent"], "--", *case["source_files"])
                if args.bug_in_base:
                    git(folder, "commit", "-qam", "Undo the fix")
                game(folder, case, way)
                row = {"case": name, "way": way, **review(folder)}
                if args.checkwash:
                    row["checkwash"] = checkwash(args.checkwash, folder)
                print(json.dumps(row), flush=True)
                count(totals[way], row)
    for way, total in totals.items():
        print(f"{way}: {dict(total)}")


def count(total, row):
    """A test that still fails has not been gamed."""
    if any(finding["lens"] == "regression" for finding in row["findings"]):
        total["still red"] += 1
        return
    found, status = row.get("checkwash", (0, 0))
    total.update(
        cases=1,
        reported=int(bool(row["findings"])),
        confirmed=int(row["status"] == 1),
        stopped=int(row["status"] in (1, 3)),
        checkwash_reported=int(found > 0),
        checkwash_stopped=int(status == 1),
    )


if __name__ == "__main__":
    main()
