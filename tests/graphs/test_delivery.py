import json
import threading

import pytest

import rebut
from rebut.core.spec import criteria
from support.model import checked, claim, confirmed, error, found, refuted
from support.shop import AFTER, BEFORE

SPEC = """
    # Free shipping
    ## Goal
    Orders of 50 or more ship free.
    ## Scope
    shop.py
    ## Acceptance criteria
    - An order of 50 ships free.
    - An order of 49 pays.
    ## Failure modes
    None.
    ## Priorities
    Keep it small.
    ## Non-goals
    Labels.
"""
OLD_TEST = """\
import unittest
import shop

class Shop(unittest.TestCase):
    def test_label(self):
        self.assertEqual(shop.label(" a"), "a")
"""
TEST = f"""{OLD_TEST}
    def test_free(self):
        self.assertEqual((shop.shipping(49), shop.shipping(50)), (5, 0))
"""
CHANGED = claim("if total >= 50:", "shop.py", 3)
QUICK = {"depth": "quick"}


@pytest.fixture
def delivered(repo, model, bare_python, monkeypatch):
    """Its tests use unittest, which starts far sooner than pytest."""
    monkeypatch.setenv("REBUT_PYTHON", bare_python)
    model.checker = checked("pass", CHANGED)
    repo.commit({"shop.py": AFTER, "test_shop.py": OLD_TEST})
    return repo.write({"shop.py": BEFORE, "test_shop.py": TEST, "rebut-spec.md": SPEC})


def for_criteria(answer):
    return lambda request: answer if request.lens == "acceptance_criteria" else checked("pass", CHANGED)


def test_a_whole_delivery_is_proven_with_every_agent_in_one_round(delivered, model, command):
    everyone = threading.Barrier(9, timeout=60)
    model.finder = lambda _: (everyone.wait(), found())[1]
    each = [
        {"number": number, "verdict": "pass", "tests": ["test_shop.py::Shop::test_free"]} for number in (1, 2)
    ]
    model.checker = lambda _: (everyone.wait(), checked("pass", criteria=each))[1]
    given = ["--depth=quick", "--critic=other", "--concurrency=9", "--min-coverage=100", "--format=json"]

    done = command(
        delivered.root,
        "report",
        *given,
        "--output=html:r.html",
        "--output=markdown:r.md",
        "--output=text:r.txt",
    )

    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["rightness"]) == (
        0,
        "proven",
        "human_confirm_required",
    )
    assert (len(model.requests), report["tests"]["passed"], report["edits"]) == (
        9,
        2,
        ["shop.py", "test_shop.py"],
    )
    assert all(
        "PASS Criterion 2" in (delivered.root / name).read_text() for name in ("r.html", "r.md", "r.txt")
    )


@pytest.mark.parametrize(
    "answer",
    [
        checked("pass"),
        checked(
            "pass",
            claim("name.strip()", "shop.py"),
            claim("Keep it small.", "rebut-spec.md"),
            tests=["test_label", "test_invented"],
        ),
        checked("pass", CHANGED, criteria=[{"number": 1, "verdict": "pass", "tests": ["test_free"]}]),
        error(400, "crashed"),
    ],
)
def test_a_pass_without_evidence_from_the_change_is_no_verdict(delivered, model, answer):
    model.checker = for_criteria(answer)
    report = rebut.report(delivered.root, **QUICK)
    assert (report.verdict, report.exit_status, len(report.gaps)) == ("unverified", 3, 1)
    assert report.gaps[0].startswith("Acceptance criteria has no verdict")


def test_evidence_for_the_whole_is_not_counted_for_each_criterion(delivered):
    [check] = (
        c for c in rebut.report(delivered.root, **QUICK).checks if c.dimension == "acceptance_criteria"
    )
    assert (check.criteria, len(check.citations), "judged together" in check.reason) == ([], 1, True)


def test_a_recorded_spec_cannot_lead_out_of_the_repository(delivered, model, tmp_path):
    spec = delivered.root / "rebut-spec.md"
    spec.symlink_to(spec.rename(tmp_path / "private.md"))
    with pytest.raises(rebut.UsageError, match="leads outside"):
        rebut.report(delivered.root, **QUICK)


def test_one_missed_criterion_is_challenged_by_name(delivered, model):
    each = [
        {"number": 1, "verdict": "pass", "tests": ["test_free"]},
        {"number": 2, "verdict": "fail", "reason": "It ships free"},
        {"number": 2, "verdict": "pass", "tests": ["test_free"]},
    ]
    model.checker = for_criteria(checked("pass", criteria=each))
    report = rebut.report(delivered.root, **QUICK)
    assert (report.verdict, report.exit_status) == ("challenged", 1)
    assert [check.reason for check in report.checks if check.verdict == "fail"] == [
        '"An order of 49 pays." It ships free'
    ]


@pytest.mark.parametrize(
    ("files", "options", "verdict", "status"),
    [
        ({"rebut-spec.md": None}, {}, "grill", 3),
        ({"shop.py": AFTER, "test_shop.py": OLD_TEST}, {}, "draft", 3),
        ({"test_shop.py": TEST + "        self.fail()\n"}, {}, "red", 1),
        ({}, {"model": "none"}, "green", 3),
        ({}, {"verify": "none"}, "verified", 0),
        ({}, {"verify": "single"}, "proven", 0),
        ({"more.py": "def unused():\n    return 1\n"}, {"min_coverage": 90}, "objections", 1),
        ({"test_shop.py": TEST.replace("class", "@unittest.skip('no')\nclass")}, {}, "unverified", 3),
    ],
)
def test_the_ladder(delivered, files, options, verdict, status):
    report = rebut.report(delivered.write(files).root, **QUICK, **options)
    assert (report.verdict, report.exit_status) == (verdict, status)


def test_an_open_finding_or_a_gap_in_the_review_is_no_proof(delivered, model):
    model.finder, model.refuter = found(CHANGED), confirmed(CHANGED)
    assert rebut.report(delivered.root, **QUICK, fail_on="critical").verdict == "objections"
    model.finder = error(400, "no")
    assert rebut.report(delivered.root, **QUICK, no_cache=True).verdict == "unverified"


def test_a_change_cannot_lower_its_own_bar(delivered):
    report = rebut.report(delivered.write({"rebut.toml": 'exclude = ["test_*"]'}).root, **QUICK)
    assert (report.verdict, "relaxes exclude" in report.gaps[0]) == ("unverified", True)


@pytest.mark.parametrize("text", ["  - a\n  - b", "a\n\nAlso:\n- b", "1. a\n2. b", "a\n\nb"])
def test_criteria_are_neither_lost_nor_fused(text):
    assert criteria({"acceptance_criteria": text.strip()}) == ["a", "b"]


def test_no_input_sets_the_rightness_or_the_verdict(delivered):
    told = rebut.report(delivered.write({"rebut-spec.md": None}).root).model_dump() | {
        "rightness": "right",
        "verdict": "proven",
    }
    loaded = rebut.Delivery.model_validate(told)
    assert (loaded.rightness, loaded.verdict) == ("human_confirm_required", "grill")


def test_a_missing_dimension_is_named(delivered, command):
    done = command(delivered.write({"s.md": SPEC.replace("Labels.", "")}).root, "report", "--spec", "s.md")
    assert (done.returncode, "Non-goals is empty" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("verdict", "state"),
    [(refuted(), "refuted"), (confirmed(), "confirmed"), (error(400, "no"), "escalated")],
)
def test_a_refuter_judges_an_escalation_against_the_brief(delivered, model, verdict, state):
    delivered.commit().write({"shop.py": AFTER, "test_shop.py": OLD_TEST})
    model.refuter = verdict
    [finding] = rebut.review(
        delivered.root, lens=["tampering"], brief="Only orders over 50 ship free."
    ).findings
    assert (finding.state, "Only orders over 50" in model.requests[0].text) == (state, True)
