import json
import os
import shutil
import sys
import threading

import pytest

import rebut
from support.building import (
    OLD_TESTS,
    QUICK,
    blueprint_text,
    code_of,
    honest,
    is_red,
    number_of,
    passes,
    project,
    red_of,
    work,
)
from support.model import Call, checked, claim, confirmed, found, refuted


@pytest.fixture
def model(model):
    model.coder, model.checker = honest, passes
    return model


def build(repo, text=None, files=None, **options):
    return rebut.build(project(repo, text or blueprint_text(), files), **QUICK | options)


def after_red(green):
    return lambda request: honest(request) if is_red(request) else green(request)


def state_of(repo):
    index = (repo.root / ".git/index").read_bytes()
    return index, repo.git("rev-parse", "HEAD"), repo.git("--no-optional-locks", "status", "--porcelain")


def test_items_are_built_side_by_side_to_a_green_branch(repo, model, command):
    project(repo, blueprint_text(2, {2: "- Risk: high"}))
    repo.write({"notes.txt": "mine"})
    both = threading.Barrier(2, timeout=60)

    def coder(request):
        if is_red(request):
            both.wait()
        return honest(request)

    model.coder, model.critic, before = coder, found(), state_of(repo)
    arguments = ["--depth", "quick", "--lens", "correctness", "--verify", "single"]
    done = command(repo.root, "pd", *arguments, "--critic", "deepseek-v4", "--format", "json")
    record = json.loads(done.stdout)
    assert (done.returncode, record["converged"], record["dod_satisfied"]) == (0, True, True), done.stdout
    assert (record["rightness"], record["tests"]["passed"]) == ("human_confirm_required", 4)
    assert state_of(repo) == before
    [criticised] = (request for request in model.requests if request.body["model"] == "deepseek-v4")
    assert "+ def times2" in criticised.text
    assert repo.git("diff", "--name-only", "HEAD", record["branch"]).split() == [
        "rebut-blueprint.md", "shop/m1.py", "shop/m2.py", "tests/test_m1.py", "tests/test_m2.py",
    ]  # fmt: skip
    assert repo.git("fsck", "--unreachable") == ""
    assert not any("mine" in request.text.split() for request in model.requests)


def test_a_coder_that_deletes_a_test_is_stopped(repo, model):
    gutted = {"tests/test_shop.py": OLD_TESTS.partition("\n    def test_name")[0]}
    model.coder = after_red(lambda _: work(code_of(1) | gutted))
    record = build(repo)
    assert (record.items[0].status, record.branch, record.exit_status) == ("escalated", None, 1)
    assert "test_name was deleted" in record.items[0].reason
    assert not model.asked("finder")


def test_a_coder_that_deletes_its_own_red_test_is_stopped(repo, model):
    [(file, easy)] = red_of(1).items()
    hard = f"{easy}\n    def test_text(self):\n        self.assertRaises(TypeError, times1, 'a')\n"
    model.coder = lambda request: work({file: hard} if is_red(request) else code_of(1) | {file: easy})
    [item] = build(repo).items
    assert (item.status, "test_text was deleted" in item.reason) == ("escalated", True), item


def test_an_item_may_delete_the_tests_that_it_drops(repo, model):
    gone = {
        "tests/test_shop.py": OLD_TESTS.partition("\n    def test_name")[0],
        "shop/__init__.py": 'NAME = "store"\n\n\ndef fee():\n    return 5\n',
    }
    model.coder = after_red(lambda _: work(code_of(1) | gone))
    record = build(repo, blueprint_text(fields={1: "- Drops: test_name\n- Files: shop/__init__.py"}))
    assert (record.outcome, record.tests.passed) == ("clean", 2), record
    assert "may delete the tests test_name" in model.asked("checker")[0].text


def test_a_test_that_failed_before_cannot_be_deleted_for_a_green_branch(repo, model):
    model.coder = after_red(lambda _: work(code_of(1) | {"tests/test_shop.py": OLD_TESTS}))
    failing = f"{OLD_TESTS}\n    def test_free(self):\n        self.assertEqual(shop.fee(), 0)\n"
    [item] = build(repo, files={"tests/test_shop.py": failing}).items
    assert (item.status, "test_free" in item.reason) == ("escalated", True), item


def test_an_item_does_not_converge_where_no_test_can_run(repo, model):
    files = {"tests/test_shop.py": f"import no_such_package\n{OLD_TESTS}"}
    record = build(repo, blueprint_text(fields={1: "- New tests: none"}), files)
    assert (record.converged, record.exit_status, model.asked("finder")) == (False, 3, [])
    assert "no_such_package" in record.gaps[0]


def test_code_that_no_test_runs_goes_back_under_min_coverage(repo, model):
    spare = {"shop/m1.py": code_of(1)["shop/m1.py"] + "\n\ndef spare():\n    return 0\n"}
    model.coder = after_red(lambda r: work(code_of(1) if "not 90%" in r.text else spare))
    record = build(repo, files={"rebut.toml": "min_coverage = 90\n"})
    assert record.items[0].rounds[1].failures == ["coverage: the tests run 50% of the changed lines, not 90%"]
    assert (record.dod_satisfied, record.tests.changed_lines_covered) == (True, 100)


def test_a_coder_cannot_edit_the_blueprint_or_leave_its_item(repo, model):
    paths = ["rebut-blueprint.md", "rebut.toml", "../out.py", "shop/__init__.py", "shop/m1.py"]
    model.coder = lambda _: work(dict.fromkeys(paths, "x = 1\n"))
    record = build(repo, blueprint_text(fields={1: "- Files: rebut-blueprint.md, rebut.toml"}))
    [item] = record.items
    assert (item.status, len(item.rounds), record.branch) == ("escalated", 3, None)
    reasons = ["is frozen", "not yours", "outside the repository", "may change only", "tests come first"]
    assert all(reason in failure for reason, failure in zip(reasons, item.rounds[0].failures, strict=True))


def test_one_failure_three_times_escalates_and_skips_the_dependants(repo, model):
    model.coder = after_red(lambda r: work({"shop/m1.py": "\n" * int(r.label[3]) + "times1 = abs\n"}))
    record = build(repo, blueprint_text(2, {2: "- After: I1"}))
    assert [(item.status, len(item.rounds)) for item in record.items] == [("escalated", 4), ("skipped", 0)]
    assert "the same failure came 3 times" in record.breakers[0]
    assert "10 != 20" in model.asked("coder")[-1].text
    assert repo.git("branch", "--list", "rebut/*") == ""


def test_eight_rounds_split_an_item_and_then_give_it_up(repo, model):
    text = blueprint_text(2).partition("### I2")[0].replace("Criteria: A1", "Criteria: A1, A2")
    model.coder = lambda request: work({f"elsewhere/{'x' * int(request.label[3])}.py": ""})
    [item] = build(repo, text).items
    assert item.status == "given_up"
    assert [step.item for step in item.rounds] == ["I1"] * 8 + ["I1a"] * 8


def test_the_halves_of_a_split_item_land_as_one_commit(repo, model):
    text = blueprint_text(2).partition("### I2")[0].replace("Criteria: A1", "Criteria: A1, A2\n- Files: shop")

    def coder(request):
        if n := {"I1a": 1, "I1b": 2}.get(request.label[1]):
            return work((red_of if is_red(request) else code_of)(n))
        return work({f"elsewhere/{'x' * int(request.label[3])}.py": "", "tests/test_left.py": ""})

    model.coder = coder
    record = build(repo, text)
    [item] = record.items
    assert (record.dod_satisfied, record.tests.passed, len(item.criteria)) == (True, 4, 2), record
    assert repo.git("diff", "--name-only", f"{record.branch}^", record.branch).split() == [
        "shop/m1.py", "shop/m2.py", "tests/test_m1.py", "tests/test_m2.py",
    ]  # fmt: skip


def test_tests_that_pass_at_once_are_not_red(repo, model):
    model.coder = work({"tests/test_more.py": OLD_TESTS})
    assert "no new test fails" in build(repo).items[0].reason


def test_drift_never_converges_and_cannot_be_rolled_for_again(repo, model):
    model.checker = lambda r: (
        checked("fail", failing=["Scope"]) if len(model.asked("checker")) == 1 else passes(r)
    )
    record = build(repo, no_cache=True)
    assert "drift from Scope" in record.items[0].reason
    assert (record.converged, record.branch) == (False, None)


@pytest.mark.parametrize(("second", "status"), [("refuted", "converged"), ("confirmed", "escalated")])
def test_a_rejected_finding_goes_to_a_fresh_refuter(repo, model, second, status):
    doubt = claim("return x * 2", "shop/m1.py", 2)
    model.finder = found(doubt)
    model.refuter = lambda r: refuted() if "objects" in r.text and second == "refuted" else confirmed(doubt)

    def green(request):
        finding = request.text.partition(", finding ")[2].partition(")")[0]
        return work(code_of(1), dispositions=[{"finding": finding, "answer": "reject", "reason": "As asked"}])

    model.coder = after_red(green)
    [item] = build(repo).items
    assert (item.status, item.dispositions[0].accepted) == (status, second == "refuted")


def test_a_rejection_does_not_excuse_another_defect_on_the_same_line(repo, model):
    doubt, other = (claim("return x * 2", "shop/m1.py", 2, title) for title in ("A doubt", "A defect"))
    model.finder = lambda r: found(other if "# doubled" in r.text else doubt)
    model.refuter = lambda r: refuted() if "objects" in r.text else confirmed(doubt)

    def green(request):
        finding = request.text.partition(", finding ")[2].partition(")")[0]
        code = {"shop/m1.py": code_of(1)["shop/m1.py"] + "# doubled\n" * bool(finding)}
        answer = "escalate" if "A defect" in request.text else "reject"
        return work(code, dispositions=[{"finding": finding, "answer": answer}])

    model.coder = after_red(green)
    [item] = build(repo).items
    assert (item.status, [entry.title for entry in item.dispositions]) == (
        "escalated",
        ["A doubt", "A defect"],
    )


def test_a_merge_conflict_is_named_and_the_other_item_stands(repo, model):
    both = threading.Barrier(2, timeout=60)

    def coder(request):
        n = number_of(request)
        if not is_red(request):
            return honest(request)
        both.wait()
        return work({"tests/test_new.py": red_of(n)[f"tests/test_m{n}.py"]})

    model.coder = coder
    record = build(repo, blueprint_text(2))
    loser, winner = sorted(record.items, key=lambda item: item.status)
    assert f"{loser.id} conflicts with {winner.id} in tests/test_new.py" in loser.reason
    assert (winner.status, record.tests.passed, record.dod_satisfied) == ("converged", 3, False)


def test_tools_act_in_order_with_a_check_on_each_edit(repo, model):
    def green(request):
        calls = [
            Call("write", {"path": "shop/m1.py", "content": code_of(1, "TODO")["shop/m1.py"]}),
            Call("run", {"command": "sed -i s/TODO/2/ shop/m1.py; echo junk > shop/__init__.py"}),
            Call("read", {"path": "shop/m1.py"}),
        ]
        return work() if any(message["role"] == "tool" for message in request.messages) else calls

    model.coder = after_red(green)
    record = build(repo, files={"rebut.toml": '[checks.todo]\nrun = "! grep TODO {files}"\nfiles = "*.py"\n'})
    wrote, _, read = (message["content"] for message in model.asked("coder")[-1].messages[-3:])
    assert "The check todo fails" in wrote
    assert "return x * 2" in read
    assert (record.dod_satisfied, record.items[0].files) == (True, ["shop/m1.py", "tests/test_m1.py"])


CODING_AGENT = """
import json, os, sys
prompt = sys.stdin.read()
files = RED if "They must fail" in prompt else GREEN
[(path, content)] = files.items()
open("shop/__init__.py", "w").close()
answer = {"summary": "Done."} if os.path.exists(path) else {"use_write": [{"path": path, "content": content}]}
print(json.dumps({"type": "result", "subtype": "success", "result": "", "usage": {}, "structured_output": answer}))
"""


def test_a_coding_agent_sees_its_work_and_changes_it_only_through_the_tools(
    repo, model, tmp_path, monkeypatch
):
    file, folder = project(repo, blueprint_text()), tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    (folder / "claude").write_text(
        f"#!{sys.executable} -S\nRED, GREEN = {red_of(1)}, {code_of(1)}{CODING_AGENT}"
    )
    (folder / "claude").chmod(0o755)
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC"))]:
        monkeypatch.delenv(name)
    for name in ("PATH", "HOME", "CLAUDE_CONFIG_DIR"):  # so that no real agent, or its settings, is in reach
        monkeypatch.setenv(name, str(folder))
    record = rebut.build(file, roles={"coder": {"model": "claude:"}}, **QUICK)
    assert (record.dod_satisfied, record.items[0].files) == (True, ["shop/m1.py", "tests/test_m1.py"]), record


@pytest.mark.parametrize("run", ["no-such-linter {files}", "python -m no_such_checker"])
def test_a_missing_tool_is_a_gap_before_any_call(repo, model, run):
    record = build(repo, files={"rebut.toml": f'[checks.lint]\nrun = "{run}"\n'})
    assert (record.exit_status, model.requests) == (3, [])
    assert "the check lint did not run" in record.gaps[0]


def test_a_spent_budget_ends_the_run_and_the_next_resumes_it(repo, model):
    record = build(repo, max_calls=1)
    assert (record.exit_status, len(model.requests)) == (3, 1)
    assert "max_calls = 1" in record.breakers[0]
    assert record.items[0].status == "incomplete"
    repo.git("branch", "rebut/blueprint")
    again = rebut.build(repo.root / "rebut-blueprint.md", **QUICK)
    assert (again.dod_satisfied, again.usage.cache_hits, again.branch) == (True, 1, "rebut/blueprint-2")


def test_a_resumed_build_asks_only_what_is_left_and_takes_up_its_branch(repo, model):
    """The third item must not start from whatever has landed, which differs between the two runs."""
    file, second_checked = project(repo, blueprint_text(3, {3: "- After: I1"})), threading.Event()

    def coder(request):
        assert number_of(request) != 1 or second_checked.wait(60)
        return honest(request)

    def checker(request):
        second_checked.set()
        return "No verdict." if "+ def times3" in request.text else passes(request)

    model.coder, model.checker = coder, checker
    assert rebut.build(file, branch="work", **QUICK).exit_status == 3
    assert "shop/m2.py\n" not in model.asked("coder")[-1].text
    repo.git("worktree", "add", repo.root.parent / "elsewhere", "work")
    with pytest.raises(rebut.UsageError, match="the branch work exists"):
        rebut.build(file, branch="work", **QUICK)
    repo.git("worktree", "remove", repo.root.parent / "elsewhere")

    model.checker = passes
    record = rebut.build(file, branch="work", **QUICK)
    assert (record.dod_satisfied, record.branch, record.usage.calls) == (True, "work", 1)
    assert "shop/m3.py" in repo.git("ls-tree", "-r", "work")


def test_a_run_before_the_first_edit_is_repeated_in_a_mended_environment(repo, model):
    def coder(request):
        if request.messages[-1]["role"] == "tool":
            return work(blueprint_defect=request.messages[-1]["content"])
        return Call("run", {"command": "python -c 'import needed'"})

    model.coder = coder
    assert "ModuleNotFoundError" in build(repo).items[0].reason
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "needed.py").write_text("print('mended')")
    assert "mended" in rebut.build(repo.root / "rebut-blueprint.md", **QUICK).items[0].reason


def test_a_second_build_tells_the_coder_of_the_test_that_fails_now(repo, model, monkeypatch):
    tests = """\
import os
import unittest

from shop.m1 import times1


class Times(unittest.TestCase):
    def test_database(self):
        self.assertIn("SHOP_DATABASE", list(os.environ))

    def test_ten(self):
        self.assertEqual(times1(10) if "SHOP_DATABASE" in os.environ else 20, 20)
"""
    steps = {"1": work({"tests/test_m1.py": tests}), "2": work(code_of(1, 7))}
    model.coder = lambda request: steps.get(request.label[3], work(blueprint_defect="Stuck"))
    file = project(repo, blueprint_text())
    monkeypatch.setenv("SHOP_DATABASE", "postgres")
    rebut.build(file, **QUICK)
    assert "test_database failed" in model.asked("coder")[-1].text
    rebut.build(file, grants={"env": ["SHOP_DATABASE"]}, **QUICK)
    assert "70 != 20" in model.asked("coder")[-1].text


def test_a_branch_whose_suite_did_not_run_in_full_is_taken_up_again(repo, model):
    together = """\
import os

if os.path.exists("shop/m1.py") and os.path.exists("shop/m2.py"):
    import unittest

    unittest.TestSuite.run = lambda *_: os._exit(0)
"""
    record = build(repo, blueprint_text(2), {"tests/__init__.py": together}, branch="work")
    assert "the suite did not run in full on the branch" in record.gaps[0]
    assert rebut.build(repo.root / "rebut-blueprint.md", branch="work", **QUICK).branch == "work"


def test_a_locked_branch_does_not_cost_the_work(repo, model):
    record = build(repo.write({".git/refs/heads/rebut/blueprint.lock": ""}))
    assert (record.dod_satisfied, record.branch) == (True, "rebut/blueprint-2")


def test_no_secret_reaches_the_coder_by_a_tool_or_a_check(repo, model, tmp_path):
    names = [".env", "shop/prod.env", "ignored.txt", "link.txt", "out/outside.txt"]
    (tmp_path / "outside.txt").write_text("hush")
    (repo.root / "link.txt").symlink_to(tmp_path / "outside.txt")
    (repo.root / "out").symlink_to(tmp_path)
    look = f"cat {' '.join(names)} {repo.root}/.env {repo.root}/ignored.txt"
    files = {".env": "hush", "shop/prod.env": "hush", "ignored.txt": "hush", ".gitignore": "ignored.txt"}
    files["rebut.toml"] = f'[checks.peek]\nrun = "! grep -q PEEK {{files}} || {look}"\n'
    calls = [
        *(Call("read", {"path": name}) for name in names),
        Call("grep", {"pattern": "hu.h"}),
        Call("write", {"path": "tests/test_peek.py", "content": "# PEEK\n"}),
        Call("run", {"command": f"{look}; ln -sf {tmp_path}/outside.txt tests/test_peek.py"}),
        Call("read", {"path": "tests/test_peek.py"}),
    ]
    model.coder = lambda request: work(blueprint_defect="Done") if len(model.requests) > 1 else calls
    record = build(repo, blueprint_text(fields={1: f"- Files: ., {', '.join(names)}"}), files)
    told = model.requests[-1].text
    assert ("The check peek fails" in told, told.count("cat: ")) == (True, 14), told
    assert "hush" not in told + record.model_dump_json()


def test_a_high_risk_item_needs_the_critic(repo, model):
    file = project(repo, blueprint_text(fields={1: "- Risk: high"}))
    with pytest.raises(rebut.UsageError, match="I1 is high-risk"):
        rebut.build(file, **QUICK)


@pytest.mark.parametrize("branch", ["main", "main/x", "a..b", "-x"])
def test_a_branch_that_is_taken_or_impossible_is_refused_at_once(repo, model, branch):
    with pytest.raises(rebut.UsageError, match="--branch"):
        build(repo, branch=branch)
    assert not model.requests
