"""What a test run writes is untrusted. The seeds in runs/ are what the real tools wrote, in runs that failed."""

import asyncio
import json
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.bench import Run
from rebut.core.bench.packages import ROOT
from rebut.core.errors import GapError
from rebut.core.runners import Request, Results, Suite
from rebut.core.runners.go import GoTest
from rebut.core.runners.javascript import ScriptTest
from rebut.core.runners.junit import JUnit
from rebut.core.runners.npm_scripts import Step, steps
from rebut.core.runners.python import Pytest
from rebut.core.runners.rust import CargoTest
from rebut.lenses.probes.mutation.trial import Trial, read_trial
from support.languages import GO_MOD, crate
from support.projects import bench_for
from support.repos import Repo
from support.sources import mangled

SEEDS = {path.stem: path.read_text() for path in Path(__file__).with_name("runs").iterdir()}
TOOLS = ["pytest", "node", "vitest", "jest", "go", "cargo"]
REPORT = """<testsuites><testsuite><testcase classname="a.B" name="c[1]"/>
<testcase name="d"><failure message="no">at 1</failure></testcase>
<testcase name="e"><skipped message="later"/></testcase></testsuite></testsuites>"""
ODD = [
    "",
    "\0",
    "\ud800",
    "::",
    "/",
    "../..",
    "a.py",
    -1,
    10**400,
    float("inf"),
    float("nan"),
    None,
    True,
    [],
    {},
]
VALUES = st.recursive(st.sampled_from(ODD) | st.text(max_size=4), st.lists, max_leaves=3)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    files = {"go.mod": GO_MOD, "Cargo.toml": crate("shop"), "package.json": "{}", "report.xml": ""}
    files |= dict.fromkeys(["src/lib.rs", "src/inner.rs", "tests/it.rs"], "#[test] fn a() {}")
    files |= dict.fromkeys(["a.test.js", "a.test.ts"], "it('a', () => {});")
    files["a_test.go"] = "package shop\nfunc TestTotal(t *testing.T) {}\n"
    with bench_for(Repo(tmp_path_factory.mktemp("runs")).commit(files)) as bench:
        yield bench


def read(bench, runner, run, report=b""):
    """What the runner makes of `run`. Whatever it is, it can be stored, explained and run again."""

    async def shell(command, **_):
        assert "\0" not in command
        written.append(command)
        return run

    written, root = [], bench.snapshot.root
    workspace = SimpleNamespace(tree=bench.snapshot.head, path=root, shell=shell, clean=str.__str__)
    workspace.read = lambda path, most: (report if path == "report.xml" else (root / path).read_bytes())[
        :most
    ]
    if isinstance(runner, JUnit):  # The report is there once the command has run.
        stamp = SimpleNamespace(relative_to=lambda _: "report.xml", lstat=(root / "report.xml").lstat)
        workspace.path = SimpleNamespace(glob=lambda _: [stamp] if written else [])
    results = asyncio.run(runner.run(workspace, Request(), 60))
    assert Results.model_validate_json(results.model_dump_json()).cases == results.cases
    for case in (case for case in results.cases if case.bad):
        Suite(bench, runner, "").cure(case)
        assert "\0" not in runner.command([case.function] if case.id else [], case, results.options, 10)
    return results.cases


def runner_of(bench, tool):
    if tool in ("go", "cargo"):
        return (GoTest if tool == "go" else CargoTest)(bench, ROOT, ())
    if tool == "pytest":
        return Pytest(bench, ROOT, ["test_a.py"], [])
    return ScriptTest(bench, ROOT, (), Step(tool), frozenset([ROOT]), True, SimpleNamespace(links={}))


def notes_in(text):
    notes = []
    for line in text.split("\n"):
        with suppress(ValueError):
            notes.append(json.loads(line))
    return [note for note in notes if isinstance(note, dict)]


def run_of(tool, text, status=1, stopped=None):
    return Run(status, text if tool == "cargo" else "", stopped, 1, {}, notes_in(text))


@st.composite
def forged(draw, tool):
    """A real run, in which some fields have other values and some notes are out of place."""
    if tool == "cargo":
        return draw(mangled(SEEDS[tool]))
    notes = notes_in(SEEDS[tool])
    for _ in range(draw(st.integers(1, 4))):
        holder = note = draw(st.sampled_from(notes))
        key = draw(st.sampled_from(list(note)))
        while isinstance(holder[key], list | dict) and holder[key] and draw(st.booleans()):
            holder = holder[key]
            key = draw(st.sampled_from(range(len(holder)) if isinstance(holder, list) else list(holder)))
        holder[key] = draw(VALUES)
        if draw(st.booleans()):
            notes.insert(draw(st.integers(0, len(notes))), note)
    return "\n".join(map(json.dumps, notes))


@pytest.mark.parametrize("tool", TOOLS)
@given(data=st.data(), status=st.sampled_from([0, 1]), stopped=st.sampled_from([None, "time", "memory"]))
def test_any_run_gives_usable_cases(bench, tool, data, status, stopped):
    cases = read(bench, runner_of(bench, tool), run_of(tool, data.draw(forged(tool)), status, stopped))
    assert all(len(case.message) < 500 and 0 <= case.seconds <= 1 for case in cases)


@pytest.mark.parametrize("tool", TOOLS)
@given(data=st.data())
def test_a_failed_run_that_is_killed_anywhere_is_no_pass(bench, tool, data):
    runner, text = runner_of(bench, tool), SEEDS[tool]
    failing = {case.id for case in read(bench, runner, run_of(tool, text)) if case.bad}
    cases = read(bench, runner, run_of(tool, text[: data.draw(st.integers(0, len(text)))], status=137))
    assert failing and failing.isdisjoint(case.id for case in cases if case.outcome == "passed")
    assert any(case.bad or case.outcome == "unreached" for case in cases)


def test_a_package_that_a_killed_go_never_started_is_unreached(repo):
    tests = {f"{name}/x_test.go": f"package {name}\nfunc TestX(t *testing.T) {{}}\n" for name in "ab"}
    notes = [{"Action": action, "Package": "m/a", "Test": "TestX"} for action in ("run", "fail")]
    with bench_for(repo.commit({"go.mod": "module m\n", **tests})) as bench:
        cases = read(bench, runner_of(bench, "go"), Run(137, "", None, 1, {}, notes))
    assert {case.file: case.outcome for case in cases}.get("b/x_test.go") == "unreached"


@given(forged("mutants"))
def test_any_trial_can_be_stored(text):
    trial = read_trial(run_of("mutants", text), str.__str__)
    assert Trial.model_validate_json(trial.model_dump_json()) == trial


def test_a_cargo_failure_whose_middle_was_cut_out_is_a_gap(bench):
    runner = runner_of(bench, "cargo")
    with pytest.raises(GapError, match="printed too much"):
        read(bench, runner, run_of("cargo", SEEDS["cargo"].replace("running 1 test", "[9 bytes left out]")))


@given(mangled(REPORT), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_junit_report_gives_its_failures_or_a_gap(bench, text, encoding):
    runner, report = JUnit(bench, ROOT, (), "true", "report.xml"), text.encode(encoding)
    try:
        tests = list(ElementTree.fromstring(report).iter("testcase"))
    except ElementTree.ParseError:
        tests = []
    if not tests:
        with pytest.raises(GapError):
            read(bench, runner, run_of("", "", 0), report)
    else:
        cases = read(bench, runner, run_of("", "", 0), report)
        assert [case.bad for case in cases] == [test.find("failure") is not None for test in tests]


CAPPED = """
import resource, sys
from support.projects import probe
from support.repos import Repo
from pathlib import Path
from rebut.core.errors import GapError
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, resource.RLIM_INFINITY))
for tag, count in (("<a>", 16_000_000), ("<testcase/>", 200_001)):
    command = f"(echo '<a>'; yes '{tag}' | head -{count} | tr -d '\\\\n'; echo '</a>') >r.xml"
    try:
        probe(Repo(Path(sys.argv[1])), test_command=command, junit_xml="r.xml", no_sandbox=True)
    except GapError as error:
        print(error)
"""


def test_a_report_of_countless_tags_is_refused_under_a_memory_cap(repo):
    command = [sys.executable, "-c", CAPPED, repo.commit().write({"shop.rb": "1"}).root]
    env = {"MALLOC_ARENA_MAX": "1", "PATH": "/usr/bin:/bin", "HOME": str(repo.root.parent)}
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], env=env, text=True)
    assert "1,000,000 tags" in printed and "200,000 tests" in printed


def steps_of(scripts):
    return steps(SimpleNamespace(text=lambda _: json.dumps({"scripts": scripts})), ROOT)


WORDS = (
    "npm run a b test t* -- jest vitest node --test A=1 --watch -t x.js && ; ( ) ' \" \\ > \0 \ud800 'a;b'"
)
SCRIPTS = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)


@given(st.fixed_dictionaries({"test": SCRIPTS, "a": SCRIPTS, "b": SCRIPTS | VALUES}))
def test_a_step_of_any_script_is_one_command(scripts):
    for step in steps_of(scripts):
        words = [*step.variables, *step.program, *step.options, *step.paths]
        assert len(shlex.split(" ".join(words))) == len(words)
        assert b"\0" not in "".join(words).encode()
        assert {"&&", ";", "--watch"}.isdisjoint(step.options + step.paths)


@pytest.mark.parametrize(
    "scripts",
    [
        {"test": "npm run s0"} | {f"s{n}": f"npm run s{n + 1}" for n in range(1500)},
        {"test": "jest " + "a " * 10_000},
        {f"s{n}": "" for n in range(2001)},
    ],
    ids=["deep", "long", "many"],
)
def test_scripts_past_the_limit_are_a_gap(scripts):
    with pytest.raises(GapError, match="past the limit"):
        steps_of(scripts)
