"""One audit on a fleet, beside the same one here."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from rebut.core.errors import UsageError
from rebut.core.settings import user_settings_file
from rebut.core.spec import DIMENSIONS, write_spec
from rebut.fleet.job import Job
from rebut.fleet.submit import open_fleet
from support.fleet import flags, histories, released_shop, wait_until_serving, worker_process, worker_thread
from support.github import GitHub
from support.model import found
from support.repos import Repo
from support.shop import BEFORE, BOUNDARY, PATCH, with_script

ONE_LENS = "--lens=correctness"


@pytest.fixture
def origin(tmp_path):
    return released_shop(tmp_path / "remote" / "shop")


@pytest.fixture
def checkout(origin, tmp_path):
    origin.git("clone", "-q", ".", str(tmp_path / "checkout"))
    return Repo(tmp_path / "checkout")


@pytest.fixture
def served(cluster, model, origin):
    with worker_thread(cluster, origin.root.parent):
        yield flags(cluster)


def timeless(text):
    report = json.loads(text)
    for finding in report["findings"]:
        finding["output"] = re.sub(r"/\S*rebut-run-\S*|in [\d.]+s|0x\w+", "", finding["output"])
    return report | {"usage": None, "timeline": None}


def test_a_checkouts_audit_is_the_local_one_and_leaves_no_secret_in_the_history(
    cluster, model, origin, checkout, command, lean, tmp_path, monkeypatch
):
    test = "import shop\n\ndef test_free():\n    assert shop.shipping(50) == 0\n"
    origin.git("checkout", "-qB", "main", "v1.0")
    origin.commit({"test_shop.py": test}).git("tag", "v1.1")
    dismissal = '[[dismissed]]\nid = "0123456789ab"\ntitle = "Old"\nreason = "Known"\n'
    origin.commit({"shop.py": BEFORE.replace(">= 50", "> 50"), ".rebut/dismissed.toml": dismissal})
    checkout.git("fetch", "-q", "--tags")
    checkout.git("reset", "-q", "--hard", "origin/main")
    checkout.git("remote", "set-url", "origin", "https://ci:t0ken-in-url@git.invalid/acme/shop")
    (tmp_path / "spec.md").write_text(write_spec(dict.fromkeys(DIMENSIONS, "Free from 50 on")))
    settings = '[tool.other]\nkey = "in-another-table"\n[tool.rebut]\nlens = ["correctness", "regression"]\n'
    (tmp_path / "pyproject.toml").write_text(settings)
    model.finder, model.refuter = found(BOUNDARY), with_script(patch=PATCH)
    asked = ["audit", "--format=json", "--brief=Ship it", "--spec=../spec.md", "--config=../pyproject.toml"]

    mirror = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{origin.root.parent}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://git.invalid/acme/",
    }
    with worker_process(cluster, tmp_path / "worker", OPENAI_API_KEY="sk-the-workers-own", **mirror):
        wait_until_serving(tmp_path / "worker")
        remote = command(checkout.root, *asked, *flags(cluster))
    assert remote.returncode == 1, remote
    assert {request.headers["Authorization"] for request in model.requests} == {"Bearer sk-the-workers-own"}
    finding = next(f for f in json.loads(remote.stdout)["findings"] if f["lens"] == "correctness")
    assert (finding["evidence"], command(checkout.root, "replay", finding["id"]).returncode) == (
        "reproduced",
        1,
    )

    prompts = [request.text for request in model.requests]
    model.requests.clear()
    local = command(checkout.root, *asked)
    assert timeless(remote.stdout) == timeless(local.stdout)
    assert prompts == [request.text for request in model.requests]
    assert "was dismissed since the last release" in remote.stdout

    history = histories(cluster)
    assert all(
        word in history for word in (b"https://git.invalid/acme/shop", b"report_verdict", b"Free from 50")
    )
    for secret in ("sk-the-workers-own", "sk-made-up", "t0ken-in-url", "in-another-table", model.url):
        assert secret.encode() not in history


def test_a_pull_request_on_no_branch_gets_its_comments(
    served, model, origin, checkout, command, tmp_path, monkeypatch
):
    model.finder, model.refuter = found(BOUNDARY), with_script()
    checkout.git("checkout", "-q", "--detach", "v1.0")
    checkout.commit({"shop.py": BEFORE.replace(">= 50", "> 50")}).git(
        "push", "-q", "origin", "HEAD:refs/pull/7/head"
    )
    ends = {
        "base": {"sha": checkout.git("rev-parse", "v1.0")},
        "head": {"sha": checkout.git("rev-parse", "HEAD")},
    }
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 7, **ends}}))
    with GitHub({("RIGHT", 3)}) as github:
        given = {
            "EVENT_PATH": tmp_path / "event.json",
            "API_URL": github.url,
            "TOKEN": "made-up",
            "REPOSITORY": "o/r",
        }
        for name, value in given.items():
            monkeypatch.setenv(f"GITHUB_{name}", str(value))
        done = command(checkout.root, "audit", *served, ONE_LENS, "--comment", "--output=../a.sarif")
    assert (done.returncode, len(github.comments["pulls"]), len(github.comments["issues"])) == (1, 1, 1)
    assert len(json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]) == 1


def test_settings_keep_their_order_and_no_one_raises_a_workers_budget(
    cluster, model, origin, command, tmp_path, monkeypatch
):
    def model_used(*more):
        done = command(tmp_path, "audit", *flags(cluster), f"--repo={origin.root}", ONE_LENS, *more)
        assert done.returncode == 0, done
        return model.requests[-1].body["model"]

    monkeypatch.delenv("REBUT_MODEL")
    elsewhere = {"XDG_CONFIG_HOME": str(tmp_path / "none"), "REBUT_MAX_CALLS": "2"}
    with worker_process(cluster, tmp_path / "worker", **elsewhere):
        user_settings_file().parent.mkdir(parents=True)
        user_settings_file().write_text(
            'model = "user"\nbase_url = "http://127.0.0.1:1/v1"\nno_sandbox = true\n'
        )
        assert model_used() == "user"
        origin.commit({"rebut.toml": 'model = "project"\n'}).git("tag", "v2.0")
        origin.commit({"rebut.toml": 'model = "the-change"\n'})
        assert model_used() == "project"
        monkeypatch.setenv("REBUT_MODEL", "environment")
        assert (model_used(), model_used("--model=flag")) == ("environment", "flag")
        lenses = [f"--lens={lens}" for lens in ("intent", "contract", "security")]
        done = command(tmp_path, "audit", *flags(cluster), f"--repo={origin.root}", *lenses, "--max-calls=99")
    assert (done.returncode, "max_calls = 2" in done.stdout) == (3, True)


def test_a_report_larger_than_a_payload_arrives_whole(served, origin, command, tmp_path):
    folder = "/".join(["图" * 60] * 8)
    origin.commit({f"{folder}/{n}.png": b"\0" for n in range(3000)})
    done = command(tmp_path, "audit", *served, f"--repo={origin.root}", ONE_LENS, "--output=report.json")
    assert done.returncode == 0, done
    assert (tmp_path / "report.json").stat().st_size > 4_200_000  # over gRPC's limit too
    assert len(json.loads((tmp_path / "report.json").read_text())["files"]) == 3001


def test_a_list_is_audited_past_its_failures(served, model, origin, command, tmp_path):
    origin.git("branch", "stable", "v1.0")
    untagged = Repo(origin.root.parent / "untagged").commit({"a.py": "A = 1\n"})
    lines = ["\ufeff# ours", f"{origin.root}  # twice", "", origin.root, f"{origin.root}#stable..main"]
    lines += [untagged.root, f"{origin.root}#absent", origin.root.parent / "absent"]
    (tmp_path / "list.txt").write_bytes("\r\n".join(map(str, lines)).encode())
    asked = ["audit", *served, "--repos=list.txt", ONE_LENS]

    done = command(tmp_path, *asked, "--format=json")
    results = {Path(line["repo"]).name: line for line in map(json.loads, done.stdout.splitlines())}
    assert (done.returncode, len(results)) == (3, 5)
    assert [results[name]["report"]["target"] for name in ("shop", "shop#stable..main")] == [
        "v1.0..HEAD",
        "origin/stable..HEAD",
    ]
    assert "no release tag" in results["untagged"]["error"]
    assert "has no 'absent'" in results["shop#absent"]["error"]
    assert "check the URL" in results["absent"]["error"]

    calls = len(model.requests)
    done = command(tmp_path, *asked, "--output={repo}.sarif", "--output={repo}.md")
    assert sorted(file.name for file in tmp_path.glob("*.md")) == ["shop.md", "shop@stable..main.md"]
    assert (done.stdout.count("Clean"), len(model.requests)) == (2, calls)
    command(tmp_path, *asked, "--no-cache")
    assert len(model.requests) == calls + 2


@pytest.mark.parametrize(
    ("start", "files"), [("", ["a.py", "b.py"]), ("HEAD~1", ["a.py", "b.py", "shop.py"])]
)
def test_head_at_the_start_of_a_range_is_the_remotes(served, origin, command, tmp_path, start, files):
    origin.git("checkout", "-qb", "topic")
    origin.commit({"a.py": "A = 1\n"}).commit({"b.py": "B = 1\n"}).git("checkout", "-q", "main")
    command(tmp_path, "audit", *served, f"--repo={origin.root}#{start}..topic", ONE_LENS, "--output=out.json")
    assert [file["file"] for file in json.loads((tmp_path / "out.json").read_text())["files"]] == files


def test_what_the_worker_cannot_get_is_a_usage_error(served, checkout, command, tmp_path):
    def refusal(*more):
        done = command(checkout.root, "audit", *served, ONE_LENS, *more)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done
        return done.stderr

    assert "nothing to audit: HEAD..HEAD" in refusal("--base=HEAD")
    assert "may not clone" in refusal(f"--repo={checkout.root}")
    checkout.commit({"new.py": "A = 1\n"})
    assert "push it first" in refusal()
    checkout.git("remote", "remove", "origin")
    assert "has none; add one" in refusal()


def test_a_worker_refuses_what_our_own_submitter_never_sends(served, cluster, model, origin):
    job = Job(url=str(origin.root), head=origin.git("rev-parse", "HEAD"))
    changes = [
        ({"options": {"base_url": "http://127.0.0.1:1/v1"}}, "base-url cannot travel"),
        ({"defaults": {"roles": {"finder": {"api_key_env": "HOME"}}}}, "roles cannot travel"),
        ({"options": {"no-sandbox": True}}, "no-sandbox cannot travel"),
        ({"options": {"critic": "codex:"}}, "is a coding agent"),
        ({"config": "no_sandbox = true"}, "no_sandbox cannot be set"),
        ({"config": "model = 'claude:'"}, "cannot choose a coding agent"),
        ({"url": "ext::sh -c false"}, "not a git URL"),
        ({"url": "--upload-pack=false"}, "not a git URL"),
        ({"head": "--upload-pack=false"}, "refuses the audit's head"),
        ({"base": "--upload-pack=false"}, "refuses the audit's base"),
        ({"since": "--output=written"}, "unknown ref"),
        ({"version": 2}, "newer rebut"),
    ]

    async def submit(fleet, change, refusal):
        with pytest.raises(UsageError, match=refusal):
            await fleet.audit(job.model_copy(update=change))

    async def submit_all():
        async with open_fleet(cluster, print) as fleet:
            await asyncio.gather(*(submit(fleet, *case) for case in changes))

    asyncio.run(submit_all())
    assert not model.requests
