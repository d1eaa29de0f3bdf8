import ast
import json
import sys
from contextlib import redirect_stdout
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.cli import make_parser
from rebut.evaluation.remarks import without_changed_remarks
from rebut.evaluation.scoring import bootstrap, mean_count, wilson
from support.model import claim, confirmed, error, found, refuted
from support.repos import Repo

FAR = "\n\n" + "".join(f"RATE_{n} = {n}\n" for n in range(8))
RIGHT = 'def fee(total):\n    """The fee."""\n    return 0 if total >= 50 else 5\n' + FAR
WRONG = RIGHT.replace("total >= 50", "total > 50")
FIXED = WRONG.replace("total > 50 else 5", "50 <= total else 5  # SECRET").replace("fee.", "SECRET fee.")
TEST = "import unittest\nfrom fee import fee\n\nclass Fee(unittest.TestCase):\n    def test_low(self):\n        assert fee(1) == 5\n"  # noqa: E501
TELLING = TEST + "\n    def test_SECRET(self):\n        assert fee(50) == 0\n"
FAULT = claim("return 0 if total > 50 else 5", "fee.py", 2, "The boundary is wrong")
NOISE = claim("RATE_7 = 7", "fee.py", 13, "<script>A rate is odd")


def mined(folder, first):
    repo = Repo(folder / "shop").commit({"fee.py": first, "test_fee.py": TEST})
    repo.commit({"fee.py": WRONG})
    repo.write({"fee.py": FIXED, "test_fee.py": TELLING, "CHANGES.md": "SECRET"}).git("add", "-A")
    repo.git("commit", "-m", "SECRET")
    repo.commit(
        {"fee.py": FIXED + "LATER = 'SECRET'\n", "test_fee.py": TELLING + "# It passes either way.\n"}
    )
    (repo.root / "rebut.toml").write_text(f"python = {sys.executable!r}\n")
    arguments = make_parser().parse_args(
        ["eval", str(folder / "suite"), "--mine", str(repo.root), "--no-cache"]
    )
    with redirect_stdout(StringIO()):
        assert arguments.run(arguments) == 0
    return folder / "suite"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """The bug is as old as the repository, so the defective case is the fix undone."""
    folder = tmp_path_factory.mktemp("mined")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        patch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        return mined(folder, WRONG)


@pytest.fixture
def run(command, model, tmp_path):
    model.plain = found()

    def evaluate(*args, status=0):
        done = command(tmp_path, "eval", *map(str, args), "--depth", "quick", "--format", "json")
        assert done.returncode == status, done.stderr + done.stdout
        return json.loads(done.stdout)

    return evaluate


def cases(folder):
    return {case["kind"]: case for case in json.loads((folder / "suite.json").read_text())["cases"]}


def on_the_defect(*findings):
    def answer(request):
        lines = request.text.split("\n")
        return (
            found(*findings) if any("+" in line and "total > 50" in line for line in lines) else found(NOISE)
        )

    return answer


def shown(new):
    patch = f"--- a/fee.py\n+++ b/fee.py\n@@ -2 +2 @@\n-    {FAULT['quote']}\n+    {new}\n"
    script = {"command": "python -c 'from fee import fee; assert fee(50) != 5'"}
    return lambda request: (
        confirmed(FAULT, reproduction=script, patch=patch) if FAULT["title"] in request.text else refuted()
    )


def test_the_arms_share_one_review_give_nothing_away_and_resume(suite, run, model, command, tmp_path):
    model.plain = model.finder = on_the_defect(FAULT, NOISE)
    model.refuter = shown("return 0 if total >= 50 else 5")
    told = run(suite)
    figures = {
        arm: [score[name]["value"] for name in ("precision", "recall", "false_alarms")]
        for arm, score in told["arms"].items()
    }
    noisy, exact = [1 / 3, 1, 1], [1, 1, 0]
    assert figures == {"plain": noisy, "lenses": noisy, "refuters": exact, "reproduction": exact}
    assert [len(model.asked(role)) for role in ("plain", "finder", "refuter")] == [2, 4, 3]
    assert [tool["function"]["name"] for tool in model.asked("plain")[0].body["tools"]] == ["report_findings"]
    tells = ["SECRET", "undone", *(case["id"] for case in cases(suite).values())]
    assert not [word for word in tells for request in model.requests if word in json.dumps(request.body)]
    assert told["arms"]["lenses"]["tokens"]["value"] < told["arms"]["refuters"]["tokens"]["value"]
    assert told["arms"]["plain"]["cost"] is None

    assert run(suite, "--output", "plot.html", "--output", "table.txt")["arms"] == told["arms"]
    assert len(model.requests) == 9
    assert (tmp_path / "plot.html").read_text().count("<circle") == 4 * 6
    assert "33% (6% to 79%) 1/3" in (tmp_path / "table.txt").read_text()


def test_a_patch_that_leaves_the_withheld_test_failing_is_no_hit(suite, run, model):
    model.finder, model.refuter = found(FAULT), shown("return 0 if total > 50 else 5 + (total == 50)")
    told = run(suite, "--case", cases(suite)["defective"]["id"])
    score, (judged,) = told["arms"]["refuters"], told["cases"][0]["arms"]["refuters"]["findings"]
    assert (score["recall"]["value"], score["recall_by_place"]["value"]) == (0, 1)
    assert judged["verdict"] == "false_alarm" and "still fails" in judged["why"]


def test_a_case_that_could_not_run_is_neither_a_miss_nor_a_pass(suite, run, model):
    model.finder, model.refuter = on_the_defect(), error(400, "no")
    told = run(suite, status=3)
    assert told["summary"] == "1 of 2 cases ran: 1 defective."
    assert all(score["false_alarms"] is None for score in told["arms"].values())
    assert cases(suite)["clean"]["id"] in told["gaps"][0]


def test_the_budget_and_the_limiter_are_the_whole_runs(suite, run, model):
    run(suite, "--max-calls", "4", "--concurrency", "2", status=3)
    assert len(model.requests) == 4 and model.peak <= 2


def test_the_critic_adds_only_its_own_calls(suite, run, model):
    model.finder = lambda request: (
        on_the_defect(FAULT) if request.lens == "critic" else lambda _: found(NOISE)
    )(request)
    model.refuter = lambda request: confirmed(FAULT) if FAULT["title"] in request.text else refuted()
    told = run(suite, "--critic", "other", "--no-cache", "--case", cases(suite)["defective"]["id"])
    assert [told["arms"][arm]["recall"]["value"] for arm in ("refuters", "critic")] == [0, 1]
    assert [len(model.asked(role)) for role in ("finder", "refuter")] == [3, 2]


def test_the_commit_that_brought_the_bug_in_is_the_defective_case(tmp_path):
    case = cases(mined(tmp_path, RIGHT))["defective"]
    assert "blamed" in case["origin"] and f"+    {FAULT['quote']}" in case["head_patch"]
    assert case["defects"] == [[{"file": "fee.py", "line": 3, "end_line": 3}]]


def test_a_fix_that_had_to_be_fixed_again_is_no_clean_case(repo, command, tmp_path):
    repo.commit({"fee.py": WRONG, "test_fee.py": TEST}).commit({"fee.py": FIXED, "test_fee.py": TELLING})
    repo.write({"fee.py": RIGHT}).git("commit", "-am", "Fix the fee again")
    done = command(tmp_path, "eval", "--mine", str(repo.root))
    assert done.returncode == 3 and "a later fix rewrites it" in done.stderr
    assert not (tmp_path / "rebut-suite").exists()


def test_a_fix_below_the_least_size_is_not_mined(suite, command, tmp_path):
    done = command(tmp_path, "eval", "--mine", str(suite.parent / "shop"), "--min-lines", "3")
    assert done.returncode == 3 and "it changes too little code" in done.stderr


@pytest.fixture
def checkout(tmp_path):
    repo = Repo(tmp_path / "clones/acme/shop").commit({"fee.py": RIGHT})
    repo.git("branch", "pull/7/base")
    repo.commit({"fee.py": WRONG}).git("branch", "pull/7/head")
    return repo


def test_martians_scorer_gets_a_review_for_each_arm_that_ran(checkout, run, model, tmp_path):
    urls = [f"https://github.com/acme/{name}/pull/7" for name in ("shop", "absent")]
    golden = [{"comment": "Off by one", "severity": "High"}]
    pulls = [{"pr_title": "Fees", "url": url, "comments": golden} for url in urls]
    Repo(tmp_path / "m").write({"offline/golden_comments/shop.json": "\ufeff" + json.dumps(pulls)})
    model.plain = found(FAULT)
    told = run(
        "--martian", "m", "--checkouts", "clones", "--output", "martian:data.json", "--output", "t", status=3
    )
    here, absent = map(json.loads((tmp_path / "data.json").read_text()).get, urls)
    assert here["golden_comments"] == golden and absent["reviews"] == []
    assert FAULT["title"] in here["reviews"][0]["review_comments"][0]["body"]
    assert told["arms"]["plain"]["precision"] is None and "Martian" in told["credit"]


def test_aacrs_comments_try_the_refuter_alone(checkout, run, model, tmp_path):
    def sample(*notes):
        place = {"path": "fee.py", "side": "right", "from_line": 3, "to_line": 2}
        comments = [place | {"note": note, "category": category} for note, category in notes]
        commits = {"source_commit": "pull/7/base", "target_commit": "pull/7/head"}
        return json.dumps(
            [commits | {"githubPrUrl": "https://github.com/acme/shop/pull/7", "comments": comments}]
        )

    accepted = sample(("Fifty pays", "Code Defect"), ("Rename it", "Maintainability and Readability"))
    rejected = sample(("Fifty crashes", "Code Defect"), ("It leaks", "Security Vulnerability"))
    Repo(tmp_path / "a").write(
        {"dataset/positive_samples.json": accepted, "dataset/negative_samples.json": rejected}
    )
    model.plain = found(FAULT)
    model.refuter = lambda request: confirmed(FAULT) if "Fifty" in request.text else refuted()
    told = run("--aacr", "a", "--checkouts", "clones")
    assert [(share["total"], share["of"]) for share in told["shares"].values()] == [(1, 1), (1, 2)]
    assert [told["arms"][arm]["recall"]["value"] for arm in ("plain", "lenses")] == [1, 0]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["absent"], "--mine REPO"),
        (["."], "newer rebut"),
        (["--aacr", "."], "--checkouts"),
        (["--mine", "."], "not a git"),
    ],
)
def test_bad_input_gets_one_line(command, tmp_path, args, said):
    (tmp_path / "suite.json").write_text('{"schema": 2, "cases": []}')
    done = command(tmp_path, "eval", *args)
    assert done.returncode == 2 and said in done.stderr and done.stderr.count("\n") == 1


_STEPS = st.lists(st.sampled_from(["a()", "b()", "a()  # kept", "# kept", "c('# text')"]), max_size=5)


@given(
    _STEPS,
    st.lists(st.sampled_from(["# SECRET", "d()  # SECRET", "e()"])),
    st.integers(0, 5),
    st.integers(0, 2),
)
def test_only_the_fixs_remarks_go_and_all_its_code_stays(steps, more, at, told):
    def function(docstring, body):
        return "\n    ".join(["def f():", *docstring, *body, "return 1\n"])

    def code(text):
        return [ast.dump(s) for s in ast.parse(text).body[0].body if not isinstance(s.value, ast.Constant)]

    docstring = ['"""Kept.', "More.", '"""']
    new_docstring = [docstring, ['"""SECRET."""'], [*docstring[:2], "SECRET", '"""']][told]
    old, new = function(docstring, steps), function(new_docstring, steps[:at] + more + steps[at:])
    bare = without_changed_remarks("f.py", old, new)
    assert list(map(code, bare)) == [code(old), code(new)] and "SECRET" not in "".join(bare)
    assert [text.count("# kept") for text in bare] == [old.count("# kept")] * 2
    assert [text.count("More.") for text in bare] == [told != 1] * 2


def test_intervals():
    assert (wilson(8, 10).low, wilson(8, 10).high) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert mean_count([0] * 12).high == pytest.approx(wilson(0, 12).high)
    spread = bootstrap([0, 1] * 50)
    assert spread == bootstrap([1, 0] * 50)
    assert (spread.low, spread.high) == pytest.approx((0.40, 0.60), abs=0.015)


@pytest.mark.parametrize(("right", "total"), [("hasattr(fee, 'LATER')", 1), ("fee.fee(50) == 1", 0)])
def test_a_false_alarm_that_the_project_fixed_later_is_told_apart(suite, run, model, right, total):
    line = claim("return 0 if 50 <= total else 5", "fee.py", 2)
    patch = f"--- a/fee.py\n+++ b/fee.py\n@@ -2 +2,2 @@\n-    {line['quote']}\n+    return 1\n+LATER = 1\n"
    script = {"command": f'python -c "import fee; fee.fee(1); assert {right}"'}
    model.finder, model.refuter = found(line), confirmed(line, reproduction=script, patch=patch)
    told = run(suite, "--case", cases(suite)["clean"]["id"])
    share = told["shares"]["reproduced false alarms that the project later fixed"]
    assert (share["total"], share["of"], told["arms"]["refuters"]["false_alarms"]["value"]) == (total, 1, 1)
