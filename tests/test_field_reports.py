"""Faults that users of other review tools have reported, each through the command line."""

import gzip
import json
import shutil

import pytest

from support.model import Call, claim, confirmed, error, found
from support.projects import make_venv
from support.shop import AFTER, BEFORE, BOUNDARY

PROBES = ["--model=none", "--lens=tampering", "--lens=vacuity", "--lens=mutation", "--lens=regression"]


@pytest.fixture
def review(repo, command, bare_python, monkeypatch):
    monkeypatch.setenv("REBUT_PYTHON", bare_python)

    def run(*args):
        done = command(repo.root, "review", "--format=json", *args)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return run


def suite(module, **tests):
    methods = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in tests.items())
    return f"import unittest\nimport {module} as shop\n\nclass Shop(unittest.TestCase):\n{methods}"


def by_lens(report):
    return {entry["lens"]: entry for entry in report["coverage"]}


FREE, PAID = "self.assertEqual(shop.shipping(50), 0)", "self.assertEqual(shop.shipping(49), 5)"


def test_an_undecodable_file_does_not_end_the_review(repo, model, review):
    latin = b"# coding: latin-1\nname = 'caf\xe9'\n"
    repo.commit({"tax.py": BEFORE, "old_prices.py": latin})
    repo.write({"tax.py": AFTER, "old_prices.py": latin + b"tea = 'th\xe9'\n", "old.gz": gzip.compress(b"x")})
    claims = BOUNDARY | {"file": "tax.py"}, claim("tea = 'thé'", "old_prices.py", 3)
    model.finder, model.refuter = found(*claims), confirmed(*claims)

    status, report = review("--lens=correctness")

    assert (status, [f["quote"].strip() for f in report["findings"]]) == (
        1,
        ["tea = 'thé'", "if total > 50:"],
    )
    assert [(f["status"], f["reason"]) for f in report["files"]] == [
        ("skipped", "binary"),
        *[("read", "")] * 2,
    ]


@pytest.mark.parametrize("dropped", [False, True])
def test_a_rename_is_not_new_code(repo, review, dropped):
    tests = {"free": FREE, "label": "self.assertEqual(shop.label(' a'), 'a')", "hollow": "pass", "paid": PAID}
    repo.commit({"cart.py": BEFORE, "tests/test_cart.py": suite("cart", **tests)})
    if dropped:
        del tests["paid"]
    repo.write({"cart.py": None, "tests/test_cart.py": None})
    repo.write({"basket.py": BEFORE, "tests/test_basket.py": suite("basket", **tests)})

    _, report = review(*PROBES)

    assert [(f["lens"], "test_paid" in f["title"]) for f in report["findings"]] == [
        ("tampering", True)
    ] * dropped
    assert (by_lens(report)["mutation"]["status"], report["gaps"][dropped:]) == ("skipped", [])


def test_a_shallow_clone_is_refused_and_nothing_is_fetched(repo, model, command, tmp_path):
    repo.commit({"shop.py": BEFORE}).git("tag", "v1.0")
    repo.git("checkout", "-qb", "topic")
    repo.commit({"shop.py": AFTER}).git("checkout", "-q", "main")
    repo.commit({"test_shop.py": suite("shop", free=FREE)})
    clone = tmp_path / "clone"
    repo.git(
        "clone", "-q", "--depth=1", "--no-single-branch", "-b", "topic", f"file://{repo.root}", str(clone)
    )
    files = {file: file.stat().st_mtime_ns for file in clone.rglob("*")}

    for args in (["review", "--base", "origin/main"], ["audit"]):
        done = command(clone, *args)
        assert (done.returncode, done.stdout, model.requests) == (2, "", [])
        assert ("history is missing" in done.stderr, "git fetch --unshallow" in done.stderr) == (True, True)
    assert {file: file.stat().st_mtime_ns for file in clone.rglob("*")} == files


def test_a_large_change_is_sharded_and_what_is_left_out_is_named(repo, model, review):
    repo.commit({f"m{n:03}.py": f"def f{n}():\n    return 0\n" for n in range(400)})
    repo.write({f"m{n:03}.py": f"def f{n}():\n    return {n} + 1\n" for n in range(400)})
    repo.write({"poetry.lock": "x\n" * 25_000, "blob.js": "x" * 2_000_000})
    planted = claim("return 399 + 1", "m399.py", severity="minor")

    def answer(request):
        if len(request.text) > 25_000:
            return error(400, "The maximum context length is exceeded")
        return (
            confirmed(planted)
            if request.role == "refuter"
            else found(*[planted] * ("399 + 1" in request.text))
        )

    model.finder = model.refuter = answer
    status, report = review("--lens=correctness")

    assert (status, [(f["file"], f["state"]) for f in report["findings"]]) == (3, [("m399.py", "confirmed")])
    assert {f["file"]: (f["status"], f["reason"]) for f in report["files"] if f["status"] != "read"} == {
        "poetry.lock": ("skipped", "lock file"),
        "blob.js": ("unread", "larger than the limit of 1,000,000 bytes"),
    }


def test_a_list_encoded_twice_is_unwrapped_and_a_quote_of_json_stays_text(repo, model, review):
    repo.commit().write({"a.py": "sizes = [1, 2]\n"})
    model.finder = Call(
        "report_findings", {"findings": json.dumps([claim("[1, 2]", "a.py", severity="Major")])}
    )
    _, report = review("--lens=correctness")
    assert ([f["evidence"] for f in report["findings"]], len(model.asked("finder"))) == (["cited"], 1)


WHOLE = json.dumps({"findings": [BOUNDARY | {"title": "BROKEN"}]})
BARE_NEWLINE = WHOLE.replace("> 50:", "> 50:\n")


@pytest.mark.parametrize(
    "arguments",
    [BARE_NEWLINE, WHOLE[: len(WHOLE) // 2], json.dumps({"findings": BARE_NEWLINE[13:-1]})],
    ids=["bare newline", "cut off", "bare newline, encoded twice"],
)
def test_broken_arguments_are_asked_for_again_and_then_fail_the_lens(changed, model, review, arguments):
    model.finder = Call("report_findings", arguments)
    status, report = review("--lens=correctness")
    assert (status, by_lens(report)["correctness"]["status"], len(model.requests)) == (3, "failed", 3)
    assert "BROKEN" not in json.dumps([request.body for request in model.requests])


def test_a_busy_server_is_waited_for(changed, model, review):
    model.finder = lambda _: error(429, "busy", {"Retry-After": "1"}) if len(model.requests) < 3 else found()
    assert review("--lens=correctness")[0] == 0
    first, second, third = (request.arrived for request in model.requests)
    assert min(second - first, third - second) >= 1


@pytest.mark.parametrize(
    ("fault", "cause", "test", "expected"),
    [
        (error(429, "Monthly allowance spent", code="insufficient_quota"), "quota is spent", FREE, 1),
        (error(429, "Slow down", {"Retry-After": "172800"}), "172,800 s", PAID, 3),
    ],
)
def test_a_spent_quota_stops_all_agents_and_keeps_the_probes(
    repo, model, review, fault, cause, test, expected
):
    repo.commit({"shop.py": BEFORE, "test_shop.py": suite("shop", it=test)}).write({"shop.py": AFTER})
    model.finder = lambda request: found(BOUNDARY) if request is model.requests[0] else fault

    status, report = review("--concurrency=1", "--lens=regression", "--lens=correctness", "--lens=intent")

    assert (status, len(model.requests), cause in report["gaps"][0]) == (expected, 2, True)
    assert by_lens(report)["regression"]["status"] == ("found" if expected == 1 else "clean")
    assert [f["state"] for f in report["findings"] if f["lens"] != "regression"] == ["unverified"]


@pytest.mark.parametrize("install", ["editable", "wheel", "wheel that wins"])
def test_tests_in_the_copy_import_the_copy(repo, review, tmp_path, monkeypatch, install):
    package, test = "packages/billing/src/billing", "packages/billing/tests/test_fee.py"
    site = make_venv(tmp_path / "env")
    monkeypatch.setenv("REBUT_PYTHON", str(tmp_path / "env"))
    first = f"import sys; sys.path.insert(0, '{site}')\n" * (install == "wheel that wins")
    files = {"packages/billing/pyproject.toml": "", test: first + suite("billing", paid=PAID)}
    repo.commit(files | {f"{package}/__init__.py": "", f"{package}/fees.py": AFTER})
    repo.commit({f"{package}/__init__.py": "from billing.fees import shipping\n"})
    if install == "editable":
        (site / "billing.pth").write_text(str((repo.root / package).parent))
    else:
        shutil.copytree(repo.root / package, site / "billing")
    repo.write({f"{package}/fees.py": BEFORE, test: first + suite("billing", paid=PAID, free=FREE)})

    status, report = review("--model=none", "--lens=vacuity", "--lens=mutation")

    mutation = by_lens(report)["mutation"]
    assert report["findings"] == []  # vacuity would report a new test that passes on the base
    if first:
        assert (status, mutation["status"], "outside the copy" in mutation["reason"]) == (3, "failed", True)
    else:
        assert (status, by_lens(report)["vacuity"]["status"], " 0 survived" in mutation["reason"]) == (
            0,
            "clean",
            True,
        )
