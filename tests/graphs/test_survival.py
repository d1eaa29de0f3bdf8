"""A review that is stopped, starved of room or run twice at once loses nothing paid for, and leaves nothing."""

import fcntl
import json
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import rebut
from rebut.core.baseline import add_dismissal, read_baseline
from rebut.core.cache import hold, prune
from rebut.core.schemas import Dismissal, Usage
from rebut.core.store import Answers
from support.cli import COMMAND, user_settings
from support.model import HANG_UP, Call, confirmed, found
from support.repos import Repo
from support.shop import AFTER, BEFORE, BOUNDARY, with_script

ONE = {"lens": ["correctness"]}
TEST = """
    import unittest, shop
    class Label(unittest.TestCase):
        def test_it(self):
            self.assertEqual(shop.label(" a"), "a")
"""


@pytest.fixture
def temp(tmp_path, monkeypatch):
    (folder := tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def cache(own_surroundings):
    return Path(os.environ["XDG_CACHE_HOME"], "rebut")


def processes_naming(text):
    return subprocess.run(["pgrep", "-f", text], capture_output=True).stdout.split()


def on_a_small_disk(repo, folder, kilobytes, *args, filled=False):
    """Runs the command with a tmpfs at `folder`. Its stderr ends with the files that are left there."""
    if subprocess.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "none", folder]).returncode:
        pytest.skip("this machine has no user namespaces")
    script = (
        f"mount -t tmpfs -o size={kilobytes}k none $0; " + "cat /dev/zero > $0/filler 2>/dev/null; " * filled
    )
    script += (
        '"$@"; status=$?; echo left: $(find $0 -type f ! -path "*/gates/*" -printf "%f ") >&2; exit $status'
    )
    command = ["unshare", "-Urm", "sh", "-c", script, folder, *COMMAND, *args]
    return subprocess.run(command, cwd=repo.root, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_after_a_stop_only_the_call_in_flight_is_repeated_and_nothing_is_left(
    changed, model, temp, monkeypatch, stop
):
    """One refuter waits for the model. The other has given an invalid answer, and then started a command."""
    sleep = f"sleep 62.{os.getpid()}"
    user_settings(f'projects."{changed.root}".env = ["NAP"]')
    monkeypatch.setenv("NAP", sleep)
    steps = ["Not a verdict.", Call("run", {"command": "setsid $NAP; true"})]
    model.finder = found(BOUNDARY)
    model.refuter = lambda request: steps[request.turn] if request.label[2] == "0" else model.hang(request)
    # A shell's background job, which CI may be, hands SIGINT down as ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, "review", "--verifiers=2", "--lens=correctness", "--lens=intent"]
    with subprocess.Popen(command, cwd=changed.root, preexec_fn=heed, start_new_session=True) as process:
        while not (len(model.asked("refuter")) == 3 and processes_naming(f"^{sleep}")):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, stop)
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    assert bool(list(temp.iterdir())) == (stop == signal.SIGKILL)
    deadline = time.monotonic() + 30
    while processes_naming(f"^{sleep}") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not processes_naming(f"^{sleep}")

    model.requests, model.refuter = [], confirmed(BOUNDARY)
    monkeypatch.setenv("NAP", "true")
    report = rebut.review(changed.root, verifiers=2, lens=["correctness", "intent"])
    assert sorted(request.label[2:] for request in model.requests) == [["0", "2"], ["1", "0"]]
    assert (report.outcome, list(temp.iterdir())) == ("defects", [])


def test_after_an_outage_only_the_calls_that_failed_are_repeated(changed, model, monkeypatch):
    monkeypatch.setattr("rebut.core.agents._backoff", lambda _: 0)
    model.finder = lambda request: HANG_UP if request.lens == "security" else found(BOUNDARY)
    model.refuter = lambda request: HANG_UP if request.turn else Call("list", {})
    assert rebut.review(changed.root).outcome == "incomplete"

    model.requests, model.finder, model.refuter = [], found(BOUNDARY), confirmed(BOUNDARY)
    assert rebut.review(changed.root).outcome == "defects"
    assert [(request.role, request.turn) for request in model.requests] == [("finder", 0), ("refuter", 1)]


def test_two_runs_at_once_do_not_disturb_each_other(changed, model, temp, cache):
    """One ends, and tidies up, while the other still needs its snapshot."""
    both_asked, one_ended, turns = threading.Barrier(2, timeout=60), threading.Event(), iter([False, True])
    model.finder = lambda _: (both_asked.wait(), next(turns) and one_ended.wait(60), found(BOUNDARY))[-1]
    model.refuter = with_script()

    def review(_):
        report = rebut.review(changed.root, **ONE)
        one_ended.set()
        return [(finding.id, finding.evidence) for finding in report.confirmed]

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(review, range(2))
    assert (first, first[0][1], list(temp.iterdir())) == (second, "reproduced", [])
    assert (rebut.review(changed.root, **ONE).usage.calls, changed.git("status", "--short")) == (
        0,
        "M shop.py",
    )


def test_folders_that_code_made_closed_or_very_deep_are_removed(changed, model, temp):
    deep = "import os\nfor _ in range(1500): os.mkdir('d'); os.chdir('d')\nos.chmod('..', 0)"
    model.finder = found(BOUNDARY)
    model.refuter = lambda request: (
        confirmed(BOUNDARY) if request.turn else Call("run", {"command": f'python -c "{deep}"'})
    )
    assert rebut.review(changed.root, **ONE).outcome == "defects"
    assert ("ended with status 0" in model.requests[-1].text, list(temp.iterdir())) == (True, [])


def test_a_full_disk_under_the_cache_and_the_report_loses_nothing_in_silence(
    changed, model, temp, monkeypatch
):
    (disk := temp / "disk").mkdir()
    monkeypatch.setenv("REBUT_CACHE_DIR", str(disk))
    model.finder, model.refuter = found(BOUNDARY), confirmed(BOUNDARY)

    done = on_a_small_disk(changed, disk, 16, "review", "--output", f"{disk}/report.json", filled=True)

    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (1, "defects")
    cached, written, left = done.stderr.splitlines()
    assert ("pay for it again" in cached, "No space left" in written, left) == (True, True, "left: filler")


def test_a_clean_review_whose_report_was_not_written_is_no_pass(changed, model, command):
    changed.git("add", "-A")
    done = command(changed.root, "audit", "--staged", "--output", "/dev/full")
    assert (done.returncode, "Clean" in done.stdout, "cannot write /dev/full" in done.stderr) == (
        3,
        True,
        True,
    )


@pytest.mark.parametrize(
    "files",
    [
        {"new.bin": os.urandom(3_000_000)},
        {"packs_well.bin": b"\0a" * 1_500_000},
        {"shop.py": BEFORE + "    open('spool', 'wb').write(bytes(3_000_000))\n"},
    ],
    ids=["in the snapshot", "in the copy", "under a test"],
)
def test_a_full_temporary_folder_is_a_gap_and_no_finding(repo, temp, bare_python, monkeypatch, files):
    monkeypatch.setenv("REBUT_PYTHON", bare_python)
    repo.commit({"shop.py": BEFORE, "test_shop.py": TEST}).write({"shop.py": AFTER} | files)

    done = on_a_small_disk(repo, temp, 2000, "review", "--model=none", "--lens=regression")

    assert (done.returncode, "set TMPDIR" in done.stdout + done.stderr) == (3, True), done
    assert done.stderr.splitlines()[-1] == "left:"
    assert rebut.review(repo.root, model="none", lens=["regression"]).outcome == "clean"


def test_a_cache_that_cannot_be_read_or_used_costs_only_calls(changed, model, cache, monkeypatch, caplog):
    rebut.review(changed.root)
    for record in cache.glob("*/*/answers/*"):
        record.write_text('{"calls": [')
    assert (rebut.review(changed.root).usage.calls, caplog.text) == (5, "")
    monkeypatch.setenv("REBUT_CACHE_DIR", str(changed.root / "cache"))
    assert rebut.review(changed.root).outcome == "clean"
    assert (caplog.text.count("inside the repository"), (changed.root / "cache").exists()) == (1, False)


@pytest.mark.parametrize(
    "args", [["review"], ["audit", "--staged"], ["sources", "notes.md"]], ids=lambda a: a[0]
)
def test_every_command_keeps_the_cache_to_its_size(
    changed, model, command, cache, monkeypatch, tmp_path, args
):
    sizes = {
        "builds/built-held/files/a": 2_000_000,
        "builds/built-old/files/a": 600_000,
        "v1/other/tests/old": 600_000,
        "v1/other/answers/recent": 600_000,
        "v1/other/answers/.rebut-draft": 1,
        "builds/doomed-1/files/a": 1,
        "not-ours/a": 2_000_000,
    }
    for age, (name, size) in enumerate(sizes.items()):
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_bytes(bytes(size))
        os.utime(cache / name, (age, age))
    hold(cache / "builds/built-held", tmp_path)
    monkeypatch.setenv("REBUT_CACHE_MEGABYTES", "1")
    model.claims = Call("report_claims", {"claims": []})
    changed.write({"notes.md": "# Notes\n"}).git("add", "-A")

    command(changed.root, *args)

    kept = ["builds/built-held/files/a", "v1/other/answers/recent", "not-ours/a"]
    assert [name for name in sizes if (cache / name).exists()] == kept
    asked = len(model.requests)
    command(changed.root, *args)
    assert 0 < asked == len(model.requests)


def test_an_answer_is_kept_though_another_run_prunes_its_folder(repo, cache, monkeypatch):
    answers, flock = Answers(repo.root, enabled=True), fcntl.flock
    answers.put("old", Usage())

    def after_the_other_run(*args):
        monkeypatch.setattr(fcntl, "flock", flock)
        prune(0)
        flock(*args)

    monkeypatch.setattr(fcntl, "flock", after_the_other_run)
    answers.put("new", Usage(calls=1))
    assert (answers.get("old", Usage), answers.get("new", Usage)) == (None, Usage(calls=1))


def test_a_full_disk_under_standard_output_is_exit_3(changed):
    command = [*COMMAND, "review", "--model=none"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, cwd=changed.root, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"No space left")) == (3, 1)


def test_dismissals_at_the_same_moment_are_all_kept(tmp_path):
    dismissals = [Dismissal(id=str(number), reason="Meant") for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(partial(add_dismissal, tmp_path), dismissals))
    assert len(read_baseline((tmp_path / ".rebut/dismissed.toml").read_bytes())) == 40


def test_an_unlocked_folder_that_the_run_stands_in_is_not_cleared_away(temp, command):
    inner = Repo(temp / "rebut-outer.run.tmp/copy").commit({"a.py": "a = 1\n"})
    assert command(inner.root, "review", "--model=none").returncode == 0
    assert (inner.root / "a.py").exists()
