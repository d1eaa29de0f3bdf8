"""The probe's judgement, mostly through unittest, which starts fastest."""

import ast
import asyncio
import shutil
from functools import partial
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rebut.lenses.probes import PROBES
from rebut.lenses.probes.mutation.mutants import changed_mutants
from rebut.lenses.probes.mutation.switches import with_switches
from support import projects
from support.sources import Switch, mutants_of

FEE = "def fee(total):\n    return 5\n"
FREE = "def fee(total):\n    if total >= 100:\n        return 0\n    return 5\n"
WEAK = "assert (shop.fee(500), shop.fee(1)) == (0, 5)"
EXACT = "assert (shop.fee(100), shop.fee(99)) == (0, 5)"


def suite(**bodies):
    methods = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import os, subprocess, sys, time, unittest, shop\nclass T(unittest.TestCase):\n{methods}"


def run(repo, **settings):
    with projects.bench_for(repo, **settings) as bench:
        return asyncio.run(PROBES["mutation"](bench))


@pytest.fixture
def probe(repo, bare_python):
    repo.commit({"shop.py": FEE, "tests/test_shop.py": suite(small="assert shop.fee(1) == 5")})

    def after(source, settings=None, **tests):
        repo.write({"shop.py": source} | ({"tests/test_shop.py": suite(**tests)} if tests else {}))
        return run(repo, python=bare_python, **settings or {})

    return after


def replay(repo, finding, python):
    files = {file.path: file.content for file in finding.reproduction.files}
    return projects.shell(repo, finding.reproduction.command, files=files, python=python).status


def test_an_unpinned_boundary_is_one_finding_that_replays_until_a_test_pins_it(repo, probe, bare_python):
    repo.commit({"tests/test_old.py": suite(old="self.fail()")})
    result = probe(FREE, weak=WEAK)
    (finding,) = result.findings
    assert (finding.line, finding.severity, finding.state) == (2, "minor", "confirmed")
    assert "`total >= 100` can become `total > 100`" in finding.scenario
    assert "of 3 mutants, 1 killed, 2 survived" in result.note
    repo.write({"shop.py": f"def other(total):\n    if total >= 100:\n        return 0\n\n{FREE}"})
    assert replay(repo, finding, bare_python) == 1
    repo.write({"tests/test_edge.py": suite(edge=EXACT)})
    assert replay(repo, finding, bare_python) == 0
    repo.write({"shop.py": FEE})
    assert replay(repo, finding, bare_python) == 2


def test_when_the_new_tests_kill_all_no_other_test_runs_and_the_result_is_cached(repo, probe, tmp_path):
    log, mark = tmp_path / "log", "print('{}', file=open('%s', 'a'))" % (tmp_path / "log")
    repo.commit({"tests/test_far.py": suite(far=mark.format("far"))})
    ask = partial(probe, FREE, {"no_sandbox": True}, exact=f"{mark.format('near')}; {EXACT}")
    result = ask()
    assert (result.findings, result.gap, result.skipped) == ([], "", False)
    assert set((ran := log.read_text()).split()) == {"near"}
    assert (ask(), log.read_text()) == (result, ran)


def test_lines_that_no_test_runs_are_one_finding_for_each_function(probe):
    result = probe(
        f"{FEE}def a(x):\n    x += 1\n    return x * 2\nclass B:\n    def b(self):\n        return 1\n"
    )
    assert [f.title for f in result.findings] == [
        f"No test runs this change to {name}" for name in ("a", "B.b")
    ]


def test_an_endless_loop_and_a_crash_are_kills(probe):
    source = "import os\ndef drain(left):\n    while left:\n        left.pop()\n    if left:\n        os._exit(0)\n"
    result = probe(FEE + source, drain="left = [1]; shop.drain(left); assert not left")
    assert "of 5 mutants, 3 killed, 0 survived, 2 run by no test" in result.note


def test_lines_that_run_at_import_and_span_lines(repo, probe):
    repo.commit({"shop.py": f"RATES = [\n    1,\n]\n{FEE}"})
    result = probe(f"RATES = [\n    1,\n    2,\n    3,\n]\n{FEE}", rate="assert shop.RATES[1] == 2")
    assert [finding.line for finding in result.findings] == [4]
    assert "of 2 mutants, 1 killed" in result.note


def test_a_cached_result_and_a_child_process_reach_their_tests(probe):
    source = f"import functools\n@functools.cache\ndef rate():\n    return 7\ndef far():\n    return 8\n{FEE}"
    child = "subprocess.run([sys.executable, '-c', 'import shop; assert shop.far() == 8'], check=True)"
    result = probe(source, a="shop.rate()", b="assert shop.rate() == 7", c=child)
    assert "of 2 mutants, 2 killed" in result.note


@pytest.mark.parametrize(
    "body",
    [
        f"{EXACT}; self.fail()",
        "self.skipTest('no database')",
        "shop.fee(500); first = not os.path.exists('once'); open('once', 'w'); assert first",
    ],
    ids=["failing", "skipped", "flaky"],
)
def test_a_test_that_does_not_pass_neither_kills_nor_makes_survivors(probe, body):
    result = probe(FREE, unsound=body, idle="shop.fee(500)")
    assert (result.findings, result.gap, result.skipped) == ([], "", True)
    assert "0 killed" in result.note
    assert "3 undecided" in result.note


def test_tests_that_cannot_load_are_a_gap_with_its_cure(repo, probe):
    repo.write({"tests/test_shop.py": "import absent_package\n" + suite(exact=EXACT)})
    result = probe(FREE)
    assert not result.findings
    assert "install absent_package" in result.gap


def test_a_suite_in_which_nothing_passes_is_a_gap(probe):
    assert "every test was skipped" in probe(FREE, only="self.skipTest('no database')").gap


def test_lack_of_time_is_told_and_is_no_gap(probe):
    result = probe(FREE, {"mutation_seconds": 1}, slow="time.sleep(600)")
    assert (result.findings, result.gap, result.skipped) == ([], "", True)
    assert "3 left untried" in result.note


@pytest.mark.parametrize(
    "files",
    [
        {"shop.py": None, "store.py": FREE, "tests/test_shop.py": suite(a="assert 1 + 1")},
        {
            "shop.py": FREE.replace("total >= 100:", "(\n        total>=100\n    ):  # why").replace(
                "l):", "l: int):"
            )
        },
        {
            "shop.py": "from fees import fee\n",
            "fees.py": f"import os\n\n\n'''Fees.'''\n# {'.' * 200}\n{FREE}",
        },
        {"shop.js": "export const fee = 1 + 2\n"},
    ],
    ids=["moved file", "layout and types", "moved function", "other language"],
)
def test_code_that_is_not_new_has_no_mutants(repo, files):
    result = run(repo.commit({"shop.py": FREE, "tests/test_shop.py": suite(weak=WEAK)}).write(files))
    assert result.skipped
    assert "mutants," not in result.note


def test_only_a_pragma_that_the_base_had_exempts_code(repo):
    marked = FEE.replace(":", ":  # pragma: no mutate")
    repo.commit({"old.py": marked, "new.py": FEE}).write(
        dict.fromkeys(["old.py", "new.py"], marked.replace("5", "6"))
    )
    with projects.bench_for(repo) as bench:
        assert [mutant.path for mutant in changed_mutants(bench.snapshot)] == ["new.py"]


def test_past_the_most_mutants_functions_take_turns_and_the_note_says_so(probe, monkeypatch):
    monkeypatch.setattr("rebut.lenses.probes.mutation.probe.MOST_MUTANTS", 3)
    monkeypatch.setattr("rebut.lenses.probes.mutation.fates._MOST_FINDINGS", 2)
    result = probe(FEE + "".join(f"def {name}(x):\n    return x + 1 + 2\n" for name in "abcd"))
    assert [finding.title[-1] for finding in result.findings] == ["a", "b"]
    assert "3 functions have such mutants, and the first 2 are reported" in result.note
    assert result.note.endswith("the change has more mutants than the 3 that rebut makes")


def test_noise_and_plain_equivalents_have_no_mutants():
    source = dedent("""
        __version__ = "1.2"
        if TYPE_CHECKING:
            N = 1
        def f(a: Literal[1], b):
            "Doc."
            logger.info("x", a + 1)
            if b > 3:
                warnings.warn("old", stacklevel=2)
            msg = "bad"
            return None
        if __name__ == "__main__":
            f(1, 2)
    """)
    assert mutants_of(source) == []
    clamp = "def f(a, top):\n    if a > top:\n        a = top\n"
    assert [mutant.replacement for mutant in mutants_of(clamp)] == ["None"]


@pytest.mark.parametrize("install", ["editable", "wheel"])
def test_with_pytest_in_a_monorepo_the_copy_is_what_runs(repo, tmp_path, install):
    site = projects.make_venv(
        tmp_path / "env",
        borrow=["*pytest", "pytest-*", "py.py", "pluggy*", "iniconfig", "packaging", "pygments"],
    )
    source, test = "packages/billing/src/billing/__init__.py", "packages/billing/tests/test_fee.py"
    tests = "import pytest, billing\n@pytest.mark.parametrize('total, fee', {})\n"
    tests += "def test_fee(total, fee, tmp_path):\n    assert billing.fee(total) == fee\n"
    repo.commit({"packages/billing/pyproject.toml": "", source: FEE, test: tests.format([(1, 5)])})
    if install == "editable":
        (site / "billing.pth").write_text(str(repo.root / "packages/billing/src"))
    else:
        shutil.copytree((repo.root / source).parent, site / "billing")
    repo.write({source: FREE + "def tax():\n    return 2\n", test: tests.format([(100, 0), (99, 5)])})
    result = run(repo, python=(python := str(tmp_path / "env/bin/python")))
    assert "of 4 mutants, 3 killed, 0 survived, 1 run by no test" in result.note
    if install == "editable":
        repo.write(
            {test.replace("fee", "tax"): "import billing\ndef test_tax():\n    assert billing.tax() == 2\n"}
        )
        assert replay(repo, result.findings[0], python) == 0


def test_a_file_in_another_encoding_with_windows_line_ends(probe):
    source = "# coding: latin-1\ndef fee(total):\n    return len('é') + 4\n".replace("\n", "\r\n")
    assert "of 4 mutants, 4 killed" in probe(source.encode("latin-1")).note


@settings(max_examples=12)
@given(st.sampled_from(["netrc", "fnmatch", "graphlib", "colorsys", "sched"]), st.data())
def test_a_switch_gives_the_same_program_as_the_edit(name, data):
    source = Path(ast.__file__).with_name(f"{name}.py").read_text()
    mutants = list(enumerate(mutants_of(source), 1))
    switched = with_switches(source, mutants)
    number, mutant = data.draw(st.sampled_from(mutants))
    raw = source.encode()
    edited = raw[: mutant.start] + mutant.replacement.encode() + raw[mutant.end :]
    assert ast.dump(ast.parse(edited)) != ast.dump(ast.parse(source))
    for active, expected in ((0, source), (number, edited)):
        one, other = (ast.dump(Switch(active).visit(ast.parse(text))) for text in (switched, expected))
        assert one.split() == other.split()


def test_a_runner_that_dies_midway_is_a_gap_although_some_mutants_were_killed(probe):
    dies = "shop.fee(500) in (0, 5) or os.kill(os.getppid(), 9)"
    result = probe(FREE, exact=f"{dies}; {EXACT}")
    assert ("0 killed" in result.note, "ended with status" in result.gap) == (False, True), result
