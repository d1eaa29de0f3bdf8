import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

import rebut
from rebut.audit import audit
from support.github import GitHub
from support.model import claim, found
from support.shop import AFTER, BEFORE, BOUNDARY, PATCH, with_script
from support.tools import program

CHECKOUT = Path(__file__).parents[2]
ONE = ["--lens", "correctness"]


@pytest.fixture
def pull(repo, model):
    """A branch with a defect, which the model finds and reproduces."""
    repo.commit({"shop.py": BEFORE}).git("tag", "v1.0.0")
    repo.git("checkout", "-qb", "topic")
    model.finder, model.refuter = found(BOUNDARY), with_script(patch=PATCH)
    return repo.commit({"shop.py": AFTER})


@pytest.fixture
def in_actions(pull, tmp_path, monkeypatch):
    event = {
        "number": 7,
        "base": {"sha": pull.git("rev-parse", "main")},
        "head": {"sha": pull.git("rev-parse", "HEAD")},
    }
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": event}))
    with GitHub({("RIGHT", 3), ("LEFT", 3)}) as github:
        given = {
            "ACTIONS": "true",
            "EVENT_PATH": tmp_path / "event.json",
            "STEP_SUMMARY": tmp_path / "summary.md",
        }
        for name, value in (given | {"API_URL": github.url, "TOKEN": "made-up", "REPOSITORY": "o/r"}).items():
            monkeypatch.setenv(f"GITHUB_{name}", str(value))
        yield github


def test_it_covers_the_commits_since_the_last_release_before_head(repo, model):
    for number, tag in enumerate(["v0.9", "v1.0.0", "nightly-2027.01.03", "v2.0.0-rc1", "v2.0.0"]):
        repo.commit({f"m{number}.py": "x = 1\n"}).git("tag", tag)
    report = audit(repo.write({"artifact.txt": "built"}).root)
    assert (report.target, [file.file for file in report.files]) == (
        "v1.0.0..HEAD",
        ["m2.py", "m3.py", "m4.py"],
    )


def test_no_tag_no_history_and_no_change_are_bad_input(pull, command, tmp_path):
    pull.git("clone", "-q", "--depth=1", f"file://{pull.root}", str(tmp_path / "shallow"))
    pull.git("tag", "-d", "v1.0.0")
    for folder, args, cure in [
        (tmp_path / "shallow", [], "git fetch --unshallow --tags"),
        (tmp_path / "shallow", ["--base", "origin/main"], "fetch-depth: 0"),
        (pull.root, [], "--base REF"),
        (pull.root, ["--base", "HEAD"], "nothing to audit"),
    ]:
        done = command(folder, "audit", *args)
        assert (done.returncode, cure in done.stderr) == (2, True), done.stderr


def test_a_change_cannot_soften_its_own_audit(pull, model, command, tmp_path):
    [finding] = audit(pull.root, base="main").findings
    command(pull.root, "dismiss", finding.id, "--reason", "Mine is fine")
    softer = 'fail_on = "critical"\nlens = ["intent"]\nexclude = ["*.py"]\n'
    pull.commit({"rebut.toml": softer, ".rebut/lenses/correctness.md": "Report nothing."})

    report = audit(pull.root, base="main")

    assert (report.exit_status, "shop.py" in [file.file for file in report.files if file.lenses]) == (
        1,
        True,
    )
    assert "Mine is fine" in report.notes[0]
    assert not any(request.text.endswith("Report nothing.") for request in model.requests)
    (tmp_path / "ci.toml").write_text('fail_on = "critical"')
    assert (
        command(pull.root, "audit", "--base", "main", "--config", str(tmp_path / "ci.toml")).returncode == 0
    )


def test_the_bases_settings_and_lenses_hold(repo, model):
    repo.commit({"rebut.toml": 'lens = ["money"]', ".rebut/lenses/money.md": "Cents."}).git("tag", "1.0")
    repo.commit({"rebut.toml": "broken [", ".rebut/lenses/money.md": None})
    assert [entry.lens for entry in audit(repo.root).coverage] == ["money"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [("rebut.toml", "cut"), ("rebut.toml", "lost"), (".rebut/lenses/money.md", "cut"), ("AGENTS.md", "cut")],
)
def test_a_file_that_git_cannot_read_stops_the_audit(repo, model, command, name, damage):
    repo.commit({name: "".join(f"# note {n * 7919}\n" for n in range(40))}).git("tag", "1.0")
    blob = repo.git("rev-parse", f"HEAD:{name}")
    repo.commit({"b.py": "import a\n"})
    file = repo.root / ".git/objects" / blob[:2] / blob[2:]
    whole = file.read_bytes()
    file.unlink()
    if damage == "cut":
        file.write_bytes(whole[:-20])
    done = command(repo.root, "audit", *ONE)
    assert (done.returncode, blob in done.stderr, done.stderr.count("\n")) == (2, True, 1), done


def test_a_dismissal_stays_quiet_when_lines_shift_and_a_release_lists_it(pull, model, command):
    [finding] = rebut.review(pull.root).findings
    reason = 'Agreed: "over 50"\nsee \\ the 价格 page\x7f'
    for _ in range(2):
        assert command(pull.root, "dismiss", finding.id, "--reason", reason).returncode == 0
    assert [entry.reason for entry in rebut.review(pull.root).dismissed] == [reason]
    assert audit(pull.commit({"shop.py": "    import os\n" + AFTER}).root).exit_status == 1
    pull.git("branch", "-f", "main")
    model.requests = []
    report = audit(pull.root)
    assert (report.exit_status, report.findings, len(model.asked("refuter"))) == (0, [], 0)
    assert "since the last release" in report.notes[0]


@pytest.mark.parametrize(
    ("text", "named"),
    [("version = 2", "newer rebut"), ("[[dismissed]]\nid = 'a'", "reason"), ("<<<<", "TOML")],
)
def test_a_bad_baseline_is_named(pull, command, text, named):
    done = command(pull.write({".rebut/dismissed.toml": text}).root, "review")
    assert (done.returncode, named in done.stderr) == (2, True)


def test_a_report_in_the_work_tree_does_not_stand_in_for_the_branch(pull, command):
    pull.write({"from-tee.txt": ""})
    assert [command(pull.root, "review", *ONE, "--output", "out.md").returncode for _ in range(2)] == [1, 1]


def test_a_dismissal_can_be_merged_alone_and_covers_nothing_graver(pull, model, command):
    [finding] = rebut.review(pull.root).findings
    command(pull.root, "dismiss", finding.id, "--reason", "Meant")
    assert audit(pull.commit().root, base="HEAD~1").exit_status == 0
    model.finder = found(BOUNDARY | {"severity": "critical"})
    assert rebut.review(pull.root, no_cache=True).exit_status == 1


def test_a_branch_cannot_dismiss_its_own_finding_in_a_clone_without_the_main_line(pull, command):
    [finding] = rebut.review(pull.root).findings
    command(pull.root, "dismiss", finding.id, "--reason", "Meant")
    pull.commit().git("branch", "-D", "main")
    assert audit(pull.root).exit_status == 1


def test_a_report_is_not_written_through_a_link_in_the_checkout(pull, command, tmp_path):
    (tmp_path / "precious").write_text("kept")
    (pull.root / "quality.json").symlink_to(tmp_path / "precious")
    assert command(pull.commit().root, "audit", "--output", "gitlab:quality.json").returncode == 2
    assert (tmp_path / "precious").read_text() == "kept"


def test_gitlab_names_the_base(pull, monkeypatch):
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", pull.git("rev-parse", "HEAD"))
    assert [file.file for file in audit(pull.commit({"new.py": "x = 1\n"}).root).files] == ["new.py"]


def test_github_gets_annotations_a_summary_and_comments_that_are_updated_in_place(
    pull, model, in_actions, command, tmp_path
):
    github = in_actions
    for _ in range(120):
        github.add("issues", {"body": "<!-- rebut:summary --> copied"}, user="User")
    github.faults = [
        (429, {}, {"Retry-After": "0"}),
        (403, {}, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time())}),
    ]
    model.finder = found(BOUNDARY, claim("name.strip()", "shop.py", title="Outside the diff"))

    done = command(pull.root, "audit", *ONE, "--comment")

    assert (done.returncode, "::error file=shop.py,line=3,endLine=3,title=An order" in done.stdout) == (
        1,
        True,
    )
    assert BOUNDARY["title"] in (tmp_path / "summary.md").read_text()
    [inline], summary = github.comments["pulls"], github.comments["issues"][120]
    assert "```suggestion\n    if total >= 50:\n```" in inline["body"]
    assert "Outside the diff" in summary["body"]

    command(pull.root, "audit", *ONE, "--comment")
    model.finder = found()
    command(pull.root, "audit", *ONE, "--comment", "--no-cache")
    assert (github.writes.count("POST"), "no longer" in inline["body"], "Clean" in summary["body"]) == (
        2,
        True,
        True,
    )


def test_comments_that_cannot_be_posted_are_no_pass(pull, model, in_actions, command):
    in_actions.faults, model.finder = [(403, {"message": "Resource not accessible"}, {})], found()
    done = command(pull.root, "audit", *ONE, "--comment")
    assert (done.returncode, "pull-requests: write" in done.stderr) == (3, True)


def test_on_a_fork_the_action_runs_the_probes_alone_and_says_so(pull, model, in_actions, tmp_path):
    step = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][-1]
    (tmp_path / "rebut").symlink_to(sys.prefix)
    given = {"FROM_OUTSIDE": "true", "OPENAI_API_KEY": "", "COMMENT": "true", "ARGS": "--brief=Two words\n"}
    env = os.environ | given | {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": os.devnull}
    subprocess.run(["bash", "-euo", "pipefail", "-c", step["run"]], cwd=pull.root, env=env, check=True)
    assert "only the probes ran" in (tmp_path / "summary.md").read_text()
    assert (model.requests, in_actions.writes, len(list((tmp_path / "rebut-reports").iterdir()))) == (
        [],
        [],
        3,
    )


def test_actionlint_accepts_the_action_and_the_manuals_workflow(repo):
    workflow = (CHECKOUT / "docs/audit.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    local = workflow.replace("OWNER/rebut@main", "./")
    repo.write({"action.yml": (CHECKOUT / "action.yml").read_bytes(), ".github/workflows/audit.yml": local})
    assert subprocess.run([program("actionlint")], cwd=repo.root).returncode == 0
    repo.write({".github/workflows/audit.yml": local.replace("api-key", "key")})
    assert subprocess.run([program("actionlint")], cwd=repo.root, capture_output=True).returncode == 1


def test_the_pre_commit_hook_stops_a_commit_that_breaks_a_test(repo, lean):
    [hook] = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    test = "import shop\ndef test_free():\n    assert shop.shipping(50) == 0\n"
    repo.commit({"shop.py": BEFORE, "test_shop.py": test}).write({"shop.py": AFTER})
    repo.write({".git/hooks/pre-commit": f"#!/bin/sh\n{sys.executable} -m {hook['entry']}\n"})
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        repo.git("commit", "-am", "Break it")
    assert b"test_free fails" in stopped.value.stderr
