import asyncio
import sys
from textwrap import dedent, indent

import pytest

from rebut.core.snapshot import Target
from rebut.lenses.probes import PROBES
from support import projects

SHOP = "def fee(total):\n    return 0 if total > 100 else 5\ndef first(items):\n    return items[0]\n"
FIXED = SHOP.replace(">", ">=")
PREAMBLE = """
    import contextlib, sys, unittest, pytest, shop
    from unittest.mock import Mock, patch
    def is_free(total):
        assert shop.fee(total) == 0
    @pytest.fixture
    def audited():
        yield
        assert shop.fee(1) == 5
"""
HOLLOW = {
    "shop.fee(1)": "checks nothing",
    "shop.fee(1) == 5": "checks nothing",
    "shop.tax()": "checks nothing",
    "shop.fee(1)\nassert True": "always true",
    "got = shop.fee(1)\nwanted = got\nassert got == wanted": "always true",
    "assert shop.fee(1) == shop.fee(1)": "always true",
    "assert shop.fee(1) == 7 or True": "always true",
    "assert (shop.fee(1) == 7, 'why')": "always true",
    "two = 2\nassert two + 2 == 4": "always true",
    "fee = Mock(return_value=5)\nassert fee(1) == 5\nfee.assert_called_once_with(1)": "own mock",
    "with patch('shop.fee', return_value=7):\n    assert shop.fee(1) == 7": "own mock",
    "for total in []:\n    assert shop.fee(total) == 7": "never reaches",
    "return\nassert shop.fee(1) == 7": "never reaches",
    "with pytest.raises(TypeError):\n    shop.fee(None)\n    assert shop.fee(1) == 7": "",
    "try:\n    shop.fee(1)\nexcept ValueError as error:\n    assert 'bad' in str(error)": "never reaches",
    "try:\n    assert shop.fee(1) == 7\nexcept Exception:\n    pass": "swallows",
    "with contextlib.suppress(AssertionError):\n    assert shop.fee(1) == 7": "swallows",
    "shop.first([])": "",
    "is_free(500)": "",
    "for total in [1]:\n    assert shop.fee(total) == 5": "",
    "if shop.fee(1) != 5:\n    pytest.fail('wrong')": "",
    "if sys.platform == 'win32':\n    assert shop.fee(1) == 5": "",
    "items = Mock(__getitem__=Mock())\nshop.first(items)\nitems.__getitem__.assert_called()": "",
    "seen = [1]\nshop.first(seen)\nassert seen == [1]": "",
    "pytest.skip('not here')": "",
}


def suite(**bodies):
    methods = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import unittest, shop\nclass T(unittest.TestCase):\n{methods}"


def run(repo, target=None, **settings):
    with projects.bench_for(repo, target, **settings) as bench:
        return asyncio.run(PROBES["vacuity"](bench))


OLD = {"small": "self.assertEqual(shop.fee(1), 5)", "smoke": "shop.first([1])"}
WEAK, EXACT = "self.assertEqual(shop.fee(500), 0)", "self.assertEqual(shop.fee(100), 0)"


@pytest.fixture
def probe(repo, bare_python):
    repo.commit({"shop.py": SHOP, "tests/test_shop.py": suite(**OLD)})

    def after(source, target=None, **tests):
        repo.write({"shop.py": source} | ({"tests/test_shop.py": suite(**OLD | tests)} if tests else {}))
        return run(repo, target, python=bare_python)

    return after


def replay(repo, finding, python):
    files = {file.path: file.content for file in finding.reproduction.files}
    return projects.shell(repo, finding.reproduction.command, files=files, python=python).status


def test_exactly_the_tests_that_cannot_fail_are_found(repo):
    tests = [f"def test_{n}():\n{indent(body, '    ')}\n" for n, body in enumerate(HOLLOW)]
    tests.append("def test_by_fixture(audited):\n    shop.fee(1)\n")
    source = SHOP.replace("items[0]", "items[0] if items else None") + "def tax():\n    return 2\n"
    repo.commit({"shop.py": SHOP}).write(
        {"shop.py": source, "test_shop.py": dedent(PREAMBLE) + "".join(tests)}
    )
    result = run(repo, python=sys.executable)
    titles = {finding.title.split()[2]: finding.title for finding in result.findings}
    for number, (body, words) in enumerate(HOLLOW.items()):
        title = titles.pop(f"test_{number}", "")
        assert words in title and bool(words) == bool(title), body
    assert (titles, result.gap) == ({}, "")
    assert {(finding.state, finding.severity) for finding in result.findings} == {("confirmed", "minor")}


def test_an_unreached_check_replays_until_it_is_reached(repo, probe, bare_python):
    loop = "for total in {}:\n            self.assertEqual(shop.fee(total), 5)"
    (finding,) = probe(SHOP, loop=loop.format([])).findings
    assert finding.evidence == "reproduced"
    assert replay(repo, finding, bare_python) == 1
    repo.write({"tests/test_shop.py": suite(**OLD, loop=loop.format([1]))})
    assert replay(repo, finding, bare_python) == 0


def test_a_fix_whose_new_test_passes_on_the_base_replays_until_it_is_pinned(repo, probe, bare_python):
    (finding,) = probe(FIXED, large=WEAK).findings
    assert (finding.title, finding.evidence) == (
        "No new test fails without the change to shop.py",
        "reproduced",
    )
    assert replay(repo, finding, bare_python) == 1
    assert not probe(FIXED, large=WEAK, edge=EXACT).findings
    assert replay(repo, finding, bare_python) == 0


@pytest.mark.parametrize(("added", "count"), [(WEAK, 1), (EXACT, 0)])
def test_a_new_assertion_counts_as_a_new_test(probe, added, count):
    assert len(probe(FIXED, small=f"{OLD['small']}; {added}").findings) == count


def test_a_new_row_in_a_table_counts_as_a_new_test(repo, probe):
    tests = "ROWS = {}\n" + suite(rows="for total in ROWS: self.assertEqual(shop.fee(total), 0)")
    repo.commit({"tests/test_shop.py": tests.format([500])}).write(
        {"tests/test_shop.py": tests.format([500, 600])}
    )
    assert len(probe(FIXED).findings) == 1


def test_a_rewritten_expectation_pins_the_change(repo, probe):
    repo.commit({"tests/test_shop.py": suite(**OLD, edge="self.assertEqual(shop.fee(100), 5)")})
    assert not probe(FIXED, edge=EXACT, large=WEAK).findings


@pytest.mark.parametrize(
    "source",
    [
        SHOP,
        SHOP.replace("total):", "total: int) -> int:\n    'The fee.'  # Or none."),
        SHOP.replace("0 if total > 100", "0 if _free(total)")
        + "LIMIT = 100\ndef _free(x):\n    return x > LIMIT\n",
        SHOP.replace("return 0 if total > 100 else 5", "if total <= 100:\n        return 5\n    return 0"),
        SHOP.replace("items[0]", "next(iter(items))"),
    ],
    ids=["tests only", "types and words", "extracted", "turned round", "rewritten"],
)
def test_new_tests_may_pass_on_the_base_where_behaviour_stays(probe, source):
    result = probe(source, large=WEAK)
    assert (result.findings, result.gap, result.skipped) == ([], "", False)


@pytest.mark.parametrize(("limit", "count"), [(1, 0), (2, 1)])
def test_an_edited_line_with_a_pragma_is_read_alike_on_both_sides(repo, probe, limit, count):
    source = SHOP + "def debug({}):  # pragma: no cover\n    if x > {}:\n        return 2\n"
    repo.commit({"shop.py": source.format("x", 1)})
    assert len(probe(source.format("x: int", limit), large=WEAK).findings) == count


def test_the_stated_intent_tells_a_rewrite_from_a_fix(probe):
    source = SHOP.replace("items[0]", "next(iter(items))")
    assert probe(source, Target(brief="Fix the crash on sets"), large=WEAK).findings


@pytest.mark.parametrize(("body", "count"), [("max(a, b)", 1), ("min(a, a)", 1), ("smaller(a, b)", 0)])
def test_one_name_for_another_changes_behaviour_unless_it_may_be_a_rename(repo, probe, body, count):
    source = SHOP + "def pick(a, b):\n    return {}\nsmaller = min\n"
    repo.commit({"shop.py": source.format("min(a, b)")})
    assert len(probe(source.format(body), same="self.assertEqual(shop.pick(1, 1), 1)").findings) == count


def test_moved_and_renamed_tests_are_not_new(repo, probe):
    moved = suite(**OLD).replace("shop", "store").replace("smoke", "runs")
    repo.write({"tests/test_shop.py": None, "tests/test_store.py": moved, "store.py": FIXED})
    assert probe(None).skipped


def test_new_tests_that_cannot_run_are_a_gap_with_its_cure(probe):
    result = probe(FIXED, large=f"import absent_package; {WEAK}")
    assert not result.findings
    assert "install absent_package" in result.gap
