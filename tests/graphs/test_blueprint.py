import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rebut
from rebut.building import check_blueprint, freeze
from rebut.core.blueprint import faults_of, parse_blueprint
from rebut.core.freeze import body_of, is_intact, sealed
from rebut.core.spec import read_spec
from support.building import PROJECT, blueprint_text
from support.model import Call, claim, confirmed, found

TEXT = blueprint_text(2, {2: "- After: I1"})


def drafted(text):
    return Call("report_blueprint", {"markdown": text})


@pytest.fixture
def frozen(repo):
    repo.commit(PROJECT).write({"plan.md": TEXT})
    freeze(repo.root / "plan.md")
    return repo.root / "plan.md"


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("- Criteria: A1", "- Criteria: A1\n- After: I2", "a cycle, I1 → I2 → I1"),
        ("After: I1", "After: I7", "I2 names I7"),
        ("A2 (R2)", "A2 (R1)", "no acceptance criterion tests R2"),
        ("A2 (R2)", "A2", "A2 serves no requirement"),
        ("Criteria: A2", "Criteria: A1", "no item of the plan delivers A2"),
        (", for R2", "", "the architecture does not mention R2"),
        ("### I2", "### I1", "I1 is used twice"),
        ("After:", "Depends on:", "unknown field Depends on"),
        ("shop/m1.py\n", "../m1.py\n", "I1 must name what it changes"),
        ("After: I1", "Risk: hihg", "risk must be"),
        ("### I2", "# Revisions\n### I2", "is for rebut's log"),
        ("## Priorities", "## Other", "Priorities is missing"),
    ],
)
def test_each_break_in_the_trace_is_named(old, new, fault):
    assert any(fault in found for found in faults_of(TEXT.replace(old, new)))


@pytest.mark.parametrize(
    "line", ["Risk: high", "**Risk:** High", "1. Risk: high", "- Risk: high (money, keys)"]
)
def test_a_field_counts_however_it_is_typed(line):
    text = blueprint_text(fields={1: f"{line}\n- Files: `a.py` (new), app/(auth)\nNote: go slowly."})
    [item] = parse_blueprint(text).items
    assert (item.high_risk, item.files[1:], item.notes) == (True, ["a.py", "app/(auth)"], "Note: go slowly.")


@given(st.permutations([1, 2, 3, 4]))
def test_items_come_after_what_they_depend_on(order):
    fields = {later: f"- After: I{earlier}" for earlier, later in pairwise(order)}
    assert [item.id for item in parse_blueprint(blueprint_text(4, fields)).items] == [f"I{n}" for n in order]


@given(st.integers(0, len(TEXT) - 1), st.characters(categories=["L", "N"]))
def test_any_added_letter_breaks_the_seal(at, letter):
    text = sealed(TEXT)
    at += len(text) - len(body_of(text))
    assert is_intact(text)
    assert not is_intact(text[:at] + letter + text[at:])


def test_a_frozen_blueprint_is_a_spec_and_survives_an_editor(frozen):
    assert read_spec(str(frozen))["non_goals"] == "Division."
    frozen.write_bytes(b"\xef\xbb\xbf" + frozen.read_bytes().replace(b"\n", b"\r\n"))
    assert check_blueprint(frozen).frozen


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("cover", [str, body_of, lambda text: sealed(body_of(text))])
def test_an_edit_by_another_route_is_detected(repo, frozen, cover, committed, monkeypatch, tmp_path):
    if committed:  # as in a fresh clone
        repo.commit()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    frozen.write_text(cover(frozen.read_text().replace("is 20", "is 21")))
    with pytest.raises(rebut.UsageError, match="changed after it was frozen"):
        rebut.build(frozen)
    with pytest.raises(rebut.UsageError, match="has been frozen"):
        freeze(frozen)


def test_converge_does_not_write_over_a_frozen_blueprint(frozen, model):
    with pytest.raises(rebut.UsageError, match="rebut blueprint revise"):
        rebut.converge(frozen, in_place=True)


def test_revise_records_who_why_and_what(repo, frozen, command):
    repo.commit()
    frozen.write_text(frozen.read_text().replace("is 20", "is 21"))
    assert command(repo.root, "blueprint", "revise", "plan.md", "--no-review").returncode == 2
    done = command(
        repo.root, "bc", "revise", "plan.md", "--why", "Off\n# by one", "--by", "QA", "--no-review"
    )
    assert done.returncode == 0, done.stderr
    first, second = check_blueprint(frozen).revisions
    assert "without review rounds" in first
    assert all(
        part in second for part in ("Version 2", "by QA", "Off # by one", "acceptance criteria (A1, +1 -1")
    )


def test_text_below_the_log_is_refused_and_not_dropped(frozen):
    frozen.write_text(edited := frozen.read_text().replace("is 20", "is 21") + "\n### I3: One more\n")
    with pytest.raises(rebut.UsageError, match="move '### I3: One more' above it"):
        rebut.revise(frozen, why="More", review=False)
    assert frozen.read_text() == edited


def test_a_model_revises_and_a_failed_review_leaves_the_file(frozen, model):
    model.architect, model.finder, before = (
        drafted(TEXT.replace("Division", "Roots")),
        "Hm.",
        frozen.read_text(),
    )
    assert (rebut.revise(frozen, why="Allow division").exit_status, frozen.read_text()) == (3, before)
    model.finder = found()
    assert "non-goals" in rebut.revise(frozen, why="Allow division").revisions[1]


def test_a_request_is_drafted_mended_reviewed_and_frozen(repo, model, command):
    repo.commit(PROJECT)
    model.architect = drafted(TEXT.replace("After: I1", "After: I9"))
    model.reviser = Call("report_revision", {"edits": [{"old": "I9", "new": "I1"}]})
    done = command(repo.root, "blueprint", "Add multiples", "--format", "json")
    assert json.loads(done.stdout)["items"] == ["I1: Add times1", "I2: Add times2 (after I1)"], done
    assert "I2 names I9" in model.asked("architect")[1].text
    assert ("I2 names I9" in model.asked("reviser")[0].text, model.asked("refuter")) == (True, [])
    assert check_blueprint(repo.root / "rebut-blueprint.md").frozen
    assert "exists" in command(repo.root, "blueprint", "Something else").stderr
    assert "is not a file" in command(repo.root, "blueprint", "desing.md").stderr


def test_an_open_blocker_leaves_an_unfrozen_draft(repo, model):
    repo.commit(PROJECT).write({"plan.md": TEXT})
    doubt = claim("Buyers get multiples.", "plan.md", 3)
    model.finder, model.refuter = found(doubt), confirmed(doubt)
    model.reviser = Call("report_revision", {"edits": []})
    record = rebut.blueprint(repo.root / "plan.md")
    assert (record.exit_status, record.frozen) == (1, False)
    with pytest.raises(rebut.UsageError, match="is not frozen"):
        rebut.build(repo.root / "plan.md")
