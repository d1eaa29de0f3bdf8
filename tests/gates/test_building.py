import tomllib

import pytest

from rebut.core.freeze import sealed
from support.hooks import AGENTS, Player


@pytest.mark.parametrize("agent", AGENTS)
def test_an_edit_to_a_frozen_blueprint_is_denied(repo, agent):
    repo.commit({"plan.md": sealed("# Plan"), "draft.md": "# Draft"})
    player = Player(agent, repo.root)
    for reply in (player.edit("plan.md", "# Easier"), player.shell("echo more >> plan.md", "")):
        assert reply.action == "deny"
        assert "rebut blueprint revise" in reply.reason
    assert player.edit("draft.md", "# Easier").action == "allow"
    assert player.shell("git restore plan.md", "").action == "allow"


def test_the_lint_gate_reports_on_the_edit_and_cannot_write(repo):
    settings = (
        '[gates]\nlint = true\n[checks.todo]\nrun = "touch ran; ! grep TODO {files}"\nfiles = "*.txt"\n'
    )
    player = Player("claude", repo.commit({"rebut.toml": settings}).root)
    assert "the check todo fails.\nTODO soon" in player.edit("a b.txt", "TODO soon").note
    assert "Lint" not in player.edit("a b.txt", "Done").note
    assert not (repo.root / "ran").exists()


@pytest.mark.parametrize("own", ["", "\n[tool.rebut]\ndepth = 'quick'\n"])
def test_init_sets_up_the_tools_in_use_and_takes_them_out_again(repo, command, tmp_path, own):
    repo.commit({"pyproject.toml": f"[tool.ruff.lint]\nselect = ['E']\n{own}", "mypy.ini": "[mypy]\n"})
    (tmp_path / "outside.yaml").write_text("- id: black\n")
    (repo.root / ".pre-commit-config.yaml").symlink_to(tmp_path / "outside.yaml")
    repo.commit({})
    done = command(repo.root, "init", "--agent", "claude")
    assert done.returncode == 0, done
    settings = tomllib.loads((repo.root / ("pyproject.toml" if own else "rebut.toml")).read_text())
    assert list((settings["tool"]["rebut"] if own else settings)["checks"]) == ["ruff", "mypy"]
    assert command(repo.root, "init", "--remove").returncode == 0
    assert repo.git("status", "--porcelain") == ""
