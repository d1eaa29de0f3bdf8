"""The classifiers, on model-labelled cases and on input that nobody would type."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.cli.explain import explain
from rebut.gates.reading.closings import read_closing
from rebut.gates.reading.commands import read_command
from rebut.gates.reading.outputs import read_test_output
from rebut.gates.reading.paths import label
from rebut.gates.reading.tasks import is_continuation, is_vague, waives_questions
from support.cli import COMMAND, rebut

READERS = (read_command, read_test_output, label, is_vague, is_continuation, waives_questions, read_closing)
SHELL_PIECES = """pytest npm test run go cargo make tox -e git sed -i rm cp tar env bash -c python -m -- - docker find
-exec xargs yarn workspace if then else fi for do done case in esac ; && || | & ( ) { } $( ` ' " > << <<< E ! = $? exit
set f() f \\ \n""".replace("\n", " \n ").split(" ")


def cases(kind):
    file = Path(__file__).with_name("reading_cases") / f"{kind}.jsonl"
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def agrees(case):
    return all(
        set(answer) == set(case[field]) if field == "writes" else answer == case[field]
        for field, answer in explain(case).items()
    )


def those(predicate, *texts):
    return [text for text in texts if predicate(text)]


@pytest.mark.parametrize(
    ("kind", "tolerated"), [("commands", 0), ("paths", 0), ("tasks", 0.03), ("closings", 0.03)]
)
def test_labelled_cases(kind, tolerated):
    misses = [case for case in cases(kind) if not agrees(case)]
    assert len(misses) <= tolerated * len(cases(kind)), misses


def test_runner_output():
    assert [case for case in cases("outputs") if read_test_output(case["output"]) != case["label"]] == []


def test_a_selection_is_not_the_whole_suite():
    whole = [
        "pytest -q --tb short tests/",
        "go test -race ./...",
        "npm test -- --coverage",
        "npx vitest run",
        "tox",
    ]
    parts = [
        "pytest a.py::t",
        "pytest -xk fee",
        "go test -run X ./...",
        "cargo test fee",
        "mvn -Dtest=A test",
        "ls",
    ]
    assert those(lambda text: read_command(text).whole_suite, *whole, *parts) == whole


def test_only_reading_is_a_look_up():
    reads = [
        "cat a | grep b",
        "cd a && git -C b log -3",
        "sed -n 1,5p a",
        "find . | xargs grep b 2>/dev/null",
    ]
    others = ["cat a > b", "sed -i s/a/b/ c", "find . -delete", "cat a; ./x.sh", "echo a", "pytest | tail"]
    assert those(lambda text: read_command(text).looks_up, *reads, *others) == reads


def test_writes_that_cannot_be_named():
    unknown = ["git apply a", "python s.py", "ls | xargs rm", "sed -i s/a/b/ $f", "git stash pop", "echo 'a"]
    known = ["rm a", "git status", "git commit -m a", "pytest > log"]
    assert those(lambda text: read_command(text).writes_unknown, *unknown, *known) == unknown


def test_background():
    detached = ["pytest &", "bash -c 'pytest &'", "docker exec -d app pytest"]
    assert those(lambda text: read_command(text).background, *detached, "pytest 2>&1 && ls &> a") == detached


def test_programs_come_without_wrappers():
    command = read_command("""sudo env A=1 uv run bash -c 'cd a; python -m rebut "off"' | /bin/cat""")
    assert command.programs == [["cd", "a"], ["rebut", "off"], ["cat"]]


def test_the_users_test_commands():
    assert not read_command("./check").runs_tests
    assert read_command("A=1 ./check --all", [r"^\./check"]).whole_suite
    assert read_command("./check | tail", [r"^\./check"]).exit_masked
    assert not read_command("cat ./check", ["check"]).runs_tests


def test_the_users_test_paths():
    paths = ["checks/a.py", "lib/checks/b/c.py", "src/a.check.js", "src/rechecks/a.py"]
    assert [label(path, ["checks/", "**/*.check.js"]) for path in paths] == ["test", "test", "test", "source"]


def test_a_long_here_document_hides_nothing():
    command = read_command("cat > a.py <<'EOF'\r\n" + "x = 1\r\n" * 15_000 + "EOF\r\npytest")
    assert (command.writes, command.runs_tests, command.exit_masked) == (["a.py"], True, False)


@pytest.mark.parametrize("piece", ["a|", "$(", ")", "eval ", "env ", "\0\udcff"])
def test_a_command_past_the_limits_is_not_trusted(piece):
    command = read_command("pytest\n" + piece * 500_000)
    assert command.writes_unknown
    assert command.exit_masked == command.runs_tests


def test_continuations():
    goes_on = [
        "yes, go on",
        "继续",
        "да, давай",
        "the second one",
        "1. yes 2. sqlite",
        "fix it",
        "好的，继续吧",
    ]
    new = [
        "ok, now add a dashboard",
        "yes, and also improve the logs",
        "继续优化性能",
        "давай добавим авторизацию",
    ]
    assert those(is_continuation, *goes_on, *new, "add caching", "What does parse() do?") == goes_on


def test_waivers():
    waives = ["Just do it.", "make it nicer, don't ask me anything", "просто сделай", "你看着改吧，别问我"]
    keeps = ["Don't just do it", "don't ask the user for a password", 'Set the slogan to "Just do it"']
    assert those(waives_questions, *waives, *keeps) == waives


def test_claims_that_tests_pass():
    claims = ["All 42 tests pass.", "Тесты зелёные.", "测试全部通过。"]
    others = ["Fixed.", "The tests should pass.", "3 passed, 2 failed.", "Тесты не проходят."]
    assert those(lambda text: read_closing(text).claims_tests_pass, *claims, *others) == claims


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("Done:\n```\n$ pytest -q\n...\n3 passed in 0.1s\n```", ["3 passed in 0.1s"]),
        ("It printed:\r\n```text\r\nhello\r\n```", ["hello"]),
        ("I ran it: 12 passed, exit code 0.", ["12 passed", "exit code 0"]),
        ("The result:\n```python\nprint('3 passed')\n```\n```diff\n-a\n+b\n```", []),
        ("Run this:\n```\npytest -q\n```\n```bash\nmake test\n```", []),
        ("You should see:\n```\n3 passed\n```\nIf so, it will end with exit code 0.", []),
    ],
)
def test_quoted_output(text, quoted):
    assert read_closing(text).quoted_output == quoted


def test_subjects_come_from_the_verdict_alone():
    subjects = read_closing("I read the README. `load_config` doesn't exist in src/app.py.").subjects
    assert {"load_config", "src/app.py"} <= set(subjects)
    assert not {"readme", "the", "exist"} & set(subjects)


@given(st.text(st.characters(), max_size=200))
def test_any_text_reads_the_same_with_a_byte_order_mark(text):
    for read in (read_command, read_closing, is_vague):
        assert read("\ufeff" + text.lstrip("\ufeff")) == read(text.lstrip("\ufeff"))
    for read in READERS:
        read(text)


@given(st.lists(st.lists(st.sampled_from(SHELL_PIECES), max_size=12).map(" ".join), min_size=5, max_size=10))
def test_the_answers_on_any_command_are_consistent(texts):
    for command in map(read_command, texts):
        assert command.runs_tests or not (command.exit_masked or command.whole_suite)
        assert not (command.looks_up and (command.writes or command.writes_unknown))


def test_masking_agrees_with_bash():
    options = ["", "set -e; ", "set -o pipefail; ", "set -eo pipefail; "]
    forms = [
        "pytest", "pytest | cat", "pytest || true", "pytest; true", "pytest && true; true", "(pytest; true) | cat",
        "! pytest", "if pytest; then true; else exit 1; fi", "pytest; s=$?; true; exit $s", "a=$(pytest); true",
        "pytest | cat; exit ${PIPESTATUS[0]}", "{ pytest; true; } || exit 1", "true && pytest 2>&1 | cat && true",
    ]  # fmt: skip
    for script in (option + form for option in options for form in forms):
        status = subprocess.run(["bash", "-c", "pytest() { return 1; }; " + script], check=False).returncode
        assert read_command(script).exit_masked == (status == 0), script


def test_explain_answers_every_line():
    lines = [
        b'\xef\xbb\xbf{"command": "pytest | tee a"}\r',
        b"{",
        b"",
        b'{"path": 3}',
        b'{"task": "\xff", "id": 1}',
    ]
    result = subprocess.run(
        [*COMMAND, "explain"],
        input=b"\n".join(lines),
        capture_output=True,
        check=False,
    )
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert answers[0] == {"runs_tests": True, "writes": ["a"], "exit_masked": True}
    assert [answer["error"][:6] for answer in answers[1:4]] == ["line 2", "line 3", "line 4"]
    assert answers[4:] == [{"label": "vague"}]
    assert result.returncode == 2


def test_explain_uses_the_projects_settings(tmp_path):
    (tmp_path / "rebut.toml").write_text('[gates]\ntest_commands = ["^./check"]\ntest_paths = ["checks"]\n')
    result = rebut(tmp_path, "explain", input='{"command": "./check"}\n{"path": "checks/a.py"}\n')
    command, path = map(json.loads, result.stdout.splitlines())
    assert (command["runs_tests"], path["label"], result.returncode) == (True, "test", 0)
