"""A small case of each graph that passes, with a scripted model that needs several steps for it."""

import json
import re
import uuid

from support import building
from support.model import Call, checked, claim, confirmed, found, refuted
from support.projects import make_venv
from support.web import claims, feed, support

QUICK = ["--depth", "quick", "--lens", "correctness", "--verify", "single"]
WRONG, RIGHT = "Buyers get nothing.", "Buyers get multiples."
SIZE = "A file may have at most 100 megabytes."
FIRST = "We are the first to multiply"
NOISE = "echo $RANDOM$RANDOM $PWD; date"


def has_used_a_tool(request):
    return any(message["role"] == "tool" for message in request.messages)


def report(repo, model, _site):
    repo.commit(building.PROJECT).write({"spec.md": building.blueprint_text()})
    make_venv(repo.write(building.red_of(1) | building.code_of(1)).root / ".venv")
    doubt = claim("return x * 2", "shop/m1.py", 2)
    model.finder = found(doubt)
    model.refuter = lambda r: refuted() if has_used_a_tool(r) else Call("run", {"command": NOISE})
    model.checker = lambda r: checked("pass", doubt) if has_used_a_tool(r) else Call("list", {})
    return ["report", "--spec", "spec.md", *QUICK]


def sources(repo, model, site):
    """The page differs each time that it is fetched, as most do."""
    site.pages["/limits"] = lambda: f"<p>{SIZE}<p>Request {uuid.uuid4()}"
    address = f"{site.url}/limits"
    repo.write({"doc.md": f"# Plan\n\n{WRONG}\n\n{FIRST}. Files are small, and capped: {address}\n"})
    model.claims = claims(("Files are small", address), ("capped", address))
    model.support = support("verified", SIZE)
    return ["sources", "doc.md", "--allow-host", site.host]


def prior_art(repo, model, site):
    site.pages["/api/query"] = lambda: feed(
        (f"http://arxiv.org/abs/{uuid.uuid4()}", f"On {uuid.uuid4()}", "")
    )
    site.pages["/works"] = json.dumps({"message": {"items": []}})
    listed = [{"text": f"{FIRST} by {number}", "queries": ["multiply"]} for number in (2, 3)]
    repo.write({"doc.md": f"{FIRST}.\n"})
    model.contributions = Call("report_contributions", {"claims": listed})
    model.overlap = Call("report_overlap", {"matches": []})
    return ["prior-art", "doc.md"]


def _one_blocker(model):
    def blocker(request):
        dossier = request.text.partition("</dossier>")[0].rpartition("</brief>")[2]
        return WRONG in dossier and claim(WRONG, re.search(r"[\w.-]+\.md", dossier)[0])

    model.finder = lambda r: found(*filter(None, [blocker(r)]))
    model.refuter = lambda r: confirmed() if blocker(r) else refuted()
    model.reviser = Call("report_revision", {"edits": [{"old": WRONG, "new": RIGHT}]})


def converge(repo, model, _site):
    repo.write({"doc.md": f"# Plan\n\n{WRONG}\n"})
    _one_blocker(model)
    return ["converge", "doc.md", "--in-place"]


def blueprint(repo, model, _site):
    repo.commit(building.PROJECT)
    _one_blocker(model)
    model.architect = Call("report_blueprint", {"markdown": building.blueprint_text().replace(RIGHT, WRONG)})
    return ["blueprint", "Add multiples"]


def build(repo, model, _site):
    """The coder is told of a command, a check and a failing test, and none of them prints the same twice."""
    check = f'[checks.noisy]\nrun = "! grep -q TODO {{files}} || ! ({NOISE})"\nfiles = "*.py"\n'
    building.project(repo, building.blueprint_text(), {"rebut.toml": check})
    wrong = {"path": "shop/m1.py", "content": "import uuid\n\n\ndef times1(x):\n    return uuid.uuid4()\n"}
    tools = [Call("run", {"command": NOISE}), Call("write", {"path": "shop/m1.py", "content": "# TODO\n"})]

    def coder(request):
        if request.label[3] != "2":
            return building.honest(request)
        return building.work({wrong["path"]: wrong["content"]}) if has_used_a_tool(request) else tools

    model.coder, model.checker = coder, building.passes
    return ["build", "--branch", "work", *QUICK]


def chain(repo, model, site):
    for step in (blueprint, prior_art, sources):
        step(repo, model, site)
    return ["chain", "doc.md", "psv+pas", "csr", "bc", "--allow-host", site.host]


CASES = {case.__name__: case for case in (report, sources, prior_art, converge, blueprint, build, chain)}
