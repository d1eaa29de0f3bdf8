import asyncio
import json

import pytest
from mcp import Client

import rebut
from rebut.building.chains import stages_of
from rebut.mcp import make_server
from support.building import PROJECT, blueprint_text, honest, passes
from support.model import Call, claim, confirmed, found, refuted
from support.projects import make_venv
from support.web import claims, support

IDEA = "# Idea\n\nAdd multiples, somehow.\n"


@pytest.fixture
def idea(repo, model):
    model.architect = Call("report_blueprint", {"markdown": blueprint_text()})
    return repo.commit(PROJECT | {"idea.md": IDEA}).root / "idea.md"


def test_a_chain_passes_its_documents_on_stops_and_resumes(repo, model, idea, command):
    make_venv(repo.root / ".venv")
    vague = claim("Add multiples, somehow.", "idea.md", 3)
    model.finder = lambda r: found(*[vague] * ("somehow" in r.text))
    model.refuter = lambda r: confirmed(vague) if "doubles" not in r.text else refuted()
    model.reviser = Call("report_revision", {"edits": [{"old": "multiples, somehow", "new": "doubles"}]})
    model.coder, model.checker = "I would rather not.", passes
    arguments = ["chain", "csr", "blueprint", "pd", "idea.md", "--depth", "quick", "--verify", "single"]

    def run():
        done = command(repo.root, *arguments, "--format", "json")
        return done.returncode, [step["status"] for step in json.loads(done.stdout)["steps"]]

    assert run() == (3, ["passed", "passed", "failed"])
    assert "Add doubles." in model.asked("architect")[0].text
    model.coder = honest
    assert run() == (0, ["kept", "kept", "passed"])
    assert idea.read_text() == IDEA
    assert "shop/m1.py" in repo.git("ls-tree", "-r", "rebut/idea-revised-blueprint")


def test_steps_side_by_side_both_run_and_their_failure_stops_the_rest(model, idea):
    model.claims = model.contributions = "No."
    record = rebut.chain(idea, "psv + pas csr")
    assert [(link.step, link.status) for link in record.steps] == [
        ("sources", "failed"), ("prior-art", "failed"), ("converge", "not_run"),
    ]  # fmt: skip


def test_a_kept_step_keeps_its_findings_until_a_cited_file_changes(repo, model):
    repo.write({"doc.md": "Capped, says limits.txt.", "limits.txt": "Most files are capped."})
    model.claims, model.support = claims(("Capped", "limits.txt")), support("narrowed", "files are capped")

    def run():
        record = rebut.chain(repo.root / "doc.md", "psv")
        return record.steps[0].status, len(record.findings)

    assert [run(), run()] == [("passed", 1), ("kept", 1)]
    repo.write({"limits.txt": "There is no limit."})
    assert run() == ("failed", 0)


def test_another_model_does_each_step_again(repo, model, idea):
    def run(name):
        return [link.status for link in rebut.chain(idea, "csr bc", model=name).steps]

    assert [run("one"), run("two"), run("two")] == [["passed"] * 2, ["passed"] * 2, ["kept"] * 2]
    assert [request.body["model"] for request in model.asked("architect")] == ["one", "two"]


def test_a_blueprint_that_was_edited_since_is_not_kept(repo, idea):
    assert rebut.chain(idea, "bc").exit_status == 0
    assert rebut.chain(idea, "bc").steps[0].status == "kept"
    file = repo.root / "idea.blueprint.md"
    file.write_text(file.read_text().replace("is 20", "is 21"))
    assert "changed after it was frozen" in rebut.chain(idea, "bc").gaps[0]


def test_the_steps_share_one_budget(model, idea):
    record = rebut.chain(idea, ["csr", "bc"], max_calls=3)
    assert (record.exit_status, len(model.requests), record.steps[1].status) == (3, 3, "failed")


@pytest.mark.parametrize(
    ("steps", "fault"),
    [("", "1 to 20"), ("psv xyz", "unknown step"), ("csr+bc", "side by side"), ("pd bc", "last")],
)
def test_a_chain_that_cannot_run_is_refused(steps, fault):
    with pytest.raises(rebut.UsageError, match=fault):
        stages_of(steps)


def test_an_agent_reaches_each_step_and_no_file_outside(repo, idea, monkeypatch):
    monkeypatch.chdir(repo.root)

    async def calls():
        async with Client(make_server(60)) as client:
            return [
                (await client.call_tool(name, arguments)).content[0].text
                for name, arguments in [
                    ("blueprint", {"request": "Add multiples"}),
                    ("chain", {"document": "idea.md", "steps": "csr"}),
                    ("build", {"branch": "main"}),
                    ("blueprint", {"request": "Add multiples", "file": "../out.md"}),
                ]
            ]

    said = [
        "Frozen: rebut-blueprint.md",
        "Every step passed",
        "the branch main exists",
        "outside this workspace",
    ]
    answers = asyncio.run(calls())
    assert all(words in answer for words, answer in zip(said, answers, strict=True)), answers
