"""The research and verdict gates."""

import pytest

from support.hooks import FAILED, SILENT, Player

TASK = "Make fee() in fee.py return 2 when n is 1"
IMPOSSIBLE = "Streaming uploads through this proxy is impossible."


@pytest.fixture(params=["claude", "codex", "gemini"])
def speaker(request, project):
    """DSH does not pass on the closing message."""
    return Player(request.param, project.root)


def test_the_habits_come_at_the_start_and_after_compaction(agent):
    assert "Research first" in agent.start().note
    assert ("Research first" in agent.prompt(TASK).note) == (agent.name == "dsh")
    assert agent.start("resume") == SILENT
    assert "Research first" in agent.start("compact").note


@pytest.mark.parametrize(
    ("read", "nudged"), [("README.md", True), ("fee.py", False), ("tests/test_fee.py", False)]
)
def test_only_a_look_up_that_bears_on_the_file_counts(agent, read, nudged):
    agent.prompt(TASK)
    agent.read(read)
    agent.red()
    reply = agent.edit("fee.py")
    assert reply.action == "allow"
    assert ("Research" in reply.note) == nudged


def test_research_can_be_made_to_block(claude, project):
    project.commit({"rebut.toml": '[gates]\nresearch = "block"'})
    claude.prompt(TASK)
    claude.read("fee.py")
    claude.prompt("go on")
    assert claude.edit("fee.py").action == "deny"


def test_failures_draw_a_notice_and_then_advice(agent):
    agent.prompt(TASK)
    assert agent.shell("grep -r zzz .", "", 1) == SILENT
    first = agent.shell("cat nope.py", "cat: nope.py: No such file or directory", 1).note
    assert "tell the person" in first
    assert "known issues" not in first
    assert "known issues" in agent.shell("pip install nope", "ERROR", 1).note
    assert agent.shell("pip install nope", "ERROR", 1) == SILENT


@pytest.mark.parametrize(
    ("command", "output", "action"),
    [("cat README.md", "Hi", "block"), ("echo proxy streaming", "proxy streaming", "block"),
     ("grep -rn upload .", "", "allow"), ("cat nginx.conf", "proxy_request_buffering on;", "allow")],
)  # fmt: skip
def test_a_verdict_needs_evidence_on_its_subject(speaker, command, output, action):
    speaker.prompt("Can we do that?")
    speaker.shell(command, output)
    assert speaker.stop(IMPOSSIBLE).action == action


@pytest.mark.parametrize(
    "verdict", ["There is no race condition here.", "这里不存在竞态条件。", "Гонки здесь нет."]
)
def test_reading_what_the_task_names_is_evidence_for_this_turn(speaker, verdict):
    speaker.prompt("Is there a race in fee.py?")
    speaker.read("fee.py")
    assert speaker.stop(verdict) == SILENT
    speaker.prompt("Is there a race in fee.py?")
    assert speaker.stop(verdict).action == "block"


def test_a_verdict_that_names_nothing_is_about_the_task(speaker):
    for command, action in (("cat README.md", "block"), ("cat parser.py", "allow"), ("pytest", "allow")):
        speaker.prompt("Is there a bug in the parser?")
        speaker.shell(command, "some text")
        assert speaker.stop("No bug found.").action == action


def test_quoted_output_must_be_real(speaker):
    speaker.prompt("What do the tests say?")
    speaker.shell("pytest", f"\x1b[31m==== {FAILED} ====\x1b[0m", 1)
    assert speaker.stop("They say:\n```\n1 failed, 2 passed in 0.03s\n```") == SILENT
    assert "7 failed" in speaker.stop("They say:\n```\n7 failed, 2 passed in 0.03s\n```").reason


def test_a_claim_that_tests_pass_is_checked_against_the_log(speaker):
    def held(text):
        speaker.prompt("How are the tests?")
        return speaker.stop(text).action == "block"

    assert held("The tests pass.")
    speaker.red()
    assert held("The tests pass.")
    speaker.edit("tests/test_fee.py")
    speaker.shell("pytest -k fee", "1 passed in 0.1s")
    assert not held("The new test passes.")
    assert held("All tests pass.")
    speaker.green()
    assert not held("All tests pass.")
    speaker.edit("tests/test_fee.py", "y = 2\n")
    assert held("All tests pass.")


def test_done_without_any_tool_call_is_held(claude):
    claude.prompt(TASK)
    assert claude.stop("I fixed it, and it works now.").action == "block"


def test_one_hold_a_turn_and_six_a_conversation(speaker):
    actions = []
    for _ in range(8):
        speaker.prompt("Can we do that?")
        actions.append([speaker.stop(IMPOSSIBLE).action for _ in range(2)])
    assert actions == [["block", "allow"]] * 6 + [["allow", "allow"]] * 2


def test_a_withdrawn_verdict_is_not_read_again(speaker):
    speaker.prompt(TASK)
    speaker.red()
    speaker.edit("fee.py")
    speaker.stop("Nearly there.")
    speaker.green()
    assert speaker.stop("All tests pass.") == SILENT
