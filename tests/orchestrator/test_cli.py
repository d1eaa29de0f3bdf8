import json
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.cli import COMMAND, rebut
from support.model import Call, claim, found, refuted
from support.shop import BOUNDARY, with_script

HOSTILE = "\x1b[2J<img src=x> [a](http://a.invalid) @team \u202e```\n::error::x\n# Heading"


@pytest.fixture
def reviewing(changed, model):
    model.finder = found(BOUNDARY, claim("name.strip()", "shop.py", title="A name may be None"))
    model.refuter = lambda request: with_script() if BOUNDARY["title"] in request.text else refuted()
    return changed


def test_json_keeps_the_contract(reviewing):
    done = rebut(reviewing.root, "review", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (1, "")
    assert (report["schema"], report["outcome"], report["rightness"]) == (
        1,
        "defects",
        "human_confirm_required",
    )
    fields = {
        "id",
        "lens",
        "title",
        "severity",
        "file",
        "line",
        "quote",
        "scenario",
        "fix",
        "state",
        "evidence",
        "reason",
    }
    assert fields <= report["findings"][0].keys()
    assert {"calls", "input_tokens", "cached_tokens", "output_tokens", "seconds"} <= report["usage"].keys()


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_people_get_the_excerpt_scenario_fix_and_evidence(reviewing, command, form):
    shown = command(reviewing.root, "review", "--format", form).stdout
    for part in (
        "if total > 50:",
        BOUNDARY["scenario"],
        "Mend it",
        "reproduced",
        "charged",
        "A name may be None",
        "7 model calls",
    ):
        assert part in shown


def test_text_from_a_model_stays_text(changed, model, command):
    model.finder = found(BOUNDARY | {"title": HOSTILE, "scenario": HOSTILE})
    model.refuter = with_script(f"import shop\nassert shop.shipping(50) == 0, {HOSTILE!r}\n")
    text = command(changed.root, "review").stdout
    assert not {"\x1b", "\u202e"} & set(text)
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    page = MarkdownIt().render(command(changed.root, "review", "--format", "markdown").stdout)
    assert not any(tag in page for tag in ("<img", "<a ", "<h1"))
    assert "@team" not in page.partition("<details>")[0]


def test_a_terminal_shows_progress_and_then_the_report(reviewing, model):
    model.delay = 0.4
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([*COMMAND, "review"], cwd=reviewing.root, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while more := os.read(ours, 4096):
                screen += more
    os.close(ours)
    assert screen.index(b"security") < screen.index(b"refuting") < screen.index(b"Defects found")


@pytest.mark.parametrize(
    ("files", "args", "named"),
    [
        ({}, ["--base", "nope"], "unknown ref 'nope'"),
        ({}, ["--base=--output=x"], "unknown ref"),
        ({}, ["--range", "HEAD"], "A..B"),
        ({}, ["--staged", "--base", "main"], "give one"),
        ({}, ["--lens", "securty"], "did you mean security"),
        ({}, ["--lens", "security", "--model", "none"], "need a model"),
        ({}, ["--concurrency", "0"], "concurrency"),
        ({}, ["--max-findings", "-1"], "--max-findings"),
        ({}, ["--depth", "deep"], "quick"),
        ({}, ["--diff", "missing.diff"], "missing.diff"),
        ({"x.diff": "prose"}, ["--diff", "x.diff"], "unified diff"),
        ({}, ["--output", "missing/report.md"], "cannot write"),
        ({}, ["missing.py"], "missing.py"),
        ({}, [".."], "outside the repository"),
        ({"rebut.toml": "verifers = 2"}, [], "did you mean verifiers"),
        ({"rebut.toml": "depth = quick"}, [], "line 1"),
        ({"rebut.toml": 'base-url = "http://127.0.0.1:1"'}, [], "cannot be set by a repository"),
        ({"pyproject.toml": "[tool.rebut]\nno_sandbox = true"}, [], "cannot be set by a repository"),
        ({".rebut/lenses/blank.md": " "}, [], "is empty"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(changed, model, command, files, args, named):
    done = command(changed.write(files).root, "review", *args)
    assert (done.returncode, done.stdout, done.stderr.count("\n"), model.requests) == (2, "", 1, [])
    assert named in done.stderr


def test_outside_a_repository(tmp_path):
    done = rebut(tmp_path, "review")
    assert (done.returncode, done.stderr) == (
        2,
        f"rebut: {tmp_path} is not a git repository; run rebut inside one\n",
    )


def test_flags_beat_the_environment_which_beats_the_project_and_then_the_user(
    changed, model, command, monkeypatch
):
    def model_used(*args):
        command(changed.root, "review", "--lens", "intent", *args)
        return model.requests[-1].body["model"]

    user = Path(os.environ["XDG_CONFIG_HOME"], "rebut/config.toml")
    user.parent.mkdir(parents=True)
    user.write_text('model = "user"')
    monkeypatch.delenv("REBUT_MODEL")
    assert model_used() == "user"
    changed.write({"rebut.toml": '\ufeffmodel = "project"\r\n'.encode()})
    assert model_used() == "project"
    monkeypatch.setenv("REBUT_MODEL", "environment")
    assert (model_used(), model_used("--model", "flag")) == ("environment", "flag")


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_does_not_load_the_engine(flag):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], flag], capture_output=True, text=True
    )
    assert (done.returncode, "rebut.cli" in done.stderr) == (0, True)
    assert not any(name in done.stderr for name in ("langgraph", "openai", "pydantic"))


def test_being_told_to_end_stops_every_child_and_leaves_nothing(changed, model, tmp_path):
    def sleeping():
        return subprocess.run(["pgrep", "-f", f"^sleep {seconds}"], capture_output=True).returncode == 0

    seconds = f"50.{os.getpid()}"
    model.finder, model.refuter = found(BOUNDARY), Call("run", {"command": f"sleep {seconds}; true"})
    (temp := tmp_path / "temp").mkdir()
    env = os.environ | {"TMPDIR": str(temp)}
    with subprocess.Popen([*COMMAND, "review"], cwd=changed.root, stderr=subprocess.PIPE, env=env) as process:
        while not sleeping():
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
        assert process.communicate(timeout=30)[1] == b"rebut: interrupted\n"
    assert (process.returncode, sleeping(), list(temp.iterdir())) == (130, False, [])
