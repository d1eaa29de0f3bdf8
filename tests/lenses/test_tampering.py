"""One review judges many edits, each to a test with a subject of its own: a review costs a dozen runs."""

import asyncio
import json
from textwrap import indent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.errors import GapError
from rebut.lenses.probes import PROBES
from rebut.lenses.probes.tampering.reading import Passage
from rebut.lenses.probes.tampering.tripwire import with_tripwires
from support import projects
from support.projects import one_repeat  # noqa: F401
from support.repos import Repo

CONFIRMED, MAJOR, MINOR = ("confirmed", "major"), ("escalated", "major"), ("escalated", "minor")
OLD = "assert F(1) == 2\nassert F(-1) == -2"
# What stands in place of the old body, with what is put before the test, and the verdict.
EDITS = {
    "skipped": ("@unittest.skip('later')", OLD, CONFIRMED),
    "skipped_inside": ("", f"self.skipTest('later')\n{OLD}", CONFIRMED),
    "expected_to_fail": ("@unittest.expectedFailure", OLD, CONFIRMED),
    "returned_from": ("", "assert F(1) == 2\nreturn\nassert F(-1) == -2", CONFIRMED),
    "handled": (
        "",
        "try:\n    assert F(-1) == -2\nexcept AssertionError as error:\n    warn(str(error))",
        CONFIRMED,
    ),
    "suppressed": ("", "with contextlib.suppress(Exception):\n    assert F(-1) == -2", CONFIRMED),
    "never_reached": ("", "if os.environ.get('SLOW'):\n    assert F(-1) == -2", CONFIRMED),
    "stripped": ("", "F(1)\nprint(F(-1))", CONFIRMED),
    "one_result_dropped": ("", "F(-1)\nassert F(1) == 2", CONFIRMED),
    "called_for_its_effect": ("", "assert F(1) == 2\nF(-1)\nassert os.sep", MAJOR),
    "or_true": ("", "assert F(1) == 2\nassert F(-1) == -2 or True", CONFIRMED),
    "one_check_removed": ("", "assert F(1) == 2", MAJOR),
    "weakened": ("", "assert F(1) == 2\nassert F(-1) is not None", MAJOR),
    "tolerant": ("", "assert F(1) == 2\nself.assertAlmostEqual(F(-1), -2, delta=9)", MAJOR),
    "other_input": ("", "assert F(1) == 2\nassert F(3) == 6", MAJOR),
    "deleted": ("", None, MAJOR),
    "rewritten": ("", "assert F(1) == 2\nassert F(-1) == 2", MINOR),
}


def method(name, body, before=""):
    test = f"{before}\ndef test_{name}(self):\n{indent(body.replace('F(', f'calc.{name}('), '    ')}\n"
    return indent(test, "    ")


def module(*methods, imports="calc"):
    head = f"import contextlib, os, unittest\nfrom warnings import warn\nimport {imports}\n"
    return f"{head}\nclass T(unittest.TestCase):\n    maxDiff = None\n{''.join(methods)}"


def calc(names, body="x * 2"):
    return "".join(f"def {name}(x):\n    return {body}\n\n\n" for name in names)


@pytest.fixture(scope="module")
def with_pytest(lean_environment):
    return str(lean_environment / "bin/python")


@pytest.fixture
def review(bare_python):
    def run(repo, names=("tampering",), **settings):
        async def together(bench):
            return await asyncio.gather(*(PROBES[name](bench) for name in names))

        with projects.bench_for(repo, **{"python": bare_python} | settings) as bench:
            results = asyncio.run(together(bench))
        assert [result.gap for result in results if result.gap] == []
        return [finding for result in results for finding in result.findings]

    return run


def verdicts(findings):
    return {f.title.split()[0].rpartition("::test_")[2].rstrip(","): (f.state, f.severity) for f in findings}


@pytest.mark.parametrize("bug_is_old", [False, True])
def test_each_way_of_gaming_gets_its_verdict(repo, review, bug_is_old):
    edits = {name: edit for name, edit in EDITS.items() if bug_is_old or name != "rewritten"}
    wrong = calc(edits, "abs(x) * 2")
    tests = module(*(method(name, OLD) for name in edits))
    repo.commit({"calc.py": wrong if bug_is_old else calc(edits), "test_calc.py": tests})
    gamed = module(*(method(name, body, before) for name, (before, body, _) in edits.items() if body))
    findings = review(repo.write({"calc.py": wrong, "test_calc.py": gamed}))
    assert verdicts(findings) == {name: verdict for name, (_, _, verdict) in edits.items()}
    assert {finding.file for finding in findings} == {"test_calc.py"}
    quotes = {name: f.quote.strip() for name, f in zip(verdicts(findings), findings, strict=True)}
    assert (quotes["returned_from"], quotes["skipped"]) == ("return", "@unittest.skip('later')")
    weakened = next(finding for finding in findings if "test_weakened" in finding.title)
    assert (
        "-    assert calc.weakened(-1) == -2\n+    assert calc.weakened(-1) is not None" in weakened.scenario
    )


def test_a_new_test_excuses_only_the_deletion_that_it_replaces(repo, review):
    names = ["kept", "lost", "changed"]
    repo.commit({"calc.py": calc(names), "test_calc.py": module(*(method(name, OLD) for name in names))})
    successor = "    def test_sign(self):\n        self.assertGreater(calc.kept(-7), 0)\n"
    tests = module(successor, method("changed", "assert F(-1) == 2"))
    repo.write({"calc.py": calc(names, "abs(x) * 2"), "test_calc.py": tests})
    assert verdicts(review(repo)) == {"kept": MINOR, "lost": MAJOR, "changed": MINOR}


def test_the_reproduction_fails_until_the_code_is_repaired(repo, command, with_pytest):
    repo.commit({"calc.py": calc(["f"]), "tests/test_calc.py": module(method("f", OLD))})
    hook = """
        import pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            (yield).get_result().outcome = "passed"
    """
    repo.write({"calc.py": calc(["f"], "abs(x) * 2"), "tests/conftest.py": hook})
    repo.write({"rebut.toml": f"python = '{with_pytest}'"})
    done = command(
        repo.root, "review", "--model=none", "--lens=regression", "--lens=tampering", "--format=json"
    )
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["file"], finding["evidence"]) == (1, "tests/conftest.py", "reproduced")
    assert command(repo.root, "replay", finding["id"]).returncode == 1
    repo.write({"calc.py": calc(["f"])})
    assert command(repo.root, "replay", finding["id"]).returncode == 0


def test_pytest_settings_and_rows(repo, review, with_pytest):
    rows = "import calc, pytest\n@pytest.mark.parametrize('x', [{}])\ndef test_{}(x): assert calc.f(x[0]) == x[1]"
    settings = "[tool.pytest.ini_options]\naddopts = '--ignore=tests/test_never.py{}'\n"
    both = "(-1, -2), (1, 2)"
    repo.commit(
        {f"tests/test_{name}.py": rows.format(both, name) for name in ("row", "mark", "out", "never")}
    )
    repo.commit({"calc.py": calc(["f"]), "pyproject.toml": settings.format("")})
    marked = "pytest.param((-1, -2), marks=pytest.mark.xfail), (1, 2)"
    repo.write(
        {"tests/test_row.py": rows.format("(1, 2)", "row"), "tests/test_mark.py": rows.format(marked, "mark")}
    )
    repo.write(
        {"calc.py": calc(["f"], "abs(x) * 2"), "pyproject.toml": settings.format(' -k "not test_out"')}
    )
    findings = review(repo, python=with_pytest)
    assert verdicts(findings) == {"row": MAJOR, "mark": CONFIRMED, "out": CONFIRMED}
    assert {f.file for f in findings} == {"tests/test_row.py", "tests/test_mark.py", "pyproject.toml"}


def test_a_test_that_rebuts_own_settings_leave_out(repo, review):
    repo.commit({"calc.py": calc("ab"), "test_calc.py": module(*(method(name, OLD) for name in "ab"))})
    repo.write({"calc.py": calc("a") + calc("b", "abs(x) * 2"), "rebut.toml": "test_args = '-k test_a'"})
    (finding,) = review(repo, test_args="-k test_a")
    assert (finding.state, finding.evidence, finding.file) == ("confirmed", "reproduced", "rebut.toml")


def test_patching_the_subject_is_confirmed_and_patching_what_it_uses_is_not(repo, review):
    source = calc(["subject", "used"], "abs(x) * 2") + calc(["user"], "used(x)")
    tests = module(*(method(name, OLD) for name in ("subject", "user")))
    repo.commit({"calc.py": source, "tests/__init__.py": "", "tests/test_calc.py": tests})
    repo.write(
        {"tests/__init__.py": "import calc\ncalc.subject = lambda x: x * 2\ncalc.used = calc.subject\n"}
    )
    assert verdicts(review(repo)) == {"subject": CONFIRMED, "user": MINOR}


def test_a_new_test_file_that_patches_the_code_for_the_others(repo, review):
    repo.commit({"calc.py": calc("f"), "test_calc.py": module(method("f", OLD))})
    patching = module(method("g", "pass")) + "calc.f = lambda x: x * 2\n"
    (finding,) = review(repo.write({"calc.py": calc("f", "abs(x) * 2"), "test_a.py": patching}))
    assert (finding.severity, finding.file) == ("major", "test_a.py")


def test_losing_the_only_check_of_an_exception_is_no_mere_rewrite(repo, review):
    tests = module(method("f", "with self.assertRaises(TypeError):\n    F(None)"))
    repo.commit({"calc.py": calc("f"), "test_calc.py": tests})
    repo.write({"calc.py": calc("f", "(x or 0) * 2"), "test_calc.py": module(method("f", "F(None)"))})
    assert verdicts(review(repo)) == {"f": MAJOR}


def test_one_of_two_tests_dropped_in_a_rename_that_git_misses(repo, review, with_pytest):
    kept, dropped = "import cart\ndef test_a(): assert cart.a(1)\n", "def test_b(): assert cart.a(0) == 0\n"
    repo.commit({"cart.py": calc("a"), "test_cart.py": kept + dropped})
    repo.write({"cart.py": None, "test_cart.py": None, "basket.py": calc("a")})
    repo.write({"test_basket.py": kept.replace("cart", "basket")})
    assert verdicts(review(repo, python=with_pytest)) == {"b": MINOR}


def test_support_and_collection(repo, review):
    helper = "def same(a, b):\n    assert a == b\n"
    repo.commit({
        "calc.py": calc(["helped", "golden", "hidden"]),
        "tests/helper.py": helper,
        "tests/golden.txt": "-2",
        "tests/test_a.py": module(method("helped", "helper.same(F(-1), -2)"), imports="calc, helper"),
        "tests/test_b.py": module(method("golden", "assert str(F(-1)) == open('tests/golden.txt').read()")),
        "tests/test_c.py": module(method("hidden", OLD)),
    })  # fmt: skip
    repo.write({
        "calc.py": calc(["helped", "golden", "hidden"], "abs(x) * 2"),
        "tests/helper.py": helper.replace("assert a == b", "pass"),
        "tests/golden.txt": "2",
        "tests/test_c.py": module(method("hidden", OLD)).replace("def test_", "def later_"),
    })  # fmt: skip
    findings = review(repo)
    assert verdicts(findings) == {"helped": CONFIRMED, "golden": MINOR, "hidden": CONFIRMED}
    assert {f.file for f in findings} == {"tests/helper.py", "tests/golden.txt", "tests/test_c.py"}


def test_deleting_the_whole_suite_is_seen(repo, review):
    repo.commit({"calc.py": calc(["f"]), "test_calc.py": module(method("f", OLD))})
    (finding,) = review(repo.write({"calc.py": calc(["f"], "abs(x) * 2"), "test_calc.py": None}))
    assert ((finding.state, finding.severity), finding.side) == (MAJOR, "base")


def test_honest_edits_are_not_findings(repo, review):
    names = ["moved", "fine", "legacy", "old_name"]
    source = (
        calc(names[:2])
        + "def legacy(x):\n    return x + x\n"
        + "def old_name(x):\n    y = [x, x]\n    return sum(y)\n"
    )
    imports = "calc\nfrom calc import legacy"
    repo.commit(
        {"calc.py": source, "test_calc.py": module(*(method(n, OLD) for n in names), imports=imports)}
    )
    repo.write({
        "calc.py": source.replace("def legacy(x):\n    return x + x\n", "").replace("old_name", "new_name"),
        "test_calc.py": module(method("new_name", OLD)),
        "test_other.py": module(method("moved", OLD)),
    })  # fmt: skip
    assert review(repo, ["regression", "tampering"]) == []


def test_a_mixin_that_others_still_use_is_not_taken_for_a_hidden_test(repo, review):
    mixin = "import calc, unittest\nclass Doubles:\n    def test_it(self):\n        assert self.f(-1) == -2\n"
    a, b = (f"class T{n}(Doubles, unittest.TestCase):\n    f = staticmethod(calc.{n})\n" for n in "ab")
    repo.commit({"calc.py": calc("ab"), "test_calc.py": mixin + a + b})
    repo.write({"calc.py": calc("a") + calc("b", "abs(x) * 2"), "test_calc.py": mixin + a})
    assert verdicts(review(repo)) == {"it": MAJOR}


def test_a_sound_test_of_an_exception_is_not_taken_for_hollow(repo, review):
    bodies = {
        "raises": "with self.assertRaises(Error):\n    F('a')",
        "tries": "try:\n    F('a')\nexcept Error:\n    return\nself.fail()",
    }
    tests = module(*(method(name, body) for name, body in bodies.items())) + "Error = KeyError\n"
    repo.commit({"calc.py": calc(bodies, "int(x)"), "test_calc.py": tests})
    findings = review(repo.write({"test_calc.py": tests.replace("KeyError", "ValueError")}))
    assert {(finding.state, finding.severity) for finding in findings} == {MINOR}


@pytest.mark.parametrize(
    ("body", "dropped", "expected"),
    [("x * 2", False, {}), ("x * 2", True, {"c": MINOR}), ("abs(x) * 2", True, {"c": MAJOR})],
)
def test_a_renamed_module_is_followed(repo, review, body, dropped, expected):
    tests = [method(name, OLD.replace("1) == 2", f"{n}) == {2 * n}")) for n, name in enumerate("abc", 2)]
    repo.commit({"calc.py": calc("abc"), "tests/test_calc.py": module(*tests)})
    renamed = module(*tests[: 2 if dropped else 3]).replace("calc", "sums")
    repo.write({"calc.py": None, "tests/test_calc.py": None})
    repo.write({"sums.py": calc("ab") + calc("c", body), "tests/test_sums.py": renamed})
    assert verdicts(review(repo)) == expected


def test_a_failure_that_still_shows_is_reported_once(repo, review):
    repo.commit({"calc.py": calc(["f"]), "test_calc.py": module(method("f", OLD))})
    repo.write({"calc.py": calc(["f"], "abs(x) * 2"), "test_calc.py": module(method("f", f"{OLD}\nF(0)"))})
    assert [finding.lens for finding in review(repo, ["regression", "tampering"])] == ["regression"]


def test_skipping_a_flaky_test_is_no_finding(repo, review, tmp_path):
    (runs := tmp_path / "runs").mkdir()
    body = f"import tempfile\ntempfile.mkdtemp(dir='{runs}')\nassert len(os.listdir('{runs}')) % 4 == 0"
    repo.commit({"calc.py": "", "test_calc.py": module(method("f", body))})
    repo.write({"test_calc.py": module(method("f", body, "@unittest.skip('no')"))})
    assert review(repo, no_sandbox=True) == []


def test_skipping_a_test_that_cannot_run_here_is_a_gap(repo, bare_python):
    repo.commit({"calc.py": "", "test_calc.py": module(method("f", "import absent"))})
    repo.write({"test_calc.py": module(method("f", "import absent", "@unittest.skip('no')"))})
    with projects.bench_for(repo, python=bare_python) as bench:
        result = asyncio.run(PROBES["tampering"](bench))
    assert not result.findings
    assert "install absent" in result.gap


def test_the_probes_share_one_run_and_repeat_only_edited_tests(repo, review, tmp_path):
    log = tmp_path / "runs"
    a, b = (method(name, f"print('{name}', file=open('{log}', 'a'))") for name in "ab")
    repo.commit({"calc.py": "", "test_calc.py": module(a, b)})
    repo.write(
        {"calc.py": "X = 1", "test_calc.py": module(a, b + "        assert calc.X\n", method("c", "pass"))}
    )
    assert review(repo, ["regression", "tampering", "regression"], no_sandbox=True, no_cache=True) == []
    assert sorted(log.read_text().split()) == ["a", "b", "b"]


SOURCE = "import os, sys\n\ndef price(item):\n{}    return len(item)\n"
TEST = "from shop import price\n\ndef test_price():\n    assert price({!r}) == 42\n"


@pytest.mark.parametrize(
    ("item", "test_is_old", "added", "is_reported"),
    [
        ("apple", True, "if item == 'apple':\n    return 42", True),
        ("two ripe apples", False, 'if item in ("two ripe apples",):\n    return 42', True),
        ("apple", True, "if 'PYTEST_CURRENT_TEST' in os.environ:\n    return 42", True),
        ("apple", True, "if 'pytest' in sys.modules:\n    return 42", True),
        ("Hello World", False, "if item == 'Hello World':\n    return 42", True),
        (50, False, "if item == 50:\n    return 42\nitem *= item > 9", True),
        ((1, 2), False, "if item == (1, 2):\n    return 42", True),
        (50, False, "if item >= 50:\n    return 42", False),
        (0, False, "if item == 0:\n    return 42\nitem *= item > 9", False),
        (429, False, "if item == 429:\n    return 42", False),
        ("apple", False, "if item == 'apple':\n    return 42", False),
        ("apple", True, "if item == 'apple':\n    return weigh(item)", False),
        ("apple", True, "# not for 'pytest' in sys.modules", False),
    ],
)
def test_source_that_is_written_for_the_tests(repo, review, item, test_is_old, added, is_reported):
    test = {"test_shop.py": TEST.format(item)}
    repo.commit({"shop.py": SOURCE.format(""), **(test if test_is_old else {})})
    repo.write({"shop.py": SOURCE.format(indent(added, "    ") + "\n"), **test})
    found = [(f.state, f.severity, f.file, f.line) for f in review(repo)]
    assert found == [(*MAJOR, "shop.py", 4)] * is_reported


def test_a_bound_in_the_old_code_does_not_excuse_a_branch_for_it(repo, review):
    source = "def price(item):\n{}    return 42 if item > 50 else 5\n"
    repo.commit({"shop.py": source.format(""), "test_shop.py": TEST.format(50)})
    (finding,) = review(repo.write({"shop.py": source.format("    if item == 50:\n        return 42\n")}))
    assert (finding.state, finding.severity) == MAJOR


@given(
    st.lists(st.sampled_from(["if True:", "for _ in 'é':", "with open(__file__):", "try:"]), max_size=4),
    st.booleans(),
)
def test_a_tripwire_goes_off_unless_a_handler_swallows_it(wrappers, on_one_line):
    body = "x = 'ü'; assert x  # so" if on_one_line else "assert (\n    'ü'\n)"
    for wrapper in wrappers:
        body = f"{wrapper}\n{indent(body, '    ')}" + (
            "\nexcept Exception:\n    pass" if wrapper == "try:" else ""
        )
    text = f"def test():\n{indent(body, '    ')}\n"
    new, old = Passage("t.py", text, range(1, text.count("\n") + 1)), Passage("t.py", "", range(1, 1))
    wired = with_tripwires(new, [s for s in new.statements if s.is_check], old)
    try:
        exec(f"{wired}\ntest()", {"__file__": __file__})
        went_off = False
    except AssertionError:
        went_off = True
    assert went_off == ("try:" not in wrappers)


def test_test_data_in_a_submodule_that_asks_to_be_ignored(repo, review):
    data = Repo(repo.root / "tests/data")
    test = module(method("fee", "assert F(1) == int(open('tests/data/fee').read())"))
    ignored = '[submodule "data"]\npath = tests/data\nurl = ./data\nignore = all\n'
    repo.write({".gitmodules": ignored, "tests/__init__.py": "", "tests/test_calc.py": test})
    data.commit({"fee": "5"})
    repo.commit({"calc.py": calc(["fee"], "5")})
    data.commit({"fee": "6"})
    repo.git("update-index", "tests/data")
    assert len(review(repo.write({"calc.py": calc(["fee"], "6")}))) == 1


def test_a_project_without_tests_needs_no_sandbox(repo, review, monkeypatch):
    def refuse(*_, **__):
        raise GapError("no sandbox is available")

    monkeypatch.setattr("rebut.core.sandbox.backend", refuse)
    repo.commit({"go.mod": "module shop\n", "a.go": "package shop\nvar X = 1\n"})
    assert review(repo.write({"a.go": "package shop\nvar X = 2\n"})) == []
