import pytest

import rebut
from rebut.core.families import family_of
from support.model import Status, claim, confirmed, error, found, refuted
from support.shop import BOUNDARY, with_script

PAIR = {"model": "gpt-4o", "critic": "deepseek-v4", "lens": ["correctness"]}


def by_model(critics, authors):
    return lambda request: critics if request.body["model"] == PAIR["critic"] else authors


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("o3-mini", "openai"),
        ("openai/deepseek-r1-distill-qwen-32b", "deepseek"),
        ("us.anthropic.claude-sonnet-4-5-v1:0", "anthropic"),
        ("openrouter/google/gemini-3-pro", "google"),
        ("accounts/fireworks/models/llama-v3p1-70b", "meta"),
        ("ollama/qwen3-coder:30b", "qwen"),
        ("groq/openai/gpt-oss-120b", "openai"),
        ("codex:", "openai"),
        ("claude:glm-5", "zhipu"),
        ("claude:house", None),
        ("openai/house-model", None),
        ("demo1", None),
        ("prod-eu", "anthropic"),
    ],
)
def test_a_family_is_told_from_the_name(name, family):
    assert family_of(name, {"prod-*": "Claude"}) == family


@pytest.mark.parametrize(
    "given",
    [
        {"critic": "openrouter/openai/o3"},
        {"author": "dsh"},
        {"families": {"deep*": "openai"}},
        {"model": "own", "critic": "own"},
    ],
)
def test_a_critic_of_the_authors_family_is_refused(changed, model, given):
    with pytest.raises(rebut.UsageError, match="no second opinion"):
        rebut.review(changed.root, **PAIR | given)
    assert model.requests == []


def test_an_unknown_family_is_never_reported_as_different(changed, model):
    assert rebut.review(changed.root, **PAIR).critic.out_of_family is True
    for unknown in ({"critic": "house"}, {"model": "house"}):
        report = rebut.review(changed.root, **PAIR | unknown)
        assert (report.critic.out_of_family, "unknown" in report.coverage[1].reason) == (None, True)


def test_an_alias_is_unmasked_by_the_reply(changed, model):
    call = {"id": "1", "function": {"name": "report_findings", "arguments": '{"findings": []}'}}
    model.finder = by_model(
        Status(200, {"model": "gpt-4o-mini", "choices": [{"message": {"tool_calls": [call]}}]}), found()
    )
    for _ in ("live", "cached"):
        report = rebut.review(changed.root, **PAIR)
        assert (report.critic.out_of_family, report.exit_status) == (False, 3)


@pytest.mark.parametrize("hangs", [True, False])
def test_a_critic_that_cannot_run_is_a_gap(changed, model, hangs):
    fault = model.hang if hangs else lambda _: error(404, "no such model")
    model.finder = lambda request: fault(request) if request.lens == "critic" else found()
    report = rebut.review(changed.root, **PAIR, critic_seconds=1)
    assert [(entry.lens, entry.status) for entry in report.coverage] == [
        ("correctness", "clean"),
        ("critic", "failed"),
    ]
    assert report.exit_status == 3


def test_it_adds_at_most_five_findings_and_crowds_out_none(repo, model):
    repo.commit().write({"a.py": "".join(f"v{n} = {n}\n" for n in range(9))})
    claims = [claim(f"v{n} = {n}", "a.py", title=f"Claim {n}", severity="critical") for n in range(8)]
    model.finder, model.refuter = by_model(found(*claims), found(claim("v8 = 8", "a.py"))), confirmed()
    report = rebut.review(repo.root, **PAIR, max_findings=1)
    assert [finding.lens for finding in report.confirmed] == ["critic"] * 5 + ["correctness"]
    assert "Claim 7" in report.coverage[1].reason


@pytest.mark.parametrize(
    ("rebuttal", "state", "status"),
    [
        (with_script(), "confirmed", 1),
        (with_script("assert False"), "escalated", 3),
        (refuted(), "escalated", 3),
        (error(400, "no"), "escalated", 3),
    ],
)
def test_only_a_reproduction_settles_a_dispute(changed, model, rebuttal, state, status):
    model.finder, model.refuter = (
        by_model(found(BOUNDARY), found()),
        by_model(rebuttal, refuted("It is meant")),
    )
    report = rebut.review(changed.root, **PAIR)
    assert (report.findings[0].state, report.exit_status) == (state, status)
    assert all(side in report.findings[0].reason for side in ("The critic:", "The refuter: It is meant"))
