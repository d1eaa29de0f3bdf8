"""What a review stores opens in every later release, and what a newer release stored is refused."""

import os
import shutil
from pathlib import Path

import pytest

import rebut
from rebut.core.store import digest
from support.model import Call, confirmed, found, refuted
from support.shop import BOUNDARY

V1 = Path(__file__).parent / "v1"
ID, ONE = "fdf8435f2f", {"lens": ["correctness"]}


@pytest.fixture
def records(changed):
    return Path(os.environ["XDG_CACHE_HOME"], "rebut/v1", digest(changed.root)[:16])


def newer(record):
    return b'{"cache_format": 2, ' + record.read_bytes()[1:]


def test_a_cached_answer_and_a_transcript_open(changed, model, records):
    """Their names rest on the prompts, so today's records give them their places."""
    rebut.review(changed.root, **ONE)
    shutil.copy(V1 / "cache/answer.json", *records.glob("answers/*"))
    model.refuter = lambda request: refuted() if request.turn else Call("run", {"command": "echo new"})
    report = rebut.review(changed.root, **ONE)
    assert (report.findings[0].title, len(model.asked("finder"))) == (BOUNDARY["title"], 1)

    for record in records.glob("transcripts/*"):
        shutil.copy(V1 / "cache/transcript.json", record)
    rebut.review(changed.root, **ONE)
    assert "exit status 0\nkept\n" in model.requests[-1].text


def test_a_newer_answer_is_neither_used_nor_replaced(changed, model, records, caplog):
    rebut.review(changed.root, **ONE)
    [record] = records.glob("answers/*")
    assert record.read_text().startswith('{"cache_format": 1,')
    record.write_bytes(kept := newer(V1 / "cache/answer.json"))
    report = rebut.review(changed.root, **ONE)
    assert (report.findings, record.read_bytes(), "from a newer rebut" in caplog.text) == ([], kept, True)


def test_a_stored_finding_replays_and_a_newer_one_is_refused(changed, command, records):
    shutil.copytree(V1 / "cache/findings", records / "findings")
    assert "Still fails" in command(changed.root, "replay", ID).stdout
    [record] = records.glob("findings/*")
    record.write_bytes(kept := newer(record))
    done = command(changed.root, "replay", ID)
    assert (done.returncode, "from a newer rebut" in done.stderr, record.read_bytes()) == (2, True, kept)


def test_a_report_opens_and_a_newer_one_is_refused(changed, command, tmp_path):
    def dismiss(text):
        (tmp_path / "report.json").write_bytes(text.encode())
        return command(
            changed.root, "dismiss", ID, "--reason", "Meant", "--report", f"{tmp_path}/report.json"
        )

    text = (V1 / "report.json").read_text()
    assert "from a newer rebut" in dismiss(text.replace('"schema": 1', '"schema": 2')).stderr
    assert BOUNDARY["title"] in dismiss("\ufeff" + text.replace("\n", "\r\n")).stdout


@pytest.mark.parametrize("version", ["version = 1", ""])
def test_a_baseline_opens(changed, model, version):
    model.finder, model.refuter = found(BOUNDARY), confirmed(BOUNDARY)
    changed.write(
        {".rebut/dismissed.toml": (V1 / "dismissed.toml").read_text().replace("version = 1", version)}
    )
    report = rebut.review(changed.root, **ONE)
    assert (report.outcome, report.dismissed[0].reason) == ("clean", "Only orders over 50 ship free now")


def test_a_newer_baseline_is_refused_and_left_alone(changed, command):
    text = "version = 2\n[[waived]]\nid = 'a'\n"
    changed.write({".rebut/dismissed.toml": text})
    for args in (["review"], ["dismiss", ID, "--reason", "Meant", "--report", str(V1 / "report.json")]):
        done = command(changed.root, *args)
        assert (done.returncode, "from a newer rebut" in done.stderr) == (2, True)
    assert (changed.root / ".rebut/dismissed.toml").read_text() == text
