import asyncio
import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rebut.core.errors import GapError
from rebut.core.settings import Grants
from support.projects import bench_for, make_venv, shell
from support.repos import Repo

WHERE = "python -c 'import billing; print(billing.__file__, billing.RATE)'"
PACKAGE = "packages/billing/src/billing"


@pytest.fixture
def site(repo):
    repo.commit({f"{PACKAGE}/__init__.py": "RATE = 1\n", "packages/billing/pyproject.toml": ""})
    return make_venv(repo.root / ".venv")


def install_wheel(site, origin, name="billing"):
    about = site / f"{name}-1.dist-info"
    about.mkdir()
    (site / f"{name}.py").write_text("RATE = 'installed'\n")
    (about / "METADATA").write_text(f"Name: {name}\n")
    (about / "RECORD").write_text(f"{name}.py,,\n")
    (about / "direct_url.json").write_text(json.dumps({"url": origin.as_uri(), "dir_info": {}}))
    (about / "entry_points.txt").write_text(f"[console_scripts]\nbill = {name}:main\n")


@pytest.mark.parametrize("no_sandbox", [False, True])
@pytest.mark.parametrize("how", ["not at all", "pth", "wheel"])
def test_imports_lead_to_the_copy(repo, site, how, no_sandbox):
    if how == "pth":
        (site / "billing.pth").write_text(f"{repo.root}/packages/billing/src\n")
    if how == "wheel":
        install_wheel(site, repo.root / "packages/billing")
    files = {f"{PACKAGE}/__init__.py": "RATE = 2\n"}
    run = shell(repo, f"cd / && env -i $(command -v python) {WHERE[7:]}", files=files, no_sandbox=no_sandbox)
    assert run.output == f"{PACKAGE}/__init__.py 2\n"


def test_an_import_hook_leads_to_the_copy(repo, site):
    repo.commit({"code/__init__.py": "RATE = 3\n"})
    (site / "hook.pth").write_text("import __editable___finder\n")
    (site / "__editable___finder.py").write_text(f"MAPPING = {{'billing': '{repo.root}/code'}}\n")
    assert shell(repo, WHERE).output == "code/__init__.py 3\n"


def test_commands_of_the_environment_run_the_copy(repo, site):
    install_wheel(site, repo.root)
    files = {f"{PACKAGE}/__init__.py": "def main(): print('copy')\n"}
    assert shell(repo, "bill", files=files).output == "copy\n"


def test_code_loaded_from_outside_the_copy_is_a_gap(repo, site):
    install_wheel(site, repo.root, "renamed")
    with pytest.raises(GapError, match="renamed was loaded from outside the copy"):
        shell(repo, "python -c 'import renamed'")


def test_a_linked_worktree_uses_the_main_environment(repo, site, tmp_path):
    (site / "dependency.py").write_text("print('found')\n")
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    assert shell(Repo(tmp_path / "linked"), "python -m dependency").output == "found\n"


def test_build_products_come_along_and_secrets_do_not(repo, site):
    ignored = ["_version.py", "fast.so", ".env", "local_settings.py", "token.json"]
    repo.commit({".gitignore": "\n".join(ignored)}).write(dict.fromkeys(ignored, "x\n"))
    (site.parents[2] / "pip.conf").write_text("password")
    run = shell(repo, f"ls -A; cat {repo.root}/.env {repo.root}/.venv/pip.conf 2>/dev/null")
    assert run.output.split() == [".gitignore", "_version.py", "fast.so", "packages"]


def test_a_checked_out_submodule_comes_along(repo, site, tmp_path):
    inner = Repo(tmp_path / "inner").commit({"data.txt": "inside\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "lib")
    assert shell(repo.commit(), "cat lib/data.txt").output == "inside\n"


def test_an_interpreter_that_the_repository_supplies_is_not_used(repo, tmp_path):
    site = make_venv(repo.root / ".venv")
    (site / "supplied.py").write_text("")
    (site / "wider.pth").write_text(f"{tmp_path}\n")
    repo.git("add", "-f", ".venv")
    assert "No module named supplied" in shell(repo.commit(), "python -m supplied").output
    with pytest.raises(GapError, match="part of the repository"):
        shell(repo, "true", python=".venv/bin/python")


def test_setup_runs_once_for_a_tree_and_its_failure_is_a_gap(repo, site):
    async def twice(bench):
        outputs = []
        for _ in range(2):
            async with bench.workspace(bench.snapshot.head) as workspace:
                outputs.append((await workspace.shell("cat built; rm built", seconds=60)).output)
        return outputs

    with bench_for(repo, setup="python -c 'import os; print(os.urandom(8).hex())' > built") as bench:
        first, second = asyncio.run(twice(bench))
    assert first == second
    assert len(first) == 17
    with pytest.raises(GapError, match=r"setup command ended with status 3 \(no compiler\)"):
        shell(repo, "true", setup="echo no compiler; exit 3")


def test_granted_values_are_passed_and_masked(repo, site, monkeypatch):
    monkeypatch.setenv("DB", "postgres://me:hunter22@db/x")
    monkeypatch.setenv("OTHER", "not granted")
    run = shell(repo, 'echo "$DB ${DB:14:8} ${#DB} $OTHER"', grants=Grants(env=["DB"]))
    assert run.output == "$DB $DB 27 \n"


def test_only_lines_that_ran_are_traced(repo, site):
    names = ["thread", "child", "exits", "guest", "never"]
    repo.commit({"a.py": "".join(f"def {name}():\n    return 1\n" for name in names), "read.py": "x = 1\n"})
    script = """if True:
        import a, os, subprocess, sys, threading
        compile(open("read.py").read(), "read.py", "exec")
        thread = threading.Thread(target=a.thread); thread.start(); thread.join()
        subprocess.run([sys.executable, "-c", "import a; a.child()"], env={})
        calls = []
        sys.settrace(lambda frame, *_: calls.append(frame.f_code.co_name)); a.guest(); sys.settrace(None)
        a.exits(); print(calls[0]); os._exit(0)
    """
    run = shell(repo, "python repro/x.py", files={"repro/x.py": script}, trace=["a.py", "read.py"])
    assert run.output == "guest\n"
    assert run.executed == {"a.py": {1, 2, 3, 4, 5, 6, 7, 8, 9}, "read.py": set()}


def test_a_replaced_journal_is_not_opened(repo, site):
    assert shell(repo, "for f in ../journal-*; do rm $f && mkfifo $f && echo done; done").output == "done\n"


def test_no_written_file_leaves_the_copy(repo, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (repo.root / "out").symlink_to(outside)
    (repo.root / "up").symlink_to("..")

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(["..", ".", "a", "out", "up", "", "\0", str(outside)]), max_size=4))
    def check(workspace, parts):
        try:
            workspace.write("/".join([*parts, "mark"]), "x")
        except ValueError:
            return
        assert (workspace.path / "/".join([*parts, "mark"])).resolve().is_relative_to(workspace.path)

    async def run(bench):
        async with bench.workspace(bench.snapshot.head) as workspace:
            check(workspace)
            with pytest.raises(ValueError, match="not a file inside the project"):
                workspace.write("out/mark", "x")

    with bench_for(repo.commit(), python=sys.executable) as bench:
        asyncio.run(run(bench))
    assert not list(outside.iterdir())
