"""What must hold of every graph beside the review, whatever goes wrong."""

import json
import random
import resource
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import rebut
from support.cli import COMMAND
from support.graphs import CASES, RIGHT, SIZE, WRONG
from support.model import HANG_UP, Call, Status, error
from support.web import Site

ROLES = ("finder", "refuter", "checker", "claims", "support", "contributions", "overlap")
ROLES += ("reviser", "architect", "coder")
CALLS = {"report": 5, "sources": 3, "prior_art": 3, "converge": 6, "blueprint": 7, "build": 6, "chain": 19}
AGENTS = CALLS | {"report": 3, "build": 5}
FAULTS = [
    error(429, "busy"),
    error(429, "spent", code="insufficient_quota"),
    error(500, "oops"),
    error(400, "no"),
    error(400, "The maximum context length is exceeded"),
    HANG_UP,
    Status(200, ""),
    "",
    "All is well.",
    "hang",
    "cut off",
    "malformed",
    "refusal",
]


class Run:
    """One graph's case. `fault` is given each request, and may return what to answer instead."""

    def __init__(self, graph, repo, model, site, command, temp):
        self.repo, self.model, self.site, self._command, self._temp = repo, model, site, command, temp
        self.arguments = [*CASES[graph](repo, model, site), "--concurrency", "1", "--format", "json"]
        self.fault, self.process = lambda _: None, None
        self.answered = Counter()
        """The sound answers, by the tool that they call."""
        for role in ROLES:
            setattr(model, role, self._with_faults(getattr(model, role, None)))

    def _with_faults(self, script):
        def answer(request):
            if (instead := self.fault(request)) is not None:
                return instead
            sound = script(request) if callable(script) else script
            self.answered[getattr(sound, "name", "tools")] += 1
            return sound

        return answer

    def here(self, *more):
        return self._command(self.repo.root, *self.arguments, *more)

    def apart(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A suite that runs in the background would hand on an ignored SIGINT.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        self.process = subprocess.Popen(
            [*COMMAND, *self.arguments], cwd=self.repo.root, preexec_fn=heed, **pipes
        )
        printed = self.process.communicate(timeout=120)
        return subprocess.CompletedProcess(self.arguments, self.process.returncode, *printed)

    def stop(self, how, at):
        """Runs the command until its call number `at`, where an outage or a signal befalls it."""

        def fault(_):
            if len(self.model.requests) < at:
                return None
            if how == "outage":
                return error(503, "down")
            self.process.send_signal(signal.Signals[how])
            self.process.wait(60)
            return HANG_UP

        self.fault = fault
        done = self.here() if how == "outage" else self.apart()
        self.fault = lambda _: None
        return done

    def litter(self):
        found = [
            *self._temp.iterdir(),
            *self.repo.root.glob(".rebut-*"),
            *self.repo.root.glob(".git/**/*.lock"),
        ]
        return [path.name for path in found]


@pytest.fixture
def run_of(repo, model, command, tmp_path, monkeypatch):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp))
    monkeypatch.setattr("tempfile.tempdir", str(temp))
    monkeypatch.setattr("rebut.core.agents._backoff", lambda _: 0)
    with Site() as site:
        for index in ("ARXIV", "CROSSREF"):
            monkeypatch.setenv(f"REBUT_{index}_URL", site.url)
        yield lambda graph: Run(graph, repo, model, site, command, temp)


@pytest.mark.parametrize(
    ("graph", "how", "at"),
    [
        *((graph, "outage", CALLS[graph]) for graph in ("sources", "prior_art", "blueprint", "chain")),
        ("converge", "outage", 4),
        ("report", "SIGINT", 5),
        ("build", "SIGKILL", 6),
        ("chain", "SIGKILL", 6),
    ],
)
def test_the_same_command_goes_on_and_pays_for_nothing_twice(run_of, graph, how, at):
    run = run_of(graph)
    stopped = run.stop(how, at)
    assert stopped.returncode in {"outage": (1, 3), "SIGINT": (130,), "SIGKILL": (-9,)}[how], stopped
    assert "Traceback" not in stopped.stderr
    assert how == "SIGKILL" or not run.litter()
    done = run.here()
    assert done.returncode == 0, done
    assert (run.answered.total(), run.litter()) == (CALLS[graph], [])


@pytest.mark.parametrize("seed", [1])
@pytest.mark.parametrize("graph", CASES)
def test_no_schedule_of_faults_passes_over_a_gap_or_exceeds_a_limit(run_of, monkeypatch, graph, seed):
    run, chance = run_of(graph), random.Random(f"{graph}{seed}")
    rate, calls = chance.uniform(0.05, 0.6), chance.randint(CALLS[graph] - 1, 4 * CALLS[graph])
    monkeypatch.setenv("REBUT_CALL_SECONDS", "0.5")

    def fault(request):
        if chance.random() > rate:
            return None
        result = request.body["tools"][-1]["function"]["name"]
        passing = {"verdict": "pass", "findings": [], "matches": [], "claims": [], "edits": [], "summary": ""}
        broken = {
            "cut off": Call(result, passing, finish="length"),
            "malformed": Call(result, json.dumps(passing)[:-9]),
            "refusal": Call(result, passing, extra={"refusal": "No."}),
        }
        kind = chance.choice(FAULTS)
        return run.model.hang(request) if kind == "hang" else broken.get(str(kind), kind)

    run.fault = fault
    done = run.here("--max-calls", str(calls))
    record = (
        json.loads(done.stdout) if done.stdout else {"gaps": [done.stderr]}
    )  # as when nothing was drafted
    assert "Traceback" not in done.stderr
    results = sum(count for tool, count in run.answered.items() if tool.startswith("report_"))
    assert len(run.model.requests) <= calls
    if done.returncode == 0:
        assert (record["gaps"], results >= AGENTS[graph]) == ([], True), record
    else:
        # Every sound answer leads to a pass, so only a blocker that awaits its cure may stand.
        open_blocker = any(WRONG in finding["quote"] for finding in record.get("findings", []))
        assert (bool(record["gaps"]), done.returncode) == (
            True,
            1 if open_blocker and done.returncode == 1 else 3,
        )
        assert not any(record.get(claim) for claim in ("dod_satisfied", "converged", "frozen", "written"))
    assert not run.litter()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process")
def test_a_full_disk_leaves_the_document_whole_and_the_next_run_writes_it(run_of):
    run = run_of("converge")
    document = run.repo.root / "doc.md"
    before = document.read_text()

    def fill_the_disk(_):
        if len(run.model.requests) == CALLS["converge"]:
            resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (10, 10))

    run.fault = fill_the_disk
    done = run.apart()
    assert (done.returncode, document.read_text(), run.litter()) == (3, before, []), done
    assert "doc.md was not written" in json.loads(done.stdout)["gaps"][0]
    run.repo.write({".rebut-draft": "What a run that was killed while writing leaves"})
    assert json.loads(run.here().stdout)["usage"]["calls"] == 1
    assert (document.read_text(), run.litter()) == (before.replace(WRONG, RIGHT), [])


def test_a_finished_check_reads_its_sources_afresh(run_of):
    run = run_of("sources")
    assert run.here().returncode == 0
    run.site.pages["/limits"] = SIZE.replace("100", "10")
    assert run.here().returncode == 3


def test_two_builds_in_one_repository_each_make_their_branch(run_of):
    run, both = run_of("build"), threading.Barrier(2, timeout=60)
    run.fault = lambda request: (both.wait(), None)[1] if request.role == "checker" else None
    options = {"depth": "quick", "lens": ["correctness"], "verify": "single", "no_cache": True}
    with ThreadPoolExecutor() as pool:
        records = list(pool.map(lambda _: rebut.build(run.repo.root / "rebut-blueprint.md", **options), "ab"))
    assert {(record.branch, record.dod_satisfied) for record in records} == {
        ("rebut/blueprint", True),
        ("rebut/blueprint-2", True),
    }
    assert not run.litter()
