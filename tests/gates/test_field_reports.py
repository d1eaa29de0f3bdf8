"""Faults that users reported of other tools' hooks."""

import os

import pytest

from support.hooks import AGENTS, FAILED, PASSED, TASK, Player, log_file

TRACEBACK = 'Traceback (most recent call last):\n  File "tests/test_fee.py", line 3\nAssertionError'
RED_RUNS = [
    ("python tests/test_fee.py", TRACEBACK, 1),
    ("make test", f"{FAILED}\nmake: *** [Makefile:2: test] Error 1", 2),
    ("pytest | tail", FAILED, 0),
]


@pytest.mark.parametrize("torn", [False, True])
def test_a_stop_hook_lets_go(project, status, torn):
    codex = Player("codex", project.root)
    codex.prompt(TASK)
    codex.red()
    codex.edit("fee.py")
    with log_file().open("a") as file:
        file.write('{"format":1,"ty' * torn)

    replies = [codex.send_apart("Stop", stop_hook_active=number > 0) for number in range(10)]

    assert [reply.action for reply in replies] == ["block"] * 3 + ["allow"] * 7
    assert ("cut short" in replies[0].warning) == torn
    assert all("unproven" in reply.warning for reply in replies[3:])
    assert status()["unproven"]


def test_a_broken_dependency_warns_and_does_not_block(project, tmp_path):
    (tmp_path / "tree_sitter.py").write_text("raise ImportError('its library is gone')")
    broken = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    write = {"tool_name": "Bash", "tool_input": {"command": "sed -i s/n/m/ fee.py"}}
    codex = Player("codex", project.root)
    assert codex.send_apart("PreToolUse", **write).action == "deny"
    reply = codex.send_apart("PreToolUse", broken, **write)
    assert (reply.action, "its library is gone; reinstall rebut" in reply.warning) == ("allow", True)


def test_an_internal_error_at_a_stop_warns_and_does_not_block(edited, monkeypatch):
    monkeypatch.setattr("rebut.gates.rules.green", lambda *_: 1 / 0)
    reply = edited.stop()
    assert (reply.action, "a bug in rebut, ZeroDivisionError" in reply.warning) == ("allow", True)


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("run", RED_RUNS, ids=["script", "make", "pipe"])
def test_a_real_failure_is_red_and_a_shell_edit_makes_it_stale(project, status, name, run):
    agent = Player(name, project.root)
    agent.prompt(TASK)
    agent.shell(*run)
    assert (status()["red"], status()["tests"]) == (True, "failing")
    assert agent.shell("sed -i s/n/m/ fee.py", effect=agent.writes("fee.py", "m = 1\n")).action == "allow"
    assert status()["tests"] == "stale"
    assert "no test run has passed" in agent.stop().reason


def test_a_run_that_does_not_count_is_answered_with_commands_that_do(claude):
    claude.prompt(TASK)
    claude.shell("python try_it.py", TRACEBACK, 1)
    assert "`pytest`" in claude.shell("sed -i s/n/m/ fee.py").reason


@pytest.mark.parametrize("output", [FAILED, "", "collected 3 items"])
def test_a_piped_exit_status_is_not_green(edited, output):
    edited.shell("pytest | tail", output, 0)
    assert edited.stop().action == "block"


def test_a_shell_edit_makes_a_pass_stale(edited, status):
    edited.shell("pytest", PASSED)
    edited.shell("sed -i s/1/2/ fee.py", effect=edited.writes("fee.py", "x = 2\n"))
    assert (status()["tests"], edited.stop().action) == ("stale", "block")
