import shutil
from pathlib import Path

import pytest

from rebut.core.errors import GapError
from support.model import Call, error


@pytest.fixture
def doctor(command, repo, on_path, model):
    model.doctor = Call("report_ready", {})

    def run(*args, cwd=repo.root):
        done = command(cwd, "doctor", *args)
        rows = [line.split(maxsplit=2) for line in done.stdout.splitlines()]
        assert done.returncode == any(status == "failed" for status, _, _ in rows), done.stderr
        return {name: f"{status}: {detail}" for status, name, detail in rows}

    return run


def test_all_is_well(doctor, command, repo, model):
    repo.commit({"test_a.py": "def test_a():\n    pass\n\ndef test_b():\n    assert False\n"})
    command(repo.root, "init", "--agent", "codex")
    checks = doctor()
    assert list(checks) == ["git", "sandbox", "runner", "model", "installation"]
    assert all(check.startswith("ok") for check in checks.values()), checks
    assert "a trial ran 2 tests, of which 1 failed" in checks["runner"] and len(model.requests) == 1


def test_the_model_is_really_called_each_time(doctor, model, monkeypatch, on_path):
    assert doctor()["model"].startswith("ok")
    model.doctor = error(401, "Incorrect key")
    assert doctor()["model"].endswith("check OPENAI_API_KEY")
    assert doctor("--model", "none")["model"].startswith("skipped") and len(model.requests) == 2
    monkeypatch.delenv("REBUT_MODEL")
    on_path("gemini")
    assert doctor()["model"].endswith("rebut init --model gemini:")


def test_a_runner_that_lacks_a_dependency(doctor, repo):
    repo.commit({"test_a.py": "import not_installed_here\n\ndef test_a():\n    pass\n"})
    runner = doctor()["runner"]
    assert runner.startswith("failed") and "install not_installed_here" in runner


def test_no_sandbox(doctor, monkeypatch):
    def refuse():
        raise GapError("no sandbox could be started: pass --no-sandbox")

    monkeypatch.setattr("rebut.core.sandbox.backend", refuse)
    assert doctor()["sandbox"].startswith("failed")
    assert doctor("--no-sandbox")["sandbox"].startswith("skipped: waived")


def test_what_cannot_be_checked_is_skipped_behind_its_cause(doctor, repo, tmp_path):
    checks = doctor(cwd=tmp_path)
    assert "not a git repository" in checks["git"] and checks["model"] == "skipped: repair git first"
    repo.write({"rebut.toml": "modle = 'x'\n"})
    assert "did you mean model?" in doctor()["settings"]
    Path(shutil.which("git")).unlink()
    assert "git is not installed" in doctor()["git"]


def test_a_broken_installation(doctor, command, repo, on_path):
    on_path("codex")
    assert doctor()["installation"] == "skipped: Codex is not set up; run rebut init --agent codex"
    command(repo.root, "init")
    shutil.rmtree(repo.root / ".agents")
    assert "SKILL.md is not up to date; run rebut init" in doctor()["installation"]
    for text, cause in [
        ('[mcp_servers.rebut]\ncommand = "rebut"\n', "does not hand OPENAI_API_KEY on"),
        ('[mcp_servers.rebut]\ncommand = "/gone/rebut"\n', "which is not installed"),
        ("[mcp_servers.rebut\n", "not valid TOML"),
    ]:
        repo.write({".codex/config.toml": text})
        installation = doctor()["installation"]
        assert installation.startswith("failed") and cause in installation
    assert not (repo.root / ".agents").exists()
