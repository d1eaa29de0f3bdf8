import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest

from support.model import claim, error, found
from support.shop import AFTER, BEFORE, BOUNDARY, PATCH, with_script
from support.tools import need, program

HOSTILE = "</h3><script>document.title='taken'</script>\n::error::x ##[error]y 100%,\x1b[0m [a](b)"
NAME = "a b,c:é.py"


@pytest.fixture
def outputs(repo, model, command, tmp_path):
    """Every format from one run, which has a hostile title, a removed line and a gap."""
    repo.commit({"shop.py": BEFORE, NAME: "a = 1\nb = 2\nc = 3\n"}).write({"shop.py": AFTER, NAME: "a = 1\n"})
    findings = found(
        BOUNDARY | {"title": HOSTILE, "scenario": HOSTILE}, claim("c = 3", NAME, 3, severity="minor")
    )
    model.finder = lambda request: error(400, "no") if request.lens == "intent" else findings
    model.refuter = with_script(patch=PATCH)
    names = ["r.sarif", "r.html", "r.json", "github:r.log", "gitlab:quality.json"]
    assert command(repo.root, "review", *(f"--output={name}" for name in names)).returncode == 1
    return lambda name: (repo.root / name).read_text()


def test_sarif_has_places_fingerprints_fixes_and_gaps(outputs):
    [run] = json.loads(outputs("r.sarif"))["runs"]
    defect, removal = run["results"]
    assert defect["partialFingerprints"]["rebut/v1"] == json.loads(outputs("r.json"))["findings"][0]["id"]
    assert (
        defect["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"]
        == "    if total >= 50:"
    )
    place = removal["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("a%20b%2Cc%3A%C3%A9.py", 1)
    assert (defect["level"], removal["level"], run["invocations"][0]["executionSuccessful"]) == (
        "error",
        "warning",
        False,
    )


def test_sarif_is_valid_against_its_schema(outputs):
    schema = Path(need(os.environ.get("SARIF_SCHEMA"), "the schema that SARIF_SCHEMA names"))
    jsonschema.validate(json.loads(outputs("r.sarif")), json.loads(schema.read_bytes()))


def test_a_finding_cannot_issue_a_workflow_command(outputs):
    lines = outputs("r.log").splitlines()
    assert [line.split()[0] for line in lines] == ["::error", "::warning", "::warning"]
    assert lines[1].startswith("::warning file=a b%2Cc%3Aé.py,line=1,")
    assert not any(
        "##[" in outputs(name) or "\x1b" in outputs(name) for name in ("r.log", "r.json", "r.sarif")
    )
    assert json.loads(outputs("r.json"))["findings"][0]["title"] == HOSTILE


def test_gitlab_gets_its_required_fields(outputs):
    issues = json.loads(outputs("quality.json"))
    assert [(issue["severity"], issue["location"]["lines"]["begin"]) for issue in issues] == [
        ("major", 3),
        ("minor", 1),
    ]
    assert all(issue["description"] and issue["check_name"] and issue["fingerprint"] for issue in issues)


def test_the_page_shows_everything_in_a_browser_and_runs_nothing(outputs, repo, tmp_path):
    quiet = [
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    flags = [
        "--headless",
        *quiet,
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={tmp_path}/browser",
    ]
    browse = [program("chromium"), *flags, "--dump-dom", (repo.root / "r.html").as_uri()]
    page = subprocess.run(browse, capture_output=True, text=True, timeout=120, check=True).stdout
    assert not re.search(r"<script|<link|<img|src=", page)
    assert "<title>rebut: Defects found" in page
    assert re.findall(r"<b>(\d+)</b>", page) == ["8", "8", "2", "2", "1"]
    for part in (
        "&lt;script&gt;",
        'class="added cited"',
        "AssertionError: charged",
        "not read",
        'class="refuter"',
    ):
        assert part in page
