"""A frozen blueprint and a chain's step, as the first release stored them."""

import json
import os
from pathlib import Path

import pytest

import rebut
from rebut.building import check_blueprint, freeze
from support.web import claims, support

V1 = Path(__file__).parent / "v1"


@pytest.fixture
def plan(repo):
    return repo.commit({"plan.md": (V1 / "blueprint.md").read_bytes()}).root / "plan.md"


def test_a_first_blueprint_opens_and_is_revised_with_its_log(plan):
    before = check_blueprint(plan)
    assert (before.frozen, before.items, len(before.revisions)) == (True, ["I1: Add times1"], 2)
    plan.write_text(plan.read_text().replace("Roots", "Powers"))
    assert rebut.revise(plan, why="Allow roots", review=False).revisions[:2] == before.revisions
    assert "; format 1;" in plan.read_text().partition("\n")[0]


def test_a_newer_blueprint_is_refused_and_left(plan, model):
    plan.write_text(newer := plan.read_text().replace("; change it", "; format 2; change it"))
    for door in (check_blueprint, freeze, rebut.blueprint, rebut.build, lambda p: rebut.revise(p, why="So")):
        with pytest.raises(rebut.UsageError, match="newer rebut, in format 2"):
            door(plan)
    assert "newer rebut" in rebut.chain(plan, "bc").gaps[0]
    assert (plan.read_text(), model.requests) == (newer, [])


def test_a_first_chain_step_is_kept_and_a_newer_one_is_refused_and_left(repo, model):
    repo.write({"doc.md": "Capped, says limits.txt.", "limits.txt": "Most files are capped."})
    model.claims, model.support = claims(("Capped", "limits.txt")), support("verified", "files are capped")
    rebut.chain(repo.root / "doc.md", "psv")
    [stored] = Path(os.environ["XDG_CACHE_HOME"]).glob("rebut/*/*/chains/*")
    stored.write_text(first := (V1 / "chain-step.json").read_text())
    record = rebut.chain(repo.root / "doc.md", "psv")
    assert (record.steps[0].status, record.steps[0].record) == ("kept", json.loads(first)["record"])
    assert rebut.chain(repo.root / "doc.md", "psv", model="another").steps[0].status == "passed"

    stored.write_text(newer := json.dumps({"cache_format": 2}))
    record = rebut.chain(repo.root / "doc.md", "psv")
    assert (record.exit_status, "newer rebut" in record.gaps[0], stored.read_text()) == (3, True, newer)
