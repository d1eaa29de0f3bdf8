"""What must hold whatever a model's endpoint does, over 200 seeded schedules."""

import asyncio
import random
import threading
import time
from collections import Counter

import pytest

import rebut
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes import PROBES
from support.model import HANG_UP, Call, Status, Torn, confirmed, error, found
from support.shop import BOUNDARY

LENSES, AT_ONCE = ["correctness", "security", "intent"], 2
# Each answer among these would pass the change or refute the finding, were it accepted.
NOTHING, REFUTED = {"findings": []}, {"verdict": "refuted", "reason": "No"}
FAULTS = {
    "429": error(429, "busy"),
    "429 for days": error(429, "later", {"Retry-After": "172800"}),
    "spent quota": error(429, "spent", code="insufficient_quota"),
    "500": error(500, "oops"),
    "503": Status(503, "<html>"),
    "overflow": error(400, "The maximum context length is exceeded"),
    "dropped": HANG_UP,
    "dropped halfway": Torn(),
    "empty body": Status(200, ""),
    "empty answer": "",
    "no message": Status(200, {"choices": [{"message": None}]}),
    "prose": "It is refuted, and there are no findings.",
    "cut in its arguments": [
        Call("report_verdict", '{"verdict": "refuted", "rea'),
        Call("report_findings", "{"),
    ],
    "cut after them": [Call("report_verdict", REFUTED, finish="length"), Call("report_findings", NOTHING)],
    "malformed": [Call("report_findings", "[]"), Call("report_verdict", {"verdict": "no"})],
    "refusal": [Call("report_verdict", REFUTED, extra={"refusal": "No."}), Call("report_findings", NOTHING)],
    "filtered": [Call("report_verdict", REFUTED, finish="content_filter"), Call("report_findings", NOTHING)],
}


class Schedule:
    """Plays the model, and keeps its own account of which agents got a sound answer."""

    def __init__(self, seed, model):
        chance, self.seed, self.model = random.Random(seed), seed, model
        self.rate, self.has_defect, self.crashes = (
            chance.random(),
            chance.random() < 0.7,
            chance.random() < 0.2,
        )
        self.hangs = seed % 25 == 0
        self.budget = chance.choice(
            [{"max_calls": chance.randint(2, 20)}, {"max_tokens": chance.randint(1, 9) * 2500}]
        )
        self.tries, self.served, self.answered = Counter(), set(), set()
        self.at_work, self.peak, self.lock = 0, 0, threading.Lock()

    def answer(self, request):
        with self.lock:
            self.tries[label := "/".join(request.label)] += 1
            self.at_work += 1
            self.peak = max(self.peak, self.at_work)
        draw = random.Random(f"{self.seed}{label}{self.tries[label]}")
        time.sleep(0.005)
        with self.lock:
            self.at_work -= 1
        if draw.random() >= self.rate:
            self.answered.add(request.lens if request.role == "finder" else "refuter")
            return found(*[BOUNDARY] * self.has_defect) if request.role == "finder" else confirmed(BOUNDARY)
        self.served.add(fault := "hang" if self.hangs else draw.choice(list(FAULTS)))
        return self.model.hang(request) if self.hangs else FAULTS[fault]

    async def probe(self, _bench):
        return ProbeResult([], str(1 / (not self.crashes)))

    def review(self, repo):
        given = {
            "concurrency": AT_ONCE,
            "call_seconds": 0.2 if self.hangs else 60,
            "no_cache": True,
            **self.budget,
        }
        return asyncio.run(
            asyncio.wait_for(rebut.areview(repo.root, lens=[*LENSES, "regression"], **given), 120)
        )


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in range(0, 200, 50)])
def test_no_schedule_passes_with_a_gap_refutes_exceeds_a_limit_or_hangs(changed, model, monkeypatch, seeds):
    monkeypatch.setattr("rebut.core.agents._backoff", lambda _: 0)
    outcomes, served, peaks = set(), set(), set()
    for seed in seeds:
        schedule = Schedule(seed, model)
        model.requests, model.finder, model.refuter = [], schedule.answer, schedule.answer
        monkeypatch.setitem(PROBES, "regression", schedule.probe)

        report = schedule.review(changed)

        passed = {entry.lens for entry in report.coverage if entry.status != "failed"}
        assert passed - {"regression"} <= schedule.answered, seed
        assert ("regression" in passed) != schedule.crashes, seed
        whole = len(passed) == len(LENSES) + 1 and not schedule.has_defect
        expected = "defects" if report.confirmed else "clean" if whole else "incomplete"
        assert (report.outcome, bool(report.gaps) or whole or bool(report.confirmed)) == (expected, True), (
            seed
        )
        assert not report.confirmed or "refuter" in schedule.answered, seed
        assert "refuted" not in [finding.state for finding in report.findings], seed
        tokens = report.usage.input_tokens + report.usage.output_tokens
        assert len(model.requests) <= schedule.budget.get("max_calls", 1000), seed
        assert tokens <= schedule.budget.get("max_tokens", tokens), seed
        assert schedule.hangs or schedule.peak <= AT_ONCE, seed  # a call that timed out may arrive late
        outcomes, served, peaks = (
            outcomes | {report.outcome},
            served | schedule.served,
            peaks | {schedule.peak},
        )
    assert (outcomes, AT_ONCE in peaks) == ({"clean", "defects", "incomplete"}, True)
    assert served == {*FAULTS, "hang"}
