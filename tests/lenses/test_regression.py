"""The probe's judgement, mostly through unittest, which starts fastest."""

import sys
from functools import partial

import pytest

from rebut.core.snapshot import Target
from rebut.lenses.probes.confirming import EXTRA_SECONDS
from support import projects
from support.projects import one_repeat  # noqa: F401

CART = "LIMIT = 10\n\ndef total(prices):\n    prices = list(prices)\n    return sum(prices)\n"
WRONG = CART.replace("sum(prices)", "sum(prices) + 1")
SUMS = "self.assertEqual(cart.total([1, 2]), 3)"


def suite(imports="cart", **bodies):
    methods = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import os, time, unittest, {imports}\nclass T(unittest.TestCase):\n{methods}"


@pytest.fixture
def probe(repo, bare_python):
    repo.commit({"cart.py": CART, "tests/test_cart.py": suite(sums=SUMS)})
    return partial(projects.probe, repo, python=bare_python)


@pytest.fixture
def all_repeats(monkeypatch):
    monkeypatch.setattr("rebut.lenses.probes.confirming.EXTRA_SECONDS", EXTRA_SECONDS)


def place(result):
    assert not result.gap
    (finding,) = result.findings
    return finding.file, finding.line


def test_failures_through_one_line_are_one_reproduced_finding(repo, probe, all_repeats, bare_python):
    repo.commit({"tests/test_cart.py": suite(a=SUMS, b=SUMS, old="self.fail()")})
    repo.write({"cart.py": WRONG.replace("list(", "tuple(") + "# end\n"})
    (finding,) = probe().findings
    assert (finding.state, finding.evidence, finding.severity) == ("confirmed", "reproduced", "major")
    assert finding.line <= 5 <= finding.end_line
    assert "with 1 more" in finding.title
    assert "4 != 3" in finding.output
    replay = partial(projects.shell, repo, finding.reproduction.command, python=bare_python)
    assert replay().status == 1
    assert replay(files={"cart.py": CART}).status == 0


def test_a_harmless_change_is_clean_and_then_cached(repo, probe, tmp_path):
    log = tmp_path / "runs"
    repo.commit({"tests/test_cart.py": suite(counts=f"print(cart.total([]), file=open('{log}', 'a'))")})
    repo.write({"cart.py": CART + "# remark\n"})
    result = probe(no_sandbox=True)
    assert (result.findings, result.gap, result.skipped) == ([], "", False)
    assert probe(no_sandbox=True) == result
    assert log.read_text() == "0\n"
    probe(no_sandbox=True, no_cache=True)
    assert log.read_text() == "0\n0\n"


def test_a_constant_is_blamed_before_harmless_lines_that_ran(repo, probe):
    repo.commit({"tests/test_cart.py": suite(limit="self.assertLess(cart.total([9]), cart.LIMIT)")})
    repo.write({"cart.py": CART.replace("10", "5").replace("list(", "tuple(")})
    assert place(probe()) == ("cart.py", 1)


def test_a_deletion_is_quoted_from_the_base(repo, probe):
    repo.commit({"cart.py": CART.replace("list(prices)", "prices[:2]")})
    repo.commit({"tests/test_cart.py": suite(two="self.assertEqual(cart.total([1, 2, 4]), 3)")})
    repo.write({"cart.py": CART.replace("    prices = list(prices)\n", "")})
    (finding,) = probe().findings
    assert (finding.side, finding.quote) == ("base", "    prices = prices[:2]")


def test_a_data_file_is_blamed(repo, probe):
    repo.commit({"rate.txt": "1", "tests/test_rate.py": suite(rate="assert open('rate.txt').read() == '1'")})
    repo.write({"rate.txt": "2", "cart.py": CART + "X = 1\n"})
    assert place(probe()) == ("rate.txt", 1)


def test_a_head_that_does_not_import_is_one_finding(repo, probe):
    repo.commit({"tests/test_more.py": suite(sums=SUMS)}).write({"cart.py": CART + "def (\n"})
    assert place(probe()) == ("cart.py", 6)


@pytest.mark.parametrize(
    ("fault", "verb"), [("__import__('os')._exit(0)", "crashes"), ("while 1: pass", "hangs")]
)
def test_a_test_that_never_returns(repo, probe, fault, verb):
    repo.write({"cart.py": CART.replace("prices = list(prices)", fault)})
    result = probe(test_seconds=2)
    assert place(result) == ("cart.py", 4)
    assert verb in result.findings[0].title


def test_a_new_failing_test_and_a_new_failing_subtest(repo, probe):
    loop = "for n in {}:\n            with self.subTest(n=n): self.assertEqual(cart.total([n]), 1)"
    repo.commit({"tests/test_cart.py": suite(each=loop.format([1, 2]))})
    repo.write({"tests/test_cart.py": suite(each=loop.format([1, 2, 3]), new="self.fail()")})
    titles = sorted(finding.title for finding in probe().findings)
    assert titles == [
        "New test tests/test_cart.py::T::test_new fails",
        "tests/test_cart.py::T::test_each fails",
    ]


def test_an_old_failure_that_moved_is_no_finding(repo, probe):
    repo.commit({"tests/test_old.py": suite("json", old="self.fail('known')")})
    repo.write({"tests/test_old.py": None, "tests/test_new.py": suite("json", renamed="self.fail('known')")})
    result = probe()
    assert (result.findings, result.gap) == ([], "")
    assert "1 failed before the change too" in result.note


def test_a_flaky_test_is_no_finding(repo, probe, all_repeats, tmp_path):
    count = f"open('{tmp_path}/count', 'a+')"
    repo.commit({"tests/test_luck.py": suite(luck=f"f = {count}; f.write('x'); assert f.tell() % 2 == 0")})
    repo.write({"cart.py": CART + "X = 1\n"})
    result = probe(no_sandbox=True)
    assert (result.findings, result.gap) == ([], "")
    assert "1 flaky" in result.note


def test_a_failure_in_suite_order_is_real(repo, probe, all_repeats):
    repo.commit({"tests/test_cart.py": suite(a=SUMS, b="pass", c="self.assertEqual(cart.LIMIT, 10)")})
    repo.write({"cart.py": CART.replace("prices = list(prices)", "globals()['LIMIT'] = 0")})
    result = probe()
    assert place(result) == ("cart.py", 4)
    assert "test_a" in result.findings[0].reproduction.command
    assert "test_b" not in result.findings[0].reproduction.command


@pytest.mark.parametrize(
    ("files", "gap"),
    [
        ({"tests/test_cart.py": suite("cart, absent", sums=SUMS)}, "install absent"),
        (
            {"tests/test_cart.py": suite(sums="raise ConnectionRefusedError(111, 'Connection refused')")},
            "grant",
        ),
        ({"tests/test_cart.py": suite(sums="self.skipTest('no database')")}, "no database"),
        ({"tests/test_cart.py": "from cart import total\ndef test_it(): pass\n"}, "install pytest"),
        ({"tests/test_other.py": suite("absent", it="pass")}, ""),
    ],
)
def test_tests_that_cannot_run_are_a_gap_only_when_related(repo, probe, files, gap):
    repo.commit({"tests/test_fine.py": suite("json", fine="pass"), **files})
    repo.write({"cart.py": CART.replace("list(", "tuple(")})
    result = probe()
    assert not result.findings
    assert gap in result.gap if gap else not result.gap


def test_a_declared_dependency_that_is_not_installed_is_a_gap(repo, probe):
    repo.write({"cart.py": f"import absent\n{CART}", "requirements.txt": "absent\n"})
    result = probe()
    assert not result.findings
    assert "install absent" in result.gap


def test_related_tests_go_first_and_the_rest_is_named(repo, probe):
    repo.commit({"tests/test_a_slow.py": suite("json", slow="time.sleep(60)")})
    repo.write({"cart.py": CART.replace("list(", "tuple(")})
    result = probe(test_seconds=2)
    assert (result.findings, result.gap) == ([], "")
    assert "ran 1 of 2" in result.note
    assert "left out for lack of time: tests in tests/test_a_slow.py" in result.note


def test_only_failures_through_the_named_paths_count(repo, probe):
    repo.write({"cart.py": WRONG, "other.py": "X = 1\n"})
    result = probe(Target(paths=["other.py"]))
    assert not result.findings
    assert "1 failing outside the paths" in result.note


def test_what_the_probe_does_not_apply_to(repo, probe):
    assert probe().skipped
    repo.write({"README.md": "words"})
    assert probe().note == "only documentation changed"
    repo.commit({"tests/test_cart.py": None}).write({"cart.py": WRONG})
    result = probe()
    assert (result.skipped, result.note) == (True, "the project has no tests that rebut can run")


def test_a_granted_value_in_the_name_of_a_test_is_masked(repo, probe, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "sesame")
    repo.commit({"tests/test_cart.py": suite(sums=SUMS, sesame="self.fail()")}).write(
        {"cart.py": CART + "\n"}
    )
    assert "T::test_$SHOP_KEY" in probe(grants={"env": ["SHOP_KEY"]}).note


def test_code_without_a_runner_is_never_clean(repo, probe):
    repo.write({"app.js": "1"})
    result = probe()
    assert result.skipped
    assert "no test runner for app.js" in result.note
    repo.commit({"app.test.js": "1"}).write({"app.js": "2"})
    assert "no runner for the tests of app.js" in probe().gap


def test_pytest_with_awkward_options_and_shifting_ids(repo):
    tests = (
        "import pytest, cart\n@pytest.mark.parametrize('p', {})\ndef test_a(p): assert cart.total(p) < 9\n"
    )
    options = (
        "[pytest]\naddopts = -x -n 2 -W error -p no:hypothesispytest -p no:langsmith_plugin -p no:anyio\n"
    )
    repo.commit({"cart.py": CART, "pytest.ini": options, "test_a.py": tests.format([[20], [1]])})
    repo.commit({"tests.py": suite(sums=SUMS)})
    repo.write({"cart.py": WRONG, "test_a.py": tests.format([[2], [20], [1]])})
    result = projects.probe(repo)
    assert place(result) == ("cart.py", 5)
    assert result.findings[0].title == "tests.py::T::test_sums fails"
    assert "ran 4 of 4 tests with pytest; 1 failed before" in result.note


def test_django(repo):
    manage = """
        import os, django.core.management
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        django.core.management.execute_from_command_line()
    """
    config = "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
    models = "from django.db import models\nclass Item(models.Model):\n    price = models.IntegerField(default=1)\n"
    tests = """
        from django.test import TestCase
        from .models import Item
        class Items(TestCase):
            def test_price(self):
                self.assertEqual(Item.objects.create().price, 1)
    """
    files = {"manage.py": manage, "settings.py": config, "shop/models.py": models, "shop/tests.py": tests}
    repo.commit({f"site/{name}": text for name, text in (files | {"shop/__init__.py": ""}).items()})
    repo.write({"site/shop/models.py": models.replace("=1", "=2")})
    result = projects.probe(repo, python=sys.executable)
    assert place(result) == ("site/shop/models.py", 3)
    command = "cd ./site && python manage.py test shop.tests.Items.test_price"
    assert result.findings[0].reproduction.command == command
