import fcntl
import itertools
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rebut
from rebut.core.documents.drafts import moved
from support.model import Call, claim, confirmed, error, found, refuted

WRONG, RIGHT = "A job is tried five times.", "A job is tried three times."
TEXT = f"# Jobs\n\nAfter the third try a job is dropped.\n\n{WRONG}"
BLOCKER = claim(WRONG, "my plan.md", 5, title="The number of tries contradicts itself")


def revision(*edits, declined=()):
    return Call("report_revision", {"edits": [{"old": a, "new": b} for a, b in edits], "declined": declined})


def dossier(request):
    return request.text.partition("</dossier>")[0]


@pytest.fixture
def plan(repo, model):
    """A document with one contradiction, and a model that finds, confirms and cures it."""
    model.finder = lambda request: found(BLOCKER) if WRONG in dossier(request) else found()
    model.refuter = lambda request: refuted() if RIGHT in dossier(request) else confirmed()
    model.reviser = revision(("five", "three"))
    return repo.write({"my plan.md": TEXT}).root / "my plan.md"


def history(record):
    return [(one.new, one.open) for one in record.rounds]


def test_a_cured_blocker_and_two_quiet_rounds_give_a_diff_that_applies(plan, repo, model, command):
    saved = TEXT.replace("\n", "\r\n").encode("utf-8-sig")
    plan.write_bytes(saved)
    done = command(repo.root, "csr", plan.name, "--format", "json", "--to", "fix.diff")
    record = json.loads(done.stdout)
    assert (done.returncode, record["converged"], plan.read_bytes()) == (0, True, saved)
    assert [(one["new"], one["open"]) for one in record["rounds"]] == [(1, 1), (0, 0), (0, 0)]
    assert len(model.asked("finder")) == 3  # the last reading is a real one, though the text is the same
    assert f"│ +{RIGHT}" in command(repo.root, "converge", plan.name).stdout
    repo.git("apply", "fix.diff")
    assert plan.read_bytes() == saved.replace(b"five", b"three")


def test_where_the_revision_goes(plan, repo):
    new, revised = repo.root / "new.md", TEXT.replace(WRONG, RIGHT)
    rebut.converge(plan, to=new)
    assert (plan.read_text(), new.read_text()) == (TEXT, revised)
    for options in (
        {"to": new},
        {"to": plan},
        {"to": "x.md", "in_place": True},
        {"to": repo.root / "no/x.md"},
    ):
        with pytest.raises(rebut.UsageError):
            rebut.converge(plan, **options)
    assert (rebut.converge(plan, in_place=True).written, plan.read_text()) == (str(plan), revised)


def test_an_edit_made_meanwhile_is_not_overwritten(plan, model):
    model.reviser = lambda _: plan.write_text("Mine") and revision(("five", "three"))
    record = rebut.converge(plan, in_place=True)
    assert (plan.read_text(), record.exit_status, record.written) == ("Mine", 3, None)


def test_a_file_written_while_the_folder_was_locked_is_not_overwritten(plan, repo, monkeypatch):
    new, flock = repo.root / "new.md", fcntl.flock

    def after_another_writer(descriptor, how):
        if isinstance(descriptor, int) and os.path.samestat(os.fstat(descriptor), repo.root.stat()):
            new.write_text("Theirs")
        flock(descriptor, how)

    monkeypatch.setattr(fcntl, "flock", after_another_writer)
    record = rebut.converge(plan, to=new)
    assert (new.read_text(), record.exit_status, record.written) == ("Theirs", 3, None)


def test_a_reworded_blocker_stays_open_though_no_finder_sees_it_again(plan, model):
    numbers = itertools.count()
    model.reviser = lambda r: revision(
        (WRONG, "Five tries.") if f"\n{WRONG}" in r.text else ("# Jobs", f"{next(numbers)}\n# Jobs")
    )
    record = rebut.converge(plan, max_rounds=4)
    assert history(record) == [(1, 1), (0, 1), (0, 1), (0, 1)]
    assert (record.converged, record.stalemate, record.exit_status) == (False, True, 1)
    assert [(f.quote, f.line) for f in record.findings] == [("Five tries.", 7)]


def test_one_quiet_round_at_the_cap_is_a_stalemate(plan):
    record = rebut.converge(plan, max_rounds=2)
    assert (history(record), record.stalemate, record.exit_status) == ([(1, 1), (0, 0)], True, 3)


@pytest.mark.parametrize(
    ("role", "answer", "status", "gap"),
    [
        ("finder", error(400, "no"), 3, "document: "),
        ("refuter", error(400, "no"), 3, "unverified"),
        ("reviser", revision(("job", "task")), 1, "must be there once"),
        ("reviser", revision((TEXT, " ")), 1, "must be text"),
        ("reviser", revision(declined=["The author must choose"]), 1, "changed nothing"),
    ],
)
def test_nothing_converges_past_a_failure(plan, model, role, answer, status, gap):
    setattr(model, role, answer)
    record = rebut.converge(plan)
    assert (record.converged, record.exit_status, record.diff, gap in record.gaps[0]) == (
        False,
        status,
        "",
        True,
    )


def test_refuted_misquoted_and_minor_findings_do_not_block(plan, model):
    minor = claim("# Jobs", plan.name, title="A small thing", severity="minor")
    model.finder = found(BLOCKER, minor, claim("Not in the document", plan.name))
    model.refuter = lambda request: confirmed() if "A small thing" in request.text else refuted()
    record = rebut.converge(plan)
    assert (history(record), record.outcome, model.asked("reviser")) == ([(0, 0), (0, 0)], "needs_review", [])


def test_the_critic_reads_each_round_after_the_first_family(plan, model):
    usual = model.finder
    model.finder = lambda request: usual(request) if request.lens == "critic" else found()
    record = rebut.converge(plan, model="gpt-4.1", critic="deepseek-chat")
    assert (record.converged, history(record)) == (True, [(1, 1), (0, 0), (0, 0)])
    assert [request.body["model"] for request in model.asked("finder")] == ["gpt-4.1", "deepseek-chat"] * 3


@pytest.mark.parametrize(("answer", "gap"), [(error(400, "no"), "critic: "), (found(BLOCKER), "escalated")])
def test_a_failed_or_overruled_critic_is_a_gap(plan, model, answer, gap):
    model.finder, model.refuter = lambda request: answer if request.lens == "critic" else found(), refuted()
    record = rebut.converge(plan, model="gpt-4.1", critic="deepseek-chat")
    assert (record.converged, record.exit_status, gap in record.gaps[0]) == (False, 3, True)


def test_outside_a_repository_a_model_sees_only_what_is_cited(tmp_path, model):
    for name, text in {
        "doc.md": "See cited.txt and .env",
        "cited.txt": "word 1",
        "diary.txt": "word 2",
        ".env": "word 3",
    }.items():
        (tmp_path / name).write_text(text)
    model.finder = lambda request: found() if "word 1" in request.text else Call("grep", {"pattern": "word"})
    assert rebut.converge(tmp_path / "doc.md").converged
    assert not any("word 2" in request.text or "word 3" in request.text for request in model.requests)


@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=8)] * 2, st.data())
def test_a_blocker_always_has_a_place_in_the_next_draft(old, new, data):
    first = data.draw(st.integers(1, len(old)))
    lines = range(first, data.draw(st.integers(first, len(old))) + 1)
    place = moved(lines, "\n".join(old), "\n".join(new))
    assert 1 <= place[0] <= place[-1] <= len(new)
    assert moved(lines, "\n".join(old), "\n".join(["new", *old])) == range(lines.start + 1, lines.stop + 1)
