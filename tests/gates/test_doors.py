"""The gates through `rebut init` and `rebut mcp`."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client

from rebut.core.spec import criteria, parse_spec, read_spec
from rebut.install import agents
from rebut.install.gates import hook_edits
from rebut.mcp import make_server
from support.hooks import AGENTS, SPEC, Player, Reply

FILES = [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".dsh/rebut-hooks.json"]


def test_init_installs_hooks_that_run_and_takes_them_out(project, command, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    project.commit({FILES[0]: '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "own"}]}]}}'})
    named = [word for name in AGENTS for word in ("--agent", name)]
    assert command(project.root, "init", *named).returncode == 0
    assert "added" not in command(project.root, "init", *named).stdout
    for name, file in zip(AGENTS, FILES, strict=True):
        hooks = json.loads((project.root / file).read_text())["hooks"]
        [hook] = hooks["BeforeTool" if name == "gemini" else "PreToolUse"][0]["hooks"]
        assert hook["timeout"] == (30_000 if name == "gemini" else 30)
        payload = Player(name, project.root).payload(
            "PreToolUse", tool_name="write", tool_input={"path": "fee.py"}
        )
        reply = subprocess.check_output(hook["command"], shell=True, input=payload)
        assert Reply.of(json.loads(reply)).action == "deny"
    for file in (
        ".claude/commands/rebut.md",
        ".gemini/commands/rebut.toml",
        ".agents/skills/red-green-tdd/SKILL.md",
    ):
        assert (project.root / file).is_file()
    assert command(project.root, "init", "--remove").returncode == 0
    assert not project.git("status", "--porcelain")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_hook_in_the_projects_venv_is_found_from_any_folder_and_a_missing_one_denies_nothing(project, name):
    edit = next(hook_edits(name, "./my venv/rebut-hook", agents.AGENTS[name].hook_root, 30))
    line = edit.item["hooks"][0]["command"]
    options = {"shell": True, "cwd": project.root / "tests", "capture_output": True}
    options["env"] = os.environ | {"CLAUDE_PROJECT_DIR": str(project.root)}
    assert subprocess.run(line, **options).returncode == 1
    (project.write({"my venv/rebut-hook": "#!/bin/sh\necho $1"}).root / "my venv/rebut-hook").chmod(0o755)
    assert subprocess.run(line, **options).stdout.decode().strip() == name


def test_the_tools_record_a_spec_show_the_status_and_load_skills(claude, project, monkeypatch):
    monkeypatch.chdir(project.root)
    claude.prompt("make it better")
    spec = parse_spec(SPEC) | {"acceptance_criteria": ["one", "two"]}

    async def talk():
        async with Client(make_server(30), mode="legacy") as client:
            calls = [("spec", spec | {"goal": " "}), ("spec", spec), ("status", {}), ("skills", {})]
            calls += [("skills", {"name": "red-green-tdd"}), ("skills", {"name": "../cli"})]
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    empty, recorded, status, listed, loaded, unknown = asyncio.run(talk())
    assert "Goal is empty" in empty
    assert "rebut-spec.md" in recorded
    assert criteria(read_spec("rebut-spec.md")) == ["one", "two"]
    assert "Spec: recorded" in status
    assert "grill-requirements: Turns" in listed
    assert "# Red, then green" in loaded
    assert "no skill" in unknown
    assert "Red" in claude.edit("fee.py").reason
