"""A repository's files supply no evidence, no endpoint and no command that runs outside the sandbox."""

import os
import shutil
from pathlib import Path

import pytest

from rebut.core.paths import cache_folder
from rebut.core.settings import load_settings
from rebut.gates.findings import dismissed
from support.hooks import SPEC, TASK
from support.repos import Repo


@pytest.mark.parametrize("linked", [False, True])
def test_logs_that_came_with_the_repository_are_refused(edited, project, command, monkeypatch, linked):
    edited.green()
    shutil.copytree(cache_folder(), project.root / "brought")
    (project.root / "link").symlink_to("brought")
    project.commit()
    monkeypatch.setenv("REBUT_CACHE_DIR", str(project.root / ("link" if linked else "brought")))
    assert "REBUT_CACHE_DIR" in edited.stop().warning
    for arguments in (["status"], ["report", "--model=none"]):
        done = command(project.root, *arguments)
        assert (done.returncode, "REBUT_CACHE_DIR" in done.stderr) == (2, True)


def test_a_cache_of_ones_own_may_be_in_the_work_tree(claude, project, monkeypatch):
    monkeypatch.setenv("REBUT_CACHE_DIR", str(project.commit({".gitignore": ".cache"}).root / ".cache"))
    assert claude.prompt(TASK).warning == ""
    assert claude.edit("fee.py").action == "deny"


def test_a_relative_folder_does_not_make_its_files_the_users_own(project, tmp_path, monkeypatch):
    project.commit({"config/rebut/config.toml": 'base_url = "http://localhost:9/v1"'})
    monkeypatch.chdir(project.root)
    for name, value in {"HOME": tmp_path, "XDG_CONFIG_HOME": "config", "XDG_CACHE_HOME": "cache"}.items():
        monkeypatch.setenv(name, str(value))
    assert load_settings(project.root, {}, lambda _: None).base_url is None
    assert cache_folder() == tmp_path / ".cache/rebut"


def test_no_program_or_module_of_the_repository_is_run(claude, project, command, tmp_path, monkeypatch):
    mark = tmp_path / "ran"
    module = f"open({str(mark)!r}, 'w')"
    project.write(
        dict.fromkeys(["json.py", "tree_sitter.py", "rebut/__init__.py", "sitecustomize.py"], module)
    )
    (project.write({"bin/git": f"#!/bin/sh\ntouch {mark}"}).root / "bin/git").chmod(0o755)
    project.commit({".gitattributes": "* filter=bin/git diff=bin/git"})
    monkeypatch.setenv("PATH", f"bin:{os.environ['PATH']}")
    here = {"cwd": project.root}
    assert claude.send_apart("UserPromptSubmit", here, prompt=TASK).warning == ""
    write = {"tool_name": "Bash", "tool_input": {"command": "touch fee.py"}}
    assert claude.send_apart("PreToolUse", here, **write).action == "deny"
    assert command(project.root, "init", "--agent=claude", "--dry-run").returncode == 0
    assert not mark.exists()


def test_the_review_at_green_takes_no_endpoint_from_the_repository(edited, project, model):
    settings = f'base_url = "{model.url}"\n[gates]\nreview = true\ntampering = "off"\nreview_wait = 24'
    project.commit({"rebut.toml": settings})
    edited.prompt("go on")
    edited.green()
    while "still running" in (reply := edited.stop()).warning:
        pass
    assert ("cannot be set by a repository" in reply.warning, model.requests) == (True, [])


def test_files_that_tell_of_a_pass_or_hold_a_spec_open_no_gate(claude, project):
    project.commit(
        {"rebut-spec.md": SPEC, "run.log": "Spec recorded in rebut-spec.md\n1 failed\n3 passed in 0.1s"}
    )
    claude.prompt("make it better")
    claude.shell("cat run.log", (project.root / "run.log").read_text())
    assert "Grill" in claude.edit("fee.py").reason
    claude.prompt("just do it")
    assert "Red" in claude.edit("fee.py").reason
    assert "no passing run" in claude.stop("All tests pass.").reason


def test_a_submodule_that_asks_to_be_ignored_is_watched(claude, project):
    inner = Repo(project.root / "lib").commit({"a.py": "a = 1\n"})
    project.commit({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n'})
    claude.prompt(TASK)
    claude.green()
    claude.shell("./script", effect=lambda: inner.write({"a.py": "a = 2\n"}))
    assert "Green" in claude.stop().reason


def test_only_an_entry_of_the_baseline_dismisses(project):
    project.write({".rebut/dismissed.toml": '# aaaa\n[[dismissed]]\nid = "bbbb"\nreason = "like cccc"'})
    assert dismissed(str(project.root), ["aaaa", "bbbb", "cccc"]) == ["bbbb"]


@pytest.mark.parametrize("target", [".git/config", "fee.py", "../outside.md"])
def test_a_link_does_not_steer_the_spec(project, command, tmp_path, target):
    for name in ("outside.md", "spec.md"):
        (tmp_path / name).write_text(SPEC)
    (project.root / "rebut-spec.md").symlink_to(target)
    before = Path(project.root, target).read_bytes()
    for arguments in ([], ["../spec.md"]):
        assert "remove the link" in command(project.root, "spec", *arguments).stderr
    assert Path(project.root, target).read_bytes() == before


def test_a_link_does_not_steer_init_into_gits_folder(project, command):
    (project.root / ".mcp.json").symlink_to(".git/hooks/pre-commit")
    assert "tracked link" in command(project.commit().root, "init", "--agent=claude").stderr
    assert not (project.root / ".git/hooks/pre-commit").exists()
