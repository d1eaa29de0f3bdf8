"""Input past a limit is refused, and not read into memory first."""

import json
import subprocess
import sys

import pytest

import rebut
from support.model import Call, Status, found
from support.shop import AFTER, BEFORE, BOUNDARY

HUGE = 3_000_000_000
# One process tries every case, with 700 MB of address space more than the imports took.
UNDER_A_CAP = """
import contextlib, io, json, os, resource, sys
import rebut.audit, rebut.replay, rebut.cli.output
from rebut.cli import main
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 700_000_000, resource.RLIM_INFINITY))
for folder, args in json.loads(sys.argv[1]):
    os.chdir(folder)
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
        status = main(args)
    print(json.dumps([status, said.getvalue()]))
"""


def sparse(file, size=HUGE):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as writing:
        writing.truncate(size)
    return str(file)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_huge_inputs_are_refused_under_a_memory_cap(tmp_path, repo, bare_python, monkeypatch):
    def project(name):
        return type(repo)(tmp_path / name).commit({"shop.py": BEFORE})

    huge, plain, review = sparse(tmp_path / "huge"), project("plain").root, ["review", "--model=none"]
    cases = [
        (plain, [*review, "--diff", huge], 2, "100,000,000 bytes"),
        (plain, [*review, "--diff", "-"], 2, "100,000,000 bytes"),
        (plain, ["audit", "--staged", "--config", "/dev/zero"], 2, "1,000,000 bytes"),
        (plain, ["replay", "id", "--report", huge], 2, "50,000,000 bytes"),
        (plain, [*review, "--brief", "x" * 50_001], 2, "50,000 characters"),
    ]
    for number, (name, status, limit) in enumerate(
        [
            ("rebut.toml", 2, "1,000,000 bytes"),
            ("pyproject.toml", 2, "1,000,000 bytes"),
            (".rebut/dismissed.toml", 2, "1,000,000 bytes"),
            (".rebut/lenses/a.md", 2, "50,000 bytes"),
            ("untracked.py", 3, "50,000,000 bytes"),
        ]
    ):
        sparse((root := project(str(number)).root) / name)
        cases.append((root, ["review", "--lens=correctness"], status, limit))
    committed = project("committed").commit({"rebut.toml": b"#" * 2_000_000})
    cases.append((committed.root, ["audit", "--staged"], 2, "1,000,000 bytes"))
    test = "import os, unittest\nclass T(unittest.TestCase):\n    def test_it(self): {}\n"
    swollen = project("journal").write(
        {"test_a.py": test.format("os.truncate(os.environ['REBUT_JOURNAL'], 10**9)")}
    )
    cases.append((swollen.root, [*review, "--lens=regression"], 3, "100,000,000 bytes"))
    monkeypatch.setenv("REBUT_PYTHON", bare_python)
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # each thread would reserve address space of its own

    with open("/dev/zero") as endless:  # noqa: PTH123
        given = json.dumps([(str(folder), args) for folder, args, *_ in cases])
        printed = subprocess.check_output([sys.executable, "-P", "-c", UNDER_A_CAP, given], stdin=endless)

    for (status, said), (*_, expected, limit) in zip(
        map(json.loads, printed.splitlines()), cases, strict=True
    ):
        assert (status, limit in said) == (expected, True), said


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (found(BOUNDARY | {"scenario": "x" * 1_000_000}), "1,000,000 characters"),
        (Status(200, " " * 17_000_000), "16,000,000 bytes"),
        (Status(200, "[" * 100_000), "no API reply"),
        (Status(400, "[" * 100_000), "answered 400"),
    ],
    ids=["answer", "body", "nested body", "nested error"],
)
def test_an_answer_past_a_limit_is_a_gap_and_is_not_sent_back(changed, model, monkeypatch, answer, reason):
    monkeypatch.setattr("rebut.core.agents._backoff", lambda _: 0)
    model.finder = answer
    report = rebut.review(changed.root, lens=["correctness"])
    assert (report.exit_status, reason in report.gaps[0]) == (3, True), report.gaps
    assert len(json.dumps(model.requests[-1].body)) < 50_000


@pytest.mark.parametrize("pattern", [r"(a*)*(a*)*\1\2b", "((a{255}){255}){255}", "(a{1,200}){,200}"])
def test_a_search_that_would_not_end_is_refused(changed, model, pattern):
    searches = [Call("grep", {"pattern": text}) for text in (pattern, r"\\1|total.{1,80}[0-9]{2}")]
    model.finder = lambda request: found() if request.turn else searches
    rebut.review(changed.write({"shop.py": AFTER + "    # " + "a" * 300}).root, lens=["correctness"])
    refused, plain = (message["content"] for message in model.requests[1].messages[-2:])
    assert ("simpler pattern" in refused, "total > 50" in plain) == (True, True)
