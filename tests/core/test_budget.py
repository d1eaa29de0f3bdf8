from dataclasses import replace

import pytest

import rebut
from support.model import error, found

LENSES = {"lens": ["correctness", "lifecycle", "contract", "security", "intent"]}


@pytest.mark.parametrize(("limit", "amount"), [("max_tokens", 14_000), ("max_cost", 0.1)])
def test_long_answers_do_not_pass_the_limit(changed, model, limit, amount):
    model.finder = replace(found(), written=4000)
    report = rebut.review(changed.root, model="gpt-4o", **LENSES, **{limit: amount})
    usage = report.usage
    used = usage.cost if limit == "max_cost" else usage.input_tokens + usage.output_tokens
    assert 0.8 * amount < used < 1.03 * amount  # the prompt of the last call is an estimate
    assert report.outcome == "incomplete" and limit in " ".join(report.gaps)


def test_a_tight_budget_that_suffices_makes_calls_wait_and_not_fail(changed, model):
    assert rebut.review(changed.root, max_tokens=12_000, **LENSES).outcome == "clean"


def test_without_a_budget_no_cap_is_sent(changed, model):
    rebut.review(changed.root, lens=["correctness"])
    assert sorted(model.requests[0].body) == ["messages", "model", "tools"]


def test_a_server_with_its_own_name_and_ceiling_for_the_cap_is_served(changed, model):
    def answer(request):
        if "max_tokens" in request.body:
            return error(
                400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            )
        too_high = request.body.get("max_completion_tokens", 0) > 16_384
        return error(400, "max_tokens is too large") if too_high else found()

    model.finder = answer
    assert rebut.review(changed.root, max_tokens=500_000, **LENSES).outcome == "clean"
    assert any("max_completion_tokens" in request.body for request in model.requests)


def test_an_answer_that_the_cap_cut_off_gets_more_room(changed, model):
    model.finder = replace(found(), written=10_000)
    report = rebut.review(changed.root, max_tokens=64_000, lens=["correctness"])
    assert (report.outcome, report.usage.calls) == ("clean", 2)


def test_a_cap_that_overflows_the_context_is_dropped_for_that_prompt_alone(changed, model):
    def answer(request):
        overflows = request.lens == "correctness" and "max_tokens" in request.body
        return error(400, "This endpoint's maximum context length is 9000 tokens") if overflows else found()

    model.finder = answer
    assert rebut.review(changed.root, max_tokens=64_000, concurrency=1, **LENSES).outcome == "clean"
    assert [request.lens for request in model.requests if "max_tokens" not in request.body] == ["correctness"]
