import json
import os

import pytest

import rebut
from support.model import Call, claim, confirmed, error, found, refuted
from support.shop import AFTER, BOUNDARY

LENSES = ["correctness", "lifecycle", "contract", "security", "intent"]


def many_claims(repo, count, severity=lambda n: "major"):
    repo.commit().write({"values.py": "".join(f"value_{n} = {n}\n" for n in range(count))})
    return [claim(f"value_{n} = {n}", "values.py", n + 1, f"Claim {n}.", severity(n)) for n in range(count)]


def test_a_defect_that_every_lens_finds_is_one_finding_after_two_round_trips(changed, model):
    model.finder = lambda request: found(BOUNDARY | {"title": f"As {request.lens} sees it"})
    model.refuter = confirmed(BOUNDARY)

    report = rebut.review(changed.root)

    [finding] = report.findings
    assert (finding.state, finding.evidence, finding.line) == ("confirmed", "argued", 3)
    assert sorted(finding.lenses) == sorted(LENSES)
    assert all(f"As {lens} sees it" in model.asked("refuter")[0].text for lens in LENSES)
    assert [request.role for request in model.requests] == ["finder"] * 5 + ["refuter"]
    assert (report.outcome, report.exit_status, report.usage.calls, report.usage.cached_tokens) == (
        "defects",
        1,
        6,
        42,
    )


def test_a_refuted_finding_keeps_its_reason_and_fails_nothing(changed, model):
    model.finder, model.refuter = found(BOUNDARY), refuted("The brief asks for it")
    report = rebut.review(changed.root)
    assert [(f.state, f.reason) for f in report.findings] == [("refuted", "The brief asks for it")]
    assert report.outcome == "clean"


@pytest.mark.parametrize(
    ("second", "state", "status"),
    [(confirmed(BOUNDARY), "confirmed", 1), (refuted(), "refuted", 0), (error(400, "no"), "unverified", 3)],
)
def test_a_panel_must_be_unanimous(changed, model, second, state, status):
    model.finder = found(BOUNDARY)
    model.refuter = lambda request: second if request.label[2] == "1" else confirmed(BOUNDARY)
    report = rebut.review(changed.root, verifiers=3)
    assert (report.findings[0].state, report.exit_status, len(model.asked("refuter"))) == (state, status, 3)


def test_the_scenario_that_held_is_the_one_reported(changed, model):
    model.finder = lambda request: found(
        BOUNDARY | {"title": request.lens, "scenario": f"Told by {request.lens}"}
    )
    model.refuter = confirmed(BOUNDARY, scenario=2)
    [finding] = rebut.review(changed.root, lens=["correctness", "security"]).findings
    assert (finding.title, finding.scenario, finding.lens) == ("security", "Told by security", "security")


def test_the_same_words_about_two_places_are_two_findings(repo, model):
    model.finder = found(claim("x / n", "a.py", 2), claim("x / n", "b/a.py", 4))
    repo.commit().write({"a.py": "def f(x, n):\n    return x / n\ndef g(x, n):\n    return x / n\n"})
    assert [(f.file, f.line) for f in rebut.review(repo.root).findings] == [("a.py", 2), ("a.py", 4)]


def test_one_lenss_quotes_that_only_touch_are_two_findings(changed, model):
    model.finder = found(
        claim("total > 50: return 0", "shop.py", 3), claim("return 0 return 5", "shop.py", 4)
    )
    assert [finding.line for finding in rebut.review(changed.root).findings] == [3, 4]


def test_the_least_severe_are_dropped_past_the_budget(repo, model):
    model.finder = found(*many_claims(repo, 15, lambda n: "minor" if n < 3 else "major"))
    report = rebut.review(repo.root)
    assert sorted(f.title for f in report.findings if f.state == "dropped") == [
        "Claim 0.",
        "Claim 1.",
        "Claim 2.",
    ]
    assert (len(model.asked("refuter")), report.outcome, report.exit_status) == (12, "needs_review", 0)


def test_quick_is_two_lenses_and_four_findings_and_a_dropped_major_is_a_gap(repo, model):
    model.finder = found(*many_claims(repo, 6))
    report = rebut.review(repo.root, depth="quick")
    assert (len(model.asked("finder")), len(model.asked("refuter")), report.exit_status) == (2, 4, 3)


@pytest.mark.parametrize(("fail_on", "status"), [("critical", 0), ("major", 1), ("minor", 1)])
def test_fail_on_sets_the_floor(changed, model, fail_on, status):
    model.finder, model.refuter = found(BOUNDARY), confirmed(BOUNDARY)
    assert rebut.review(changed.root, fail_on=fail_on).exit_status == status


def test_a_defect_outranks_a_gap(changed, model):
    model.finder = lambda request: error(400, "no") if request.lens == "security" else found(BOUNDARY)
    model.refuter = confirmed(BOUNDARY)
    report = rebut.review(changed.root)
    assert (report.exit_status, report.files[0].status) == (1, "unread")
    assert "security" in report.gaps[0]


def test_the_limiter_holds_across_shards_and_roles(repo, model):
    repo.commit().write({f"m{n}.py": f"def f{n}():\n" + "    pass\n" * 100 for n in range(6)})
    model.delay = 0.05
    model.finder = lambda r: found(
        *(claim(f"def f{n}():", f"m{n}.py") for n in range(6) if f"### m{n}.py" in r.text)
    )
    report = rebut.review(repo.root, shard_tokens=1000, concurrency=3)
    assert (model.peak, len(report.findings)) == (3, 6)
    assert len(model.asked("finder")) > 5


def test_a_slow_shard_does_not_hold_back_the_refuters_of_another(repo, model):
    repo.commit().write({f"m{n}.py": f"def f{n}():\n" + "    pass\n" * 150 for n in range(2)})

    def finder(request):
        if "### m0.py" in request.text:
            return found(claim("def f0():", "m0.py"))
        return found() if model.released.wait(20) else error(400, "no refuter came")

    model.finder, model.refuter = finder, lambda _: model.released.set() or refuted()
    assert rebut.review(repo.root, shard_tokens=1000, lens=["correctness"]).gaps == []


def test_lenses_share_four_fifths_of_their_prompt_even_for_one_line(repo, model):
    rebut.review(repo.commit().write({"a.py": "x = 1\n"}).root)
    prompts = [request.text for request in model.requests]
    assert len(os.path.commonprefix(prompts)) >= 0.8 * max(map(len, prompts))  # noqa: RUF071
    assert len({json.dumps(request.body["tools"]) for request in model.requests}) == 1


def test_a_lens_is_a_markdown_file(changed, model):
    changed.write({".rebut/lenses/money.md": "\ufeffAmounts are in cents.\r\n".encode()})
    report = rebut.review(changed.root, lens=["money"])
    assert [(entry.lens, entry.status) for entry in report.coverage] == [("money", "clean")]
    assert model.requests[0].text.endswith("## Your lens: money\n\nAmounts are in cents.")


def test_a_lens_cannot_be_a_link_to_a_private_file(changed, model, tmp_path):
    (tmp_path / "private").write_text("private")
    (changed.root / ".rebut/lenses").mkdir(parents=True)
    (changed.root / ".rebut/lenses/leak.md").symlink_to(tmp_path / "private")
    with pytest.raises(rebut.UsageError, match="symbolic link"):
        rebut.review(changed.root)


def test_an_id_survives_shifted_lines_and_other_words(changed, model):
    model.finder = found(BOUNDARY)
    [before] = rebut.review(changed.root).findings
    changed.write({"shop.py": "    import os\n\n" + AFTER})
    model.finder = found(BOUNDARY | {"title": "Other words", "quote": "total > 50"})
    [after] = rebut.review(changed.root).findings
    assert (after.id, after.line) == (before.id, 6)


def test_an_unchanged_review_makes_no_call(changed, model):
    def refuter(request):
        return [Call("run", {"command": "date +%N"}), "Let me think.", confirmed(BOUNDARY)][request.turn]

    model.finder, model.refuter = found(BOUNDARY), refuter
    first, calls = rebut.review(changed.root), len(model.requests)
    again = rebut.review(changed.root)
    assert (again.findings, again.usage.calls, len(model.requests)) == (first.findings, 0, calls)
    assert rebut.review(changed.root, no_cache=True).usage.calls == calls


def test_a_failure_is_not_cached(changed, model):
    model.finder = lambda request: "Looks fine." if request.lens == "intent" else found()
    assert rebut.review(changed.root).outcome == "incomplete"
    model.finder = found()
    again = rebut.review(changed.root)
    assert (again.outcome, again.usage.calls) == ("clean", 1)


def test_a_cached_answer_expires_with_a_file_that_the_agent_read(repo, model):
    model.finder = lambda request: found() if request.turn else Call("read", {"path": "limits.txt"})
    for limit in ("one", "two"):
        repo.write({"a.py": ""}).commit({"limits.txt": limit}).write({"a.py": "x = 1\n"})
        report = rebut.review(repo.root, lens=["correctness"])
    assert report.usage.calls == 1
    assert model.requests[-1].text.endswith("two")


def test_without_a_model_the_review_is_incomplete_and_says_what_to_set(changed):
    report = rebut.review(changed.root)
    assert (report.exit_status, report.files[0].status) == (3, "unread")
    assert "REBUT_MODEL" in report.gaps[0]
    assert rebut.review(changed.root, model="none").exit_status == 0


def test_an_empty_change_says_that_nothing_was_reviewed(repo, model):
    report = rebut.review(repo.commit({"a.py": "x = 1\n"}).root)
    assert (report.summary, report.exit_status, model.requests) == (
        "Nothing was reviewed: there is no change.",
        0,
        [],
    )
