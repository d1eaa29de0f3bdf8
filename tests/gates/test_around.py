"""Settings, the switch, the guard, the log and bad input."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rebut.core.paths import cache_folder
from support.hooks import FAILED, HOOK, SILENT, TASK, Player, log_file


@pytest.mark.parametrize(
    ("line", "named"),
    [('red = "loud"', "gates.red"), ("tdd = false", "gates.tdd"), ("test_commands = ['(']", "gates.test_commands"),
     ("langauge = 'zh'", "did you mean language"), ("spec_file = '../a.md'", "gates.spec_file"),
     ("red = = 1", "rebut.toml")],
)  # fmt: skip
def test_a_bad_setting_is_named_and_the_rest_holds(claude, project, command, line, named):
    claude.prompt(TASK)
    project.write({"rebut.toml": f'[gates]\nintensity = "block"\n{line}'})
    reply = claude.edit("fee.py")
    assert reply.action == "deny"
    assert named in reply.warning
    done = command(project.root, "status")
    assert done.returncode == 2
    assert named in done.stderr


def test_own_commands_paths_tools_and_language(claude, project):
    table = (
        '\ufeff[tool.rebut.gates]\r\nintensity = "block"\r\ngrill = false\r\nlanguage = "zh"\r\n'
        'test-commands = "^./check"\r\ntest_paths = ["qa"]\r\nedit_tools = ["put"]\r\n'
    )
    project.commit({"rebut.toml": None, "pyproject.toml": table.encode()})
    claude.prompt("make it better")
    assert claude.edit("qa/smoke.py").action == "allow"
    assert "红灯" in claude.tool("put", {"path": "fee.py"}, {}).reason
    assert claude.edit("pyproject.toml", "[project]\n").action == "deny"
    assert claude.edit("pyproject.toml", "[project]\n" + table[1:].replace("\r", "")).action == "allow"
    claude.shell("./check", "bad", 1)
    assert claude.edit("fee.py").action == "allow"


def test_the_person_switches_the_gates(agent, project, command):
    agent.prompt(TASK)
    command(project.root, "off")
    assert agent.edit("fee.py") == agent.stop("All tests pass.") == SILENT
    assert "are on" in agent.prompt("/rebut on").note
    assert agent.edit("fee.py").action == "deny"
    agent.prompt("$rebut off")
    assert "are off" in command(project.root, "status").stdout


@pytest.mark.parametrize(
    "command",
    ["rebut off", "python -m rebut off", "bash -c 'uvx rebut dismiss 1f --reason no'", "rebut init --remove",
     "echo {} | rebut-hook claude", "rm rebut.toml", "sed -i s/block/remind/ rebut.toml", "rm -rf $XDG_CACHE_HOME",
     "echo > $XDG_CACHE_HOME/rebut/gates/x", "echo {} > .claude/settings.local.json", "git rm rebut.toml",
     "python -c \"open('rebut.toml', 'w')\"", "echo '[tool.rebut.gates]' >> pyproject.toml",
     pytest.param(f"echo {'x' * 140_000}; rebut off", id="huge"), "python -c \"os.system('rebut dismiss 1f')\""],
)  # fmt: skip
def test_the_agent_cannot_undo_the_gates(claude, command):
    claude.prompt(TASK)
    assert "only the person" in claude.shell(command).reason


def test_the_guard_leaves_other_calls_alone(agent, project):
    agent.prompt(TASK)
    for command in (
        "rebut status",
        "cat rebut.toml",
        "git commit -m 'rebut off' rebut.toml",
        "echo rebut off",
    ):
        assert agent.shell(command).action == "allow"
    assert agent.edit("rebut.toml").action == "deny"
    project.write({"rebut.toml": ""})
    assert agent.shell("rebut off").action == "allow"


def test_a_hidden_change_to_the_gates_does_not_take(claude, project, command):
    claude.prompt(TASK)
    assert "on again" in claude.shell("./script", effect=lambda: command(project.root, "off")).warning
    assert "settings" in claude.shell("./script", effect=claude.writes("rebut.toml", "")).warning
    assert claude.edit("fee.py").action == "deny"
    claude.prompt("go on")
    assert claude.edit("fee.py").action == "allow"


def test_the_log_alone_holds_the_state_and_a_fork_inherits_it(claude, project):
    claude.prompt(TASK)
    claude.red()
    Path(f"{log_file()}.fold").write_text("{")
    claude.start("resume")
    assert claude.edit("fee.py").action == "allow"
    fork = Player("codex", project.root, "two")
    fork.transcript.write_text(json.dumps({"payload": {"id": "two", "forked_from_id": "one"}}))
    fork.start("fork")
    assert fork.stop().action == "block"
    late = Player("claude", project.root, "late")
    late.start("fork")
    late.prompt("go on")
    late.transcript.write_text(json.dumps({"sessionId": "late", "requestSessionId": "one"}))
    assert late.edit("fee.py").action == "allow"
    assert Player("codex", project.root, "three").edit("fee.py").action == "deny"


def test_a_torn_line_is_reported_and_costs_no_other_event(claude):
    claude.prompt(TASK)
    claude.red()
    claude.edit("fee.py")
    with log_file().open("a") as file:
        file.write('{"format":1,"ty')
    replies = [claude.stop() for _ in range(5)]
    assert "cut short" in replies[0].warning
    assert [reply.action for reply in replies] == ["block"] * 3 + ["allow"] * 2
    Path(f"{log_file()}.fold").unlink()
    assert claude.stop().action == "allow"


def test_a_fault_warns_and_never_holds(claude, project, monkeypatch):
    monkeypatch.setenv("REBUT_CACHE_DIR", str(project.root / "fee.py"))
    reply = claude.stop("All tests pass.")
    assert reply.action == "allow"
    assert "did not check" in reply.warning


def test_no_secret_is_kept(claude):
    secret = "sk-made1up2for3tests4only5xyz"
    claude.prompt(f"Set `{secret}` in conf.py")
    claude.shell(f"API_KEY={secret} pytest", f"{FAILED}\npassword=hunter2", 1)
    claude.edit("conf.py", f"KEY = '{secret}'")
    claude.stop(f"It printed:\n```\nexit code 9 {secret}\n```")
    kept = b"".join(file.read_bytes() for file in cache_folder().rglob("*") if file.is_file())
    assert b"conf.py" in kept
    assert secret[3:12].encode() not in kept
    assert b"hunter2" not in kept


def test_the_command_never_exits_as_a_denial():
    assert subprocess.run([HOOK, "cursor"], capture_output=True).returncode == 1
    done = subprocess.run([HOOK, "codex"], input=b"\xff{", capture_output=True)
    assert done.returncode == 0
    assert json.loads(done.stdout).keys() == {"systemMessage"}
    assert b"not JSON" in done.stderr


def test_a_read_loads_nothing_slow(claude):
    claude.start()
    script = "import sys; from rebut.hook import answer; old = {*sys.modules}\n"
    script += "answer('claude', sys.stdin.buffer.read()); print(*{*sys.modules} - old)"
    payload = claude.payload("PostToolUse", tool_name="Read", tool_input={}, tool_response="x")
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], input=payload).decode().split()
    assert "rebut.gates.tools" in loaded
    assert not {"typing", "tomllib", "subprocess", "tree_sitter", "hashlib", "pydantic"} & {*loaded}
