"""What must hold whatever goes wrong."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

import rebut
from rebut.lenses.probe import ProbeResult
from rebut.lenses.probes import PROBES
from support.cli import COMMAND
from support.model import HANG_UP, Call, Status, confirmed, error, found
from support.shop import BOUNDARY

FAULTS = [
    error(429, "busy"),
    error(429, "spent", code="insufficient_quota"),
    error(500, "oops"),
    error(400, "The maximum context length is exceeded"),
    HANG_UP,
    Status(200, ""),
    Status(200, {"choices": [{"message": None}]}),
    "",
    "It is refuted.",
    Call("report_verdict", '{"verdict": "refuted", "rea', finish="length"),
    Call("report_findings", {"findings": []}, finish="length"),
    Call("report_findings", "[]"),
    Call("report_verdict", {"verdict": "refuted", "reason": ""}, extra={"refusal": "No."}),
]


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in range(0, 200, 50)])
def test_no_schedule_of_faults_passes_refutes_or_exceeds_a_limit(changed, model, monkeypatch, seeds):
    """Every sound answer says that the defect is real, so the only other truthful outcome is a gap."""
    monkeypatch.setattr("rebut.core.agents._backoff", lambda _: 0)
    outcomes = set()
    for seed in seeds:
        chance = random.Random(seed)
        rate, calls, crashes = chance.random(), chance.randint(2, 20), chance.random() < 0.2
        hangs = seed % 25 == 0

        def answer(request, seed=seed, rate=rate, hangs=hangs):
            tries = sum(other.label == request.label for other in model.requests)
            draw = random.Random(f"{seed}{request.label}{tries}")
            if draw.random() < rate:
                return model.hang(request) if hangs else draw.choice(FAULTS)
            return found(BOUNDARY) if request.role == "finder" else confirmed(BOUNDARY)

        async def probe(_bench, crashes=crashes):
            return ProbeResult([], str(1 / (not crashes)))

        monkeypatch.setitem(PROBES, "regression", probe)
        model.requests, model.peak, model.finder, model.refuter = [], 0, answer, answer
        given = {"max_calls": calls, "concurrency": 2, "call_seconds": 0.2 if hangs else 60, "no_cache": True}
        report = rebut.review(changed.root, lens=["correctness", "security", "intent", "regression"], **given)

        assert report.outcome in ("defects", "incomplete"), seed
        assert "refuted" not in [finding.state for finding in report.findings], seed
        assert (report.coverage[-1].status == "failed") == crashes, seed
        assert len(model.requests) <= calls, seed
        assert hangs or model.peak - model.in_flight <= 2, (
            seed
        )  # a call that rebut gave up on still hangs here
        outcomes.add(report.outcome)
    assert outcomes == {"defects", "incomplete"}


def test_after_kill_9_only_the_call_in_flight_is_repeated_and_nothing_is_left(
    changed, model, tmp_path, monkeypatch
):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temp))
    model.finder, model.refuter = found(BOUNDARY), model.hang
    with subprocess.Popen(
        [*COMMAND, "review"], cwd=changed.root, env=os.environ | {"TMPDIR": str(temp)}
    ) as process:
        while not model.asked("refuter"):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    assert list(temp.iterdir())
    model.refuter = confirmed(BOUNDARY)
    report = rebut.review(changed.root)
    assert (report.outcome, report.usage.calls, list(temp.iterdir())) == ("defects", 1, [])


def test_a_cache_that_cannot_be_written_or_read_costs_only_calls(changed, model, tmp_path, monkeypatch):
    rebut.review(changed.root)
    for record in Path(os.environ["XDG_CACHE_HOME"]).glob("rebut/*/*/answers/*"):
        record.write_text('{"calls": [')
    assert rebut.review(changed.root).usage.calls == 5
    (tmp_path / "file").touch()
    monkeypatch.setenv("REBUT_CACHE_DIR", str(tmp_path / "file/cache"))
    assert rebut.review(changed.root).outcome == "clean"


def test_the_cache_keeps_to_its_size_and_keeps_what_was_used_last(changed, model, monkeypatch):
    old = Path(os.environ["XDG_CACHE_HOME"], "rebut/v1/other/answers/old")
    old.parent.mkdir(parents=True)
    old.write_bytes(b" " * 1_000_000)
    monkeypatch.setenv("REBUT_CACHE_MEGABYTES", "1")
    rebut.review(changed.root)
    assert (old.exists(), rebut.review(changed.root).usage.calls) == (False, 0)
