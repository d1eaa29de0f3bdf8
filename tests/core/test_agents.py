import json
import socket
import time
from email.utils import formatdate

import pytest

import rebut
from support.model import HANG_UP, Call, Status, claim, confirmed, error, found
from support.shop import BOUNDARY

ONE = {"lens": ["correctness"]}


def in_turn(*answers):
    queue = list(answers)
    return lambda _: queue.pop(0)


def test_tools_see_the_snapshot_and_nothing_else(changed, model, tmp_path):
    (tmp_path / "outside").write_text("SECRET outside")
    changed.write(
        {
            ".gitignore": "ignored\n",
            "ignored": "SECRET ignored",
            "config/.env": "SECRET=env",
            "lib/a.txt": "a",
        }
    )
    (changed.root / "link").symlink_to(tmp_path / "outside")
    closed = ["ignored", "config/.env", "link", "../outside", str(tmp_path / "outside"), ".git/config"]
    looks = [
        Call("read", {"path": "./shop.py", "start": 3, "end": 3, "side": "base"}),
        Call("grep", {"pattern": r"total > \d+|SECRE[T]"}),
        Call("list", {}),
        Call("grep", {"pattern": "("}),
        Call("review", {}),
        *(Call("read", {"path": path}) for path in closed),
    ]
    model.finder = in_turn(looks, found())

    assert rebut.review(changed.root, **ONE).outcome == "clean"

    read, grep, listing, *refused = [m["content"] for m in model.requests[1].messages if m["role"] == "tool"]
    assert read.endswith("3       if total >= 50:")
    assert grep == "shop.py:3:     if total > 50:"
    assert "lib/ (1 files)" in listing
    assert [result.startswith("error:") for result in refused] == [True] * 8
    assert "SECRET" not in model.requests[1].text


def test_reasoning_goes_back_unchanged(changed, model):
    model.finder = in_turn(Call("list", {}, extra={"reasoning_content": ""}), found())
    rebut.review(changed.root, **ONE)
    assert model.requests[1].messages[2]["reasoning_content"] == ""
    assert not {"temperature", "tool_choice"} & model.requests[1].body.keys()


def test_half_an_emoji_and_a_blank_reproduction_lose_no_answer(changed, model):
    model.finder = Call("report_findings", {"findings": [BOUNDARY]}, extra={"content": "cut \ud83d"})
    model.refuter = confirmed(BOUNDARY, reproduction={"command": "", "files": []})
    assert rebut.review(changed.root, **ONE).outcome == "defects"


@pytest.mark.parametrize("given", [{"base_url": "http://localhost:abc/v1"}, {"api_key": "\u201csk-pasted"}])
def test_a_mistyped_endpoint_or_key_is_bad_input(changed, model, given):
    with pytest.raises(rebut.UsageError, match=next(iter(given))):
        rebut.review(changed.root, **given)


def test_an_agent_that_never_stops_looking_fails(changed, model):
    model.finder = Call("list", {})
    report = rebut.review(changed.root, **ONE)
    assert (report.coverage[0].status, len(model.requests)) == ("failed", 19)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Call("report_findings", '{"findings": [{"title": "BROKEN'), "Invalid JSON"),
        (Call("report_findings", {"findings": []}, finish="length"), "cut off"),
        (Call("report_findings", {}), "findings: Field required"),
        (Call("report_findings", {"findings": None}), "findings: Field required"),
        (found(BOUNDARY | {"severity": "high"}), "findings.0.severity"),
        (Call("report_findings", {"findings": []}, extra={"refusal": "I cannot"}), "refused"),
        ([found(), found(BOUNDARY)], "more than once"),
        ("No defects.", "not called"),
        ("", "not called"),
    ],
)
def test_an_invalid_answer_is_sent_back_and_then_fails_the_lens(changed, model, answer, reason):
    model.finder = answer
    report = rebut.review(changed.root, **ONE)
    assert (report.coverage[0].status, report.exit_status, len(model.requests)) == ("failed", 3, 3)
    assert reason in model.requests[1].messages[-1]["content"]
    assert "BROKEN" not in json.dumps(model.requests[1].body)


@pytest.mark.parametrize(
    "fault",
    [
        error(500, "oops"),
        error(408, "slow"),
        error(500, "upstream took too long"),
        HANG_UP,
        Status(200, "<html>"),
        Status(200, {"choices": []}),
        error(200, "upstream"),
    ],
)
def test_a_passing_fault_is_retried(changed, model, fault):
    model.finder = in_turn(fault, found())
    report = rebut.review(changed.root, **ONE)
    assert (report.outcome, report.usage.calls) == ("clean", 2)


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"retry-after-ms": "1000"},
        lambda: {"Retry-After": formatdate(time.time() + 2.1, usegmt=True)},
    ],
)
def test_retry_after_is_honoured(changed, model, header):
    model.finder = lambda _: (
        error(429, "Quota of requests per minute", header()) if len(model.requests) == 1 else found()
    )
    assert rebut.review(changed.root, **ONE).outcome == "clean"
    assert model.requests[1].arrived - model.requests[0].arrived >= 1


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (error(401, "Incorrect API key provided: sk-made-up-for-tests"), "OPENAI_API_KEY"),
        (error(404, "The model does not exist", code="model_not_found"), "model's name"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "quota is spent"),
        (error(429, "Slow down", {"Retry-After": "172800"}), "172,800 s"),
    ],
)
def test_a_lasting_fault_stops_every_agent_at_once(changed, model, fault, cure):
    model.finder = fault
    report = rebut.review(changed.root, concurrency=1)
    assert (report.exit_status, len(model.requests), len(report.gaps)) == (3, 1, 1)
    assert cure in report.gaps[0]
    assert "sk-made-up" not in report.model_dump_json()


def test_an_endpoint_that_is_down_is_named(changed):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        report = rebut.review(changed.root, model="any", base_url=url, concurrency=1)
    assert (f"cannot reach {url}" in report.gaps[0], report.usage.calls) == (True, 4)


@pytest.mark.parametrize("limit", ["call_seconds", "max_seconds"])
def test_a_hanging_endpoint_is_a_gap(changed, model, limit):
    model.finder = model.hang
    assert limit in rebut.review(changed.root, **ONE, **{limit: 0.3}).gaps[0]


@pytest.mark.parametrize(
    ("limit", "value", "spent"),
    [
        ("max_calls", 3, lambda u: u.calls),
        ("max_tokens", 6000, lambda u: u.input_tokens + u.output_tokens),
        ("max_cost", 0.02, lambda u: u.cost),
    ],
)
def test_parallel_calls_stay_within_the_budget(changed, model, limit, value, spent):
    model.delay = 0.05
    report = rebut.review(changed.root, model="gpt-4o", **{limit: value})
    assert 0 < spent(report.usage) <= value
    assert (limit in report.gaps[0], report.exit_status) == (True, 3)


def test_an_unknown_price_is_not_zero(changed, model):
    assert rebut.review(changed.root).usage.cost is None
    with pytest.raises(rebut.UsageError, match="price of scripted is unknown"):
        rebut.review(changed.root, max_cost=1)


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "This exceeds the maximum context length"),
        Call("report_findings", {"findings": []}, prompt_tokens=4096),
    ],
)
def test_a_prompt_that_overflows_is_split(repo, model, overflow):
    repo.commit().write({"big.py": "".join(f"value_{n} = {n}\n" for n in range(2000))})
    last = claim("value_1999 = 1999", "big.py", 2000)

    def answer(request):
        if len(request.text) > 20_000:
            return overflow
        return (
            confirmed(last) if request.role == "refuter" else found(*[last] * (last["quote"] in request.text))
        )

    model.finder = model.refuter = answer
    report = rebut.review(repo.root, **ONE)
    assert ([finding.line for finding in report.confirmed], report.gaps) == ([2000], [])


def test_responses_is_used_where_chat_is_refused(changed, model):
    def finder(request):
        if request.path.endswith("/chat/completions"):
            return error(
                400, "Function tools are not supported with reasoning here. Please use /v1/responses instead."
            )
        return found() if request.turn else Call("list", {})

    model.finder = finder
    assert rebut.review(changed.root, model="gpt-5.6", **ONE).outcome == "clean"
    body = model.requests[-1].body
    opening, thought, _, result = body["input"]
    assert (thought["encrypted_content"], result["output"], body["store"]) == ("sealed", "shop.py", False)
    assert [part.get("prompt_cache_breakpoint") for part in opening["content"]] == [
        {"mode": "explicit"},
        None,
    ]


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("gpt-6-astra", "prompt_cache_breakpoint"),
        ("anthropic/claude-opus", "cache_control"),
        ("gpt-4o", None),
        ("gpt-35-turbo", None),
    ],
)
def test_the_prefix_is_marked_only_for_providers_that_need_it(changed, model, name, mark):
    rebut.review(changed.root, model=name)
    sent = json.dumps(model.requests[0].body)
    assert [m for m in ("prompt_cache_breakpoint", "cache_control") if m in sent] == [mark] * bool(mark)
    assert len({request.body.get("prompt_cache_key") for request in model.requests}) == 1
