"""A full disk, a killed hook, hooks at once, and a folder that must not grow without end."""

import itertools
import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.paths import cache_folder
from rebut.core.settings import Settings
from rebut.core.spec import parse_spec, save_spec
from rebut.gates.kept import recall
from rebut.gates.log import Log, read_state
from rebut.gates.places import Project
from rebut.install import Installer
from support.hooks import HOOK, SILENT, SPEC, TASK, Player, log_file
from support.repos import Repo

DAY = 24 * 3600
WRITING = ("write", "BufferedWriter.write", "replace")
WROTE = {"tool_name": "Write", "tool_input": {"file_path": "fee.py"}, "tool_response": "ok"}


@contextmanager
def files_up_to(size):
    """As on a full disk, a write gets as far as it can and then fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def drafts(folder):
    return list(folder.rglob("*draft*"))


@pytest.mark.parametrize("room", [0, 20, 150])
def test_a_full_disk_warns_and_the_edit_is_seen_afterwards(edited, project, status, room):
    edited.green()
    project.write({"fee.py": "x = 2\n"})
    with files_up_to(log_file().stat().st_size + room):
        replies = [edited.send("PostToolUse", **WROTE), edited.stop()]
    assert {(reply.action, "did not check" in reply.warning) for reply in replies} == {("allow", True)}
    assert (status()["tests"], edited.stop().action) == ("stale", "block")
    edited.green()
    assert (edited.stop(), drafts(cache_folder())) == (SILENT, [])


def test_a_full_disk_leaves_the_users_files_whole(project, record_spec):
    record_spec()
    project.commit({".mcp.json": "{}"})
    with files_up_to(30):
        steps = Installer(Git(project.root), Settings()).install(["claude"])
        with pytest.raises(UsageError, match="it is as it was"):
            save_spec(str(project.root / "rebut-spec.md"), parse_spec(SPEC), "zh")
    assert {step.verb for step in steps} == {"skipped"}
    assert project.git("status", "--porcelain") == ""


def killed_at(count, act):
    """Whether `act` got as far as its call number `count` that writes, at which it is killed."""
    if not (child := os.fork()):
        calls = itertools.count(1)

        def watch(_frame, event, function):
            writes = event == "c_call" and function.__qualname__ in WRITING
            if writes and next(calls) == count:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(watch)
        try:
            act()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_hook_that_is_killed_at_any_write_hides_no_edit_and_leaves_nothing(edited, project):
    for count in itertools.count(1):
        edited.prompt("go on")
        edited.green()
        project.write({"fee.py": f"x = {count + 1}\n"})
        if not killed_at(count, lambda: edited.send("PostToolUse", **WROTE)):
            break
        assert (edited.stop().action, drafts(cache_folder())) == ("block", []), count
    assert count > 6


def test_a_pass_does_not_outlive_the_memory_of_its_tree(edited, project, status):
    edited.green()
    Path(f"{log_file()}.tree").write_bytes(b"")
    project.write({"fee.py": "x = 2\n"})
    assert (status()["tests"], edited.stop().action) == ("none", "block")


def test_a_git_that_hangs_is_ended_with_the_hooks_time(edited, tmp_path, monkeypatch):
    # It fills the pipe first, so the hook is known to be reading when its time is up.
    script = f"echo $$ > {tmp_path}/pid; head -c 200000 /dev/zero; kill -s ALRM $PPID; exec sleep 60"
    (tmp_path / "git").write_text(f"#!/bin/sh\n{script}")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    reply = edited.stop()
    assert (reply.action, "took over" in reply.warning) == ("allow", True)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_parallel_hooks_lose_no_event_while_the_log_is_compacted(project, tmp_path):
    hooks = []
    for name in ("one", "two"):
        player = Player("claude", project.root, name)
        player.start()
        with log_file(name).open("a") as file:
            print(json.dumps({"format": 1, "type": "start", "source": "x" * 3_999_000}), file=file)
        (tmp_path / name).write_bytes(player.payload("PostToolUse", **WROTE))
    for name in ("one", "two") * 6:
        with (tmp_path / name).open() as stdin:
            hooks.append(subprocess.Popen([HOOK, "claude"], stdin=stdin, stdout=subprocess.PIPE))
    assert {hook.communicate()[0] for hook in hooks} == {b""}
    for name in ("one", "two"):
        assert (read_state(str(log_file(name))).task_tools, log_file(name).stat().st_size < 9000) == (6, True)


def test_a_conversation_is_not_held_for_anothers_edit(claude, project):
    other = Player("codex", project.root, "two")
    other.prompt("What does fee() return?")
    claude.prompt(TASK)
    claude.red()
    claude.edit("fee.py")
    assert other.shell("./describe") == other.stop() == SILENT
    assert claude.stop().action == "block"

    claude.green()
    other.prompt("go on")
    other.shell("./rewrite", effect=other.writes("fee.py", "x = 2\n"))
    assert other.stop().action == claude.stop().action == "block"


def test_anothers_deletion_excuses_no_later_one(claude, project):
    fee, other = project.root / "fee.py", Player("claude", project.root, "two")
    for player in (claude, other):
        player.prompt(TASK)
        player.read("fee.py")
    claude.red()
    claude.shell("rm fee.py", effect=fee.unlink)
    assert other.shell("./describe") == other.stop() == SILENT

    project.git("checkout", "fee.py")
    other.prompt("go on")
    other.shell("./clean-up", effect=fee.unlink)
    assert "Green" in other.stop().reason


def test_a_long_conversation_keeps_its_state_in_bounded_files(claude, record_spec, status, monkeypatch):
    monkeypatch.setattr("rebut.gates.log._MOST_BYTES", 6000)
    monkeypatch.setattr("rebut.gates.traces._MOST_SEARCHED", 4000)
    monkeypatch.setattr("rebut.gates.traces._MOST_KEPT", 8000)
    claude.prompt("make it better")
    record_spec()
    claude.red()
    for _ in range(40):
        claude.tool("Read", {"file_path": "README.md"}, {"tool_response": "word " * 200})
    claude.read("fee.py")
    for _ in range(4):
        claude.tool("Read", {"file_path": "README.md"}, {"tool_response": "word " * 200})
    assert claude.edit("fee.py") == SILENT
    assert max(file.stat().st_size for file in log_file().parent.glob("conversation-*")) < 9000
    Path(f"{log_file()}.fold").unlink()
    assert status().items() >= {"spec": "recorded", "red": True, "changed": ["fee.py"]}.items()


def days_pass(days):
    for path in cache_folder().rglob("*"):
        os.utime(path, (time.time(), path.stat().st_mtime - days * DAY))


def conversations():
    return sorted(file.name.split("-")[1] for file in cache_folder().rglob("conversation-*.jsonl"))


def test_pruning_takes_idle_conversations_and_spares_what_is_needed(project, command, status, tmp_path):
    switched, waiting, forgotten = (Repo(tmp_path / name) for name in ("switched", "waiting", "forgotten"))
    command(switched.root, "off")
    command(waiting.write({"rebut-spec.md": SPEC}).root, "spec")
    Player("claude", forgotten.root, "gone").prompt(TASK)
    idle, live = Player("claude", project.root, "idle"), Player("claude", project.root, "live")
    for player in (idle, live):
        project.write({"fee.py": f"start = '{player.conversation}'\n"})
        player.prompt(TASK)
        player.red()
    live.edit("fee.py")

    for _ in range(2):
        days_pass(16)
        live.prompt("go on")

    assert conversations() == ["live"]
    assert [file.name[:4] for file in (cache_folder() / "gates/conversations").iterdir()] == ["live"]
    assert not Path(Project(str(forgotten.root)).folder).exists()
    assert len(list(log_file().parent.glob("trees/*"))) == 2
    base = recall(Project(str(project.root)), read_state(str(log_file())).base)
    assert (base[1]["fee.py"][1], status()["changed"]) == (b"start = 'live'\n", ["fee.py"])
    assert "are off" in command(switched.root, "status").stdout
    assert "Spec: recorded" in command(waiting.root, "status").stdout


def test_past_its_size_the_folder_loses_the_longest_idle_and_nothing_live_or_newer(project):
    for name in ("newer", "first", "second", "live"):
        days_pass(2)
        Player("claude", project.root, name).start()
        with Path(f"{log_file(name)}.traces").open("wb") as file:
            file.truncate(200_000_000)
    log_file("newer").write_text('{"format":2}\n')
    os.utime(log_file("newer"), (0, 0))
    Player("claude", project.root, "live").prompt(TASK)
    assert conversations() == ["live", "newer", "second"]


def test_pruning_that_is_held_up_does_not_cost_the_decision(claude, project, monkeypatch):
    monkeypatch.setattr("rebut.hook._MOST_SECONDS_TO_PRUNE", 1)
    Player("claude", project.root, "busy").start()
    days_pass(2)
    claude.start()
    with log_file("one").open("a") as file:
        file.write("torn")
    with Log(str(log_file("busy"))):
        warning = claude.prompt(TASK).warning
    assert "was cut short or damaged" in warning
