"""The grill, red and green gates."""

import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rebut
from support import shop
from support.hooks import AGENTS, FAILED, PASSED, SILENT, TASK, Player
from support.model import confirmed, found

VAGUE = "make it better"


def test_the_whole_loop_under_block(agent, record_spec, status):
    agent.prompt(VAGUE)
    agent.read("fee.py")
    assert (reply := agent.edit("fee.py")).action == "deny"
    assert "rebut spec" in reply.reason
    record_spec()
    assert "pytest" in agent.edit("fee.py").reason
    assert agent.edit("tests/test_fee.py") == SILENT
    agent.red()
    assert agent.edit("fee.py") == SILENT
    assert agent.stop().action == "block"
    agent.green()
    assert agent.stop("Done. All tests pass.") == SILENT
    assert status()["tests"] == "suite"


def test_discipline_docs_and_questions_draw_nothing(agent):
    agent.start()
    agent.prompt("What does fee() return?")
    replies = [agent.read("fee.py"), agent.stop("It returns its argument.")]
    replies += [
        agent.prompt("improve the docs"),
        agent.edit("README.md"),
        agent.stop("Done, the README is updated."),
    ]
    replies += [agent.prompt(TASK), agent.read("fee.py"), agent.edit("tests/test_fee.py"), agent.red()]
    replies += [agent.edit("fee.py"), agent.green(), agent.edit("fee.py", "y = 2\n"), agent.green()]
    replies += [agent.edit("docs/fees.md"), agent.stop("Fixed. The tests pass:\n```\n3 passed in 0.02s\n```")]
    assert set(replies) == {SILENT}


def test_remind_notes_once_and_holds_once(agent, project):
    project.commit({"rebut.toml": None})
    agent.prompt(VAGUE)
    first = agent.edit("fee.py")
    assert first.action == "allow"
    assert all(word in first.note for word in ("Grill", "Red", "Research"))
    assert agent.edit("fee.py", "y = 2\n") == SILENT
    assert [agent.stop().action for _ in range(3)] == ["block", "allow", "allow"]


def test_warn_asks_where_it_can_and_a_yes_lasts(agent, project):
    project.commit({"rebut.toml": '[gates]\nintensity = "warn"'})
    agent.prompt(TASK)
    can_ask = agent.name in ("claude", "dsh")
    assert agent.edit("fee.py").action == ("ask" if can_ask else "deny")
    agent.edit("tests/test_fee.py")
    assert agent.edit("fee.py", approve=True).action == ("ask" if can_ask else "deny")
    assert agent.edit("other.py").action == ("allow" if can_ask else "deny")


def test_only_a_new_task_reopens_the_grill(agent, record_spec):
    agent.prompt(VAGUE)
    record_spec()
    agent.red()
    for prompt in ("yes, go on", "<task-notification>make it nicer</task-notification>"):
        agent.prompt(prompt)
        assert agent.edit("fee.py").action == "allow"
    agent.prompt("now improve the performance")
    assert "Grill" in agent.edit("fee.py").reason
    agent.prompt("just do it")
    assert "Red" in agent.edit("fee.py").reason


def test_a_question_does_not_end_an_unfinished_task(edited):
    edited.prompt("Why did you make it return a constant?")
    edited.prompt("ok, go on")
    assert edited.edit("fee.py", "y = 2\n").action == "allow"
    edited.green()
    edited.prompt("Can you make it faster?")
    edited.prompt("ok, go on")
    assert "Grill" in edited.edit("fee.py").reason


def test_a_spec_is_one_conversations_until_another_takes_it_up(claude, project, record_spec, command):
    other = Player("codex", project.root, "two")
    other.prompt(VAGUE)
    claude.prompt(VAGUE)
    claude.shell("rebut spec ../spec.md", "Spec recorded in rebut-spec.md", effect=record_spec)
    assert "Grill" in other.edit("fee.py").reason
    assert command(project.root, "spec").returncode == 0
    assert "Red" in other.edit("fee.py").reason
    later = Player("gemini", project.root, "three")
    later.prompt("continue")
    assert "Red" in later.edit("fee.py").reason


def test_a_spec_may_come_before_its_task(claude, record_spec):
    for _ in range(2):
        record_spec()
        claude.prompt(VAGUE)
        assert "Red" in claude.edit("fee.py").reason
        claude.stop()


@pytest.mark.parametrize(
    ("command", "output", "code", "is_red"),
    [
        ("python tests/test_fee.py", "AssertionError", 1, True),
        ("make test", "make: *** [test] Error 1", 2, True),
        ("pytest | tail", FAILED, 0, True),
        ("pytest || true", FAILED, 0, True),
        ("pytest", "bash: pytest: command not found", 127, False),
        ("pytest", "no tests ran in 0.01s", 5, False),
        ("pytest && ruff check", PASSED, 1, False),
        ("cd nope && pytest", "bash: cd: nope: No such file or directory", 1, False),
        ("pytest >/dev/null; echo '1 failed'", "1 failed", 0, False),
        ("cd .. && pytest", FAILED, 1, False),
        ("pytest ../test_scratch.py", FAILED, 1, False),
        ("false", "", 1, False),
    ],
)
def test_what_counts_as_red(project, command, output, code, is_red):
    for agent in (Player(name, project.root, name) for name in AGENTS):
        agent.shell(command, output, code)
        assert (agent.shell("sed -i s/n/m/ fee.py").action == "allow") == is_red, agent.name


def test_red_is_a_tasks_own_unless_the_failure_is_fresh(claude):
    claude.prompt("Add a test to tests/test_fee.py that fee(1) returns 2")
    claude.red()
    claude.prompt(TASK)
    assert claude.edit("fee.py").action == "allow"
    claude.prompt("Rename fee() in fee.py to charge()")
    assert claude.edit("fee.py").action == "deny"


def test_what_is_not_source_can_always_be_edited(claude, project):
    claude.prompt(VAGUE)
    for path in ("tests/test_new.py", "docs/a.md", "../scratch.py"):
        assert claude.edit(path).action == "allow"
    for command in (
        "ls",
        "cd .. && echo 1 > scratch.py",
        "cd tests && echo 1 > helper.py",
        "echo 1 > ~/a.py",
    ):
        assert claude.shell(command).action == "allow"
    (project.root.parent / "link.py").symlink_to(project.root / "fee.py")
    for command in ("echo 1 > ../link.py", "sed -i s/a/b/ *.py", "(cd .. && ls); echo 1 > fee.py"):
        assert claude.shell(command).action == "deny"
    claude.cwd = project.root.parent
    assert claude.edit("fee.py").action == "deny"


def test_a_confirmed_finding_is_red_while_it_is_open(claude, project, status, model):
    project.commit({"shop.py": shop.BEFORE}).write({"shop.py": shop.AFTER})
    model.finder, model.refuter = found(shop.BOUNDARY), confirmed(shop.BOUNDARY)
    [finding] = rebut.review(project.root, lens=["correctness"]).confirmed
    assert status()["findings"] == [finding.id]
    claude.prompt(TASK)
    project.write({".rebut/dismissed.toml": f'[[dismissed]]\nid = "{finding.id}"'})
    assert claude.edit("fee.py").action == "deny"
    project.write({".rebut/dismissed.toml": None})
    assert claude.edit(finding.file).action == "allow"
    assert claude.edit("fee.py", "y = 2\n").action == "allow"
    claude.prompt("Rename fee() in fee.py to charge()")
    assert claude.edit("fee.py").action == "deny"


@pytest.mark.parametrize(
    ("run", "output", "tests"),
    [
        ("pytest | tail -1", PASSED, "suite"),
        ("pytest tests/test_fee.py::test_fee", "1 passed in 0.1s", "partial"),
        ("pytest | tail", FAILED, "failing"),
        ("pytest | head -1", "collected 3 items", "stale"),
        ("pytest >/dev/null; echo '3 passed'", "3 passed", "stale"),
        ("pytest &", "", "stale"),
        ("go test ./...", "?   shop [no test files]\nno tests to run", "stale"),
    ],
)
def test_what_counts_as_green(edited, status, run, output, tests):
    edited.shell(run, output)
    assert status()["tests"] == tests
    assert (edited.stop().action == "allow") == (tests in ("suite", "partial"))


def test_one_passing_test_does_not_undo_a_failing_suite(edited):
    edited.red()
    edited.shell("pytest -k other", "1 passed in 0.1s")
    assert "fail" in edited.stop().reason


def test_a_background_start_and_a_missing_transcript_are_not_green(edited, project):
    edited.tool("Bash", {"command": "pytest"}, {"tool_response": {"stdout": "", "backgroundTaskId": "b"}})
    Player("codex", project.root).tool("Bash", {"command": "make test"}, {"tool_response": "running\n"})
    assert edited.stop().action == "block"


@pytest.mark.parametrize(
    ("path", "stale"),
    [("fee.py", True), ("new.py", True), ("tests/test_fee.py", True), ("tox.ini", True), ("README.md", False),
     ("rebut-spec.md", False), ("rebut-report.html", False), ("tests/__pycache__/a.pyc", False), ("out.json", False)],
)  # fmt: skip
def test_an_edit_by_any_route_makes_a_pass_stale(edited, path, stale):
    edited.green()
    edited.writes(path, "z = 3\n")()
    assert (edited.stop().action == "block") == stale


@pytest.mark.parametrize(
    ("command", "action"),
    [("sed -i s/1/2/ fee.py && pytest", "allow"), ("ruff format . && pytest", "allow"), ("pytest", "block"),
     ("pytest && sed -i s/1/2/ fee.py", "block"), ("pytest && echo 1 >> fee.py", "block")],
)  # fmt: skip
def test_an_edit_in_the_same_command_counts_in_its_order(edited, command, action):
    edited.shell(command, PASSED, effect=edited.writes("fee.py", "x = 2\n"))
    assert edited.stop().action == action


def test_a_commit_neither_spoils_a_pass_nor_hides_an_edit(edited, project):
    edited.green()
    edited.shell("git commit -am fee", effect=project.commit)
    assert edited.stop() == SILENT
    edited.prompt("go on")
    edited.shell("./script", effect=lambda: project.commit({"fee.py": "x = 9\n"}))
    assert edited.stop().action == "block"


def test_the_persons_edits_and_a_checkout_are_not_the_turns(claude, project):
    project.git("branch", "old")
    project.commit({"fee.py": "x = 5\n"})
    claude.prompt("Hello?")
    claude.stop()
    project.write({"theirs.py": "x = 1\n"})
    claude.prompt("Switch to the branch old")
    claude.shell("git checkout old", effect=lambda: project.git("checkout", "old"))
    assert claude.stop() == SILENT


def test_an_edit_that_no_command_named_is_pointed_out(claude):
    claude.prompt(TASK)
    assert "Red" in claude.shell("python rewrite.py", effect=claude.writes("fee.py", "x = 2\n")).note
    claude.green()
    first, second = claude.stop(), claude.stop()
    assert (first.action, second.action) == ("block", "allow")
    assert "before any test had failed" in first.reason
    assert "fee.py" in first.warning


def test_a_stop_is_held_a_bounded_number_of_times(agent, status):
    agent.prompt(TASK)
    agent.red()
    agent.edit("fee.py")
    replies = [agent.stop() for _ in range(10)]
    assert [reply.action for reply in replies] == ["block"] * 3 + ["allow"] * 7
    assert "unproven" in replies[-1].warning
    assert status()["unproven"]
    agent.prompt("What does fee() return?")
    assert agent.stop() == SILENT


def test_a_repository_that_git_refuses_is_reported_and_watched(edited, project):
    edited.green()
    (project.root / ".git/HEAD").write_text("broken")
    assert "git status fails" in edited.edit("new.py").warning
    assert edited.stop().action == "block"


@pytest.mark.parametrize("unborn", [False, True])
def test_without_git_or_a_commit(claude, project, unborn):
    shutil.rmtree(project.root / ".git")
    if unborn:
        project.git("init")
    claude.prompt(TASK)
    assert claude.edit("fee.py").action == "deny"
    claude.red()
    claude.edit("fee.py")
    assert claude.stop().action == "block"
    claude.green()
    claude.shell("sed -i s/1/2/ fee.py", effect=claude.writes("fee.py", "x = 2\n"))
    assert claude.stop().action == "block"
    claude.green()
    if unborn:
        project.commit()
    assert claude.stop() == SILENT


STEPS = st.lists(st.sampled_from(["a", "b", "none", "stage", "commit", "pass", "pass", "look"]), max_size=10)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=STEPS)
def test_a_stop_is_held_just_when_the_tree_is_new_and_unproven(project, tmp_path_factory, steps):
    project.commit({"fee.py": "a"})
    player = Player("claude", project.root, tmp_path_factory.mktemp("run").name)
    player.prompt(TASK)
    player.red()
    content, proven = "a", None
    for step in steps:
        if step in ("a", "b", "none"):
            content = step
            (project.root / "fee.py").write_text(step)
            project.write({"fee.py": None} if step == "none" else {})
        elif step == "pass":
            player.green()
            proven = content
        else:
            {"stage": lambda: project.git("add", "-A"), "commit": project.commit}.get(
                step, lambda: player.shell("./x")
            )()
    assert (player.stop().action == "block") == (content not in ("a", proven))
