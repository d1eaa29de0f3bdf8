"""What the gates and `rebut init` store. The fixture is a gamed test, found, escalated and reported on."""

import json
import shutil
from pathlib import Path

import pytest

from rebut.core.paths import cache_folder
from rebut.gates.kept import recall
from rebut.gates.log import read_state
from rebut.gates.places import Project
from support.hooks import SPEC, Player, log_file

V1 = Path(__file__).parent / "v1/gates"
STANDING = {
    "on": True, "stage": "verify", "spec": "recorded", "red": True, "tests": "suite", "changed": ["fee.py"],
    "review": "done", "escalated": ["95aa6d6e88"], "verdict": "objections", "faults": [],
}  # fmt: skip


@pytest.fixture
def stored(repo):
    repo.write(json.loads((V1 / "files.json").read_text()))
    shutil.copy(V1 / "rebut-spec.md", repo.root)
    shutil.copytree(V1 / "project", Project(str(repo.root.resolve())).folder)
    [pointer] = V1.glob("one-*")
    (folder := cache_folder() / "gates/conversations").mkdir()
    (folder / pointer.name).write_text(pointer.read_text().replace("/home/user/project", str(repo.root)))
    return repo


@pytest.mark.parametrize("folds", [True, False])
def test_a_conversation_goes_on(stored, command, folds):
    for fold in [] if folds else list(cache_folder().rglob("*.fold")):
        fold.unlink()
    assert json.loads(command(stored.root, "status", "--format=json").stdout).items() >= STANDING.items()
    base = recall(Project(str(stored.root.resolve())), read_state(str(log_file())).base)
    assert base[1]["fee.py"] == ("file", b"def fee(n):\n    return n\n")

    agent = Player("claude", stored.root)
    agent.prompt("go on")
    assert agent.stop("It printed:\n```\n1 failed, 2 passed in 0.03s\n```").action == "allow"
    assert agent.edit("fee.py").action == "allow"
    assert "Green" in agent.stop().reason


def test_a_line_with_no_version_is_version_one(stored, command):
    log_file().write_text(log_file().read_text().replace('"format":1,', ""))
    assert json.loads(command(stored.root, "status", "--format=json").stdout).items() >= STANDING.items()


def newer(file):
    if file.suffix == ".jsonl":  # with a torn line, which must not be mended either
        file.write_text(file.read_text() + '{"format":2,"type":"novel"}\n{"format":2,"ty')
    else:
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    return file.read_bytes()


@pytest.mark.parametrize("name", ["conversation-*.jsonl", "project.jsonl", "*.tree", "conversation-*.fold"])
def test_a_newer_record_is_refused_and_left_as_it_is(stored, command, name):
    [file] = cache_folder().rglob(name)
    before, agent = newer(file), Player("claude", stored.root)
    stored.write({"fee.py": "x = 1\n"})

    for reply in (agent.prompt("go on"), agent.edit("fee.py"), agent.stop("All tests pass.")):
        assert (reply.action, "upgrade rebut" in reply.warning) == ("allow", True)
    for arguments in (["status"], ["report", "--model=none"]):
        done = command(stored.root, *arguments)
        assert (done.returncode, done.stdout, "upgrade rebut" in done.stderr) == (2, "", True)
    assert file.read_bytes() == before


def test_a_newer_kept_tree_is_refused(stored, command):
    newer(log_file().parent / "trees" / read_state(str(log_file())).base)
    done = command(stored.root, "report", "--model=none")
    assert (done.returncode, "upgrade rebut" in done.stderr) == (2, True)


def test_a_recorded_spec_opens_and_a_newer_one_is_neither_read_nor_replaced(repo, command, tmp_path):
    file = Path(shutil.copy(V1 / "rebut-spec.md", repo.root))
    assert command(repo.root, "spec").returncode == 0
    assert read_state(Project(str(repo.root.resolve())).log).spec["acceptance_criteria"] == "- fee(1) is 2"

    (tmp_path / "next.md").write_text(SPEC)
    assert command(repo.root, "spec", "../next.md").returncode == 0
    file.write_text(before := file.read_text().replace("format 1", "format 2"))
    for arguments in (["spec"], ["spec", "../next.md"], ["report", "--model=none"]):
        done = command(repo.root, *arguments)
        assert (done.returncode, "upgrade rebut" in done.stderr) == (2, True)
    assert file.read_text() == before


def test_a_receipt_opens_and_a_newer_one_is_refused(repo, command):
    repo.write({".codex/hooks.json": (V1 / "hooks.json").read_bytes()})
    before = newer(receipt := Path(shutil.copy(V1 / "rebut-init.json", repo.root / ".git")))
    done = command(repo.root, "init", "--remove")
    assert (done.returncode, "upgrade rebut" in done.stderr, receipt.read_bytes()) == (2, True, before)

    shutil.copy(V1 / "rebut-init.json", receipt)
    assert command(repo.root, "init", "--remove").returncode == 0
    assert (repo.root / ".codex/hooks.json").read_text() == '{"hooks": {}}\n'
