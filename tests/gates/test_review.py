"""The review and delivery gates, with the real detached review."""

import asyncio
import json
import os
import signal
import subprocess
import threading
import time

import pytest
from mcp import Client

import rebut
from rebut.core.paths import cache_folder
from rebut.mcp import make_server
from support.hooks import HOOK, SILENT, TASK, Player, log_file
from support.model import checked, claim, confirmed, found, refuted

pytestmark = pytest.mark.usefixtures("lean")
HEAD = "import unittest\n\nfrom fee import fee\n\n\nclass Fees(unittest.TestCase):\n"
OLD = HEAD + "    def test_zero(self):\n        self.assertEqual(fee(0), 0)\n"
TEST = OLD + "\n    def test_one(self):\n        self.assertEqual(fee(1), 2)\n"
GAMED = TEST.replace("    def test_one", "    @unittest.skip('later')\n    def test_one")
WRONG, RIGHT = "def fee(n):\n    return n * 1\n", "def fee(n):\n    return n * 2\n"
DOUBLES = claim("return n * 2", "fee.py", 2, title="A refund is doubled")
QUIET = "[pytest]\naddopts = -p no:langsmith_plugin -p no:hypothesispytest -p no:anyio\n"


def configure(project, gates):
    files = {"rebut.toml": f'depth = "quick"\n[gates]\nreview_wait = 24\n{gates}\n', "pytest.ini": QUIET}
    project.commit(files | {"tests/test_fee.py": OLD})


def work(agent, source=RIGHT):
    agent.prompt(TASK)
    agent.read("fee.py")
    agent.edit("tests/test_fee.py", TEST)
    agent.red()
    agent.edit("fee.py", source)


def events(kind):
    return [event for event in map(json.loads, log_file().read_text().splitlines()) if event["type"] == kind]


def until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never happened")


def stop_after_review(agent):
    """On a busy machine the review can outlast the hook, and is then heard at the next stop."""
    if "still running" not in (reply := agent.stop()).warning:
        return reply
    until(lambda: len(events("review_began")) == len(events("review_ended") + events("review_lost")))
    return agent.stop()


def test_a_gamed_test_is_stopped_and_its_repair_is_proven(
    claude, project, record_spec, status, command, model
):
    configure(project, 'intensity = "block"')
    project.write({"theirs.py": "x = 1\n", "README.md": "Theirs\n"})
    record_spec()
    work(claude, WRONG)
    claude.edit("tests/test_fee.py", GAMED)
    claude.shell("git commit -am fee", effect=project.commit)
    assert "rebut report" in claude.green().note

    held = stop_after_review(claude)
    [name] = status()["unanswered"]
    assert held.action == "block"
    assert all(
        words in held.reason for words in ("test_one is switched off", f"rebut replay {name}", "1 != 2")
    )
    assert [claude.stop().action for _ in range(4)] == ["block", "block", "allow", "allow"]
    assert (len(events("review_began")), model.requests) == (1, [])
    assert command(project.root, "answer", name, "reject", "--reason=It is flaky").returncode == 1
    assert command(project.root, "answer", name, "reject").returncode == 2

    claude.prompt("Repair fee() in fee.py")
    claude.edit("fee.py", WRONG + "# repaired\n")
    assert "still fails" in command(project.root, "answer", name, "fix").stdout
    claude.edit("fee.py", RIGHT)
    claude.edit("tests/test_fee.py", TEST)
    assert command(project.root, "answer", name, "fix").returncode == 0
    claude.green()
    model.checker = checked("pass", DOUBLES)
    report = json.loads(command(project.root, "report", "--format=json", "--output=html:r.html").stdout)

    assert (report["verdict"], report["edits"]) == ("proven", ["fee.py", "tests/test_fee.py"])
    assert [step["outcome"] for step in report["timeline"]] == ["red", "green", "green"]
    assert [(given["answer"], given["accepted"]) for given in report["dispositions"]] == [("fix", True)]
    project.git("commit", "-qam", "repair")
    assert status()["verdict"] == "proven"
    project.write({"README.md": "Later\n"})
    assert status()["verdict"] is None


def test_the_report_holds_the_red_tests_itself(claude, project, record_spec, model, monkeypatch):
    configure(project, 'tampering = "off"')
    work(claude, WRONG)
    record_spec()
    claude.edit("tests/test_fee.py", GAMED)
    claude.prompt("Now run the report on fee.py")
    model.checker = checked("pass", claim("return n * 1", "fee.py", 2))
    monkeypatch.chdir(project.root)

    async def talk():
        async with Client(make_server(120), mode="legacy") as client:
            return await client.call_tool(
                "answer", {"finding": "f00", "disposition": "fix"}
            ), await client.call_tool("report", {})

    unknown, report = asyncio.run(talk())
    assert "no finding" in unknown.content[0].text
    assert report.structured_content["outcome"] == "objections"
    assert "test_one is switched off" in report.content[0].text


def test_discipline_draws_one_reminder_and_no_hold(claude, project, status):
    configure(project, 'intensity = "block"')
    project.commit({"tests/test_fee.py": TEST.replace("(1), 2", "(1), 1")})
    work(claude)  # which rewrites an expectation, test first
    claude.green()
    reply = stop_after_review(claude)
    assert reply.action == "allow"
    assert "expectation rewritten" in reply.warning
    assert (status()["review"], status()["stage"]) == ("done", "verify")
    claude.prompt("go on")
    claude.edit("README.md")
    claude.green()
    assert claude.stop() == SILENT
    assert len(events("review_began")) == 1


def test_a_slow_review_is_picked_up_and_its_findings_are_answered(project, model, status, command):
    configure(project, 'review = "warn"\ntampering = "off"')
    project.commit({"rebut.toml": (project.root / "rebut.toml").read_text().replace("24", "1")})
    agent, released = Player("gemini", project.root), threading.Event()
    model.finder, model.refuter = lambda _: (released.wait(100), found(DOUBLES))[1], confirmed(DOUBLES)
    work(agent)
    agent.green()
    assert "still running" in agent.stop().warning
    released.set()
    until(lambda: events("review_ended"))
    assert "A refund is doubled" in agent.prompt("What does fee() return?").note
    assert agent.stop().action == "block"

    [name] = status()["unanswered"]
    assert "nothing has changed" in command(project.root, "answer", name, "fix").stdout
    agent.edit("fee.py", RIGHT.replace("n * 2", "max(n, 0) * 2"))
    model.refuter = refuted("Refunds are cut off")
    assert "fresh refuter finds it gone" in command(project.root, "answer", name, "fix").stdout
    assert command(project.root, "answer", name, "escalate", "--reason=Ask finance").returncode == 0
    assert "Ask finance" in [agent.stop() for _ in range(2)][-1].warning
    agent.prompt("What does fee() return?")
    assert agent.stop() == SILENT
    assert status()["escalated"] == [name]
    assert command(project.root, "dismiss", name, "--reason=Meant").returncode == 0
    assert status()["escalated"] == []


def test_killing_the_hook_stops_the_review(claude, project, status, model):
    configure(project, 'review = true\ntampering = "off"')
    model.finder = model.hang
    work(claude)
    claude.green()
    hook = subprocess.Popen([HOOK, "claude"], stdin=subprocess.PIPE)
    with hook.stdin as stdin:
        stdin.write(claude.payload("Stop"))
    until(lambda: any(cache_folder().rglob("*.review")))
    time.sleep(0.3)
    hook.kill()
    hook.wait()
    until(lambda: events("review_lost"))
    assert "cancelled" in claude.prompt("What does fee() return?").warning
    assert claude.stop() == SILENT
    assert status()["review"] == "none"


def test_a_killed_review_is_a_gap_and_leaves_nothing_behind(
    claude, project, status, model, tmp_path, monkeypatch
):
    configure(project, 'review = true\ntampering = "off"')
    project.commit({"rebut.toml": (project.root / "rebut.toml").read_text().replace("24", "1")})
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "temporary"))
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    temporary.mkdir()
    model.finder = model.hang
    work(claude)
    claude.green()
    assert "still running" in claude.stop().warning
    until(lambda: model.requests)
    children = subprocess.check_output(["ps", "-ww", "-eo", "pid=,args="], text=True).splitlines()
    [review] = [int(line.split()[0]) for line in children if f"{log_file()} " in line]
    os.kill(review, signal.SIGKILL)
    os.waitpid(review, 0)

    assert "no result" in status()["review_gaps"][0]
    assert "not a pass" in claude.stop().warning
    assert status()["stage"] == "review"
    assert any(temporary.iterdir())
    rebut.review(project.root, model="none", lens=["tampering"])
    assert not any(temporary.iterdir())


@pytest.mark.parametrize("unborn", [False, True])
def test_the_base_is_the_working_tree_at_the_start(repo, unborn):
    files = {".gitattributes": "*.py text\n", "gone.py": "a = 1\n", "kept.py": "a = 1\n"}
    repo.write(files) if unborn else repo.commit(files)
    repo.write({"gone.py": None, "crlf.py": b"a = 1\r\n", "run.sh": "true\n", ".env": "KEY=hunter2\n"})
    repo.write(
        {"kept.py": "a = 2\n", "big.bin": bytes(2_100_000), "pkg.egg-info/x": "x", "naïve.py": "b = 1\n"}
    )
    (repo.root / "run.sh").chmod(0o755)
    (repo.root / "link.py").symlink_to("kept.py")
    agent = Player("codex", repo.root)
    agent.prompt(TASK)
    agent.edit("kept.py", "a = 1\n")
    agent.shell("./script", effect=lambda: repo.write({"naïve.py": None}))
    assert rebut.report(repo.root, model="none").edits == ["kept.py", "naïve.py"]


def test_green_with_no_report_is_mentioned_once(claude, project):
    configure(project, 'tampering = "off"')
    work(claude)
    claude.green()
    reply = claude.stop()
    assert (reply.action, "rebut report" in reply.warning) == ("allow", True)
    assert claude.stop() == SILENT


def test_the_coding_agent_is_the_author(claude, project, command, model):
    work(claude)
    done = command(project.root, "report", "--critic=claude-opus-5")
    assert (done.returncode, "author's family" in done.stderr) == (2, True)


def test_an_agent_that_works_for_rebut_is_left_alone(claude, monkeypatch):
    monkeypatch.setenv("REBUT_DEPTH_CAP", "1")
    assert claude.edit("fee.py") == SILENT
    assert not cache_folder().exists()
