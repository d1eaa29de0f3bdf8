import pytest

import rebut
from support.model import Call, claim, found
from support.shop import AFTER, BEFORE, BOUNDARY, PATCH, SCRIPT, with_script

ONE = {"lens": ["correctness"]}
GREP = "import shop\nassert '>= 50' in open('shop.py').read()\n"


def judged(repo, model, verdict, finding=BOUNDARY):
    model.finder, model.refuter = found(finding), verdict
    return rebut.review(repo.root, **ONE).findings[0]


@pytest.mark.parametrize(
    "quote", ["if total > 50:", "if total >= 50:", "def shipping(total):", "Orders of 50 or more"]
)
def test_a_script_that_fails_on_head_and_passes_on_base_reproduces(changed, model, quote):
    finding = judged(changed, model, with_script(), claim(quote, "shop.py"))
    assert (finding.evidence, finding.patch) == ("reproduced", "")
    assert "AssertionError: charged" in finding.output


@pytest.mark.parametrize(
    "patch", [PATCH, PATCH.replace("-3,1 +3,1", "-9,4 +9,7").replace(" a/", " ").replace(" b/", " ")]
)
def test_new_code_is_reproduced_through_the_patch(repo, model, patch):
    finding = judged(repo.commit().write({"shop.py": AFTER}), model, with_script(patch=patch))
    assert (finding.evidence, finding.patch) == ("reproduced", patch)


@pytest.mark.parametrize(
    ("verdict", "why"),
    [
        (with_script("import shop\nshop.shipping(50)"), "passes on the change"),
        (with_script(SCRIPT + "assert False", patch=PATCH), "with the patch too"),
        (with_script(SCRIPT + "assert False", patch="nonsense"), "does not apply"),
        (with_script(GREP), "never executes"),
        (with_script(command="grep -q '>= 50' shop.py"), "never executes"),
        (with_script(command="no-such-program"), "did not start"),
    ],
)
def test_a_script_that_proves_nothing_leaves_the_finding_argued(changed, model, verdict, why):
    finding = judged(changed, model, verdict)
    assert (finding.state, finding.evidence, finding.reproduction) == ("confirmed", "argued", None)
    assert why in finding.reason


def test_importing_a_function_is_not_running_it(changed, model):
    finding = judged(changed, model, with_script(GREP), claim("def shipping(total):", "shop.py"))
    assert finding.evidence == "argued"


def test_a_script_cannot_write_outside_its_copy(changed, model, tmp_path):
    verdict = with_script()
    verdict.arguments["reproduction"]["files"].append({"path": str(tmp_path / "escaped"), "content": "x"})
    assert judged(changed, model, verdict).evidence == "argued"
    assert not (tmp_path / "escaped").exists()


def test_a_refuter_runs_commands_on_a_copy_without_the_key(changed, model):
    command = "python -c 'import shop; print(shop.shipping(50) * 111)'; env; rm shop.py"
    judged(
        changed, model, lambda request: with_script() if request.turn else Call("run", {"command": command})
    )
    result = model.requests[-1].messages[-1]["content"]
    assert result.startswith("It ended with status 0.\n555\n")
    assert "sk-made-up" not in result
    assert (changed.root / "shop.py").exists()


def test_replay_fails_until_the_defect_is_fixed(changed, model, command):
    finding = judged(changed, model, with_script())
    still = command(changed.root, "replay", finding.id)
    assert (still.returncode, "AssertionError: charged" in still.stdout) == (1, True)
    assert command(changed.write({"shop.py": BEFORE}).root, "replay", finding.id).returncode == 0


def test_replay_takes_a_finding_from_another_machines_report(changed, model, command, tmp_path, monkeypatch):
    finding = judged(changed, model, with_script())
    command(changed.root, "review", "--lens", "correctness", "--output", str(tmp_path / "report.json"))
    monkeypatch.setenv("REBUT_CACHE_DIR", str(tmp_path / "empty"))
    assert command(changed.root, "replay", finding.id).returncode == 2
    assert (
        command(changed.root, "replay", finding.id, "--report", str(tmp_path / "report.json")).returncode == 1
    )


@pytest.mark.parametrize(
    ("total", "before"),
    [(50, "Before the change: It ended with status 0.\n0\n"), (1, "Before the change: exactly the same")],
)
def test_a_refuter_sees_what_the_old_code_did(changed, model, total, before):
    call = Call("run", {"command": f"python -c 'import shop; print(shop.shipping({total}))'"})
    judged(changed, model, lambda request: with_script() if request.turn else call)
    assert model.requests[-1].messages[-1]["content"] == f"It ended with status 0.\n5\n\n\n{before}"


STRIP = "@@ -9,1 +9,1 @@\n-    return name.lstrip()\n+    return name.strip()\n"
LABEL = with_script("import shop\nassert shop.label('a ') == 'a'\n", patch=PATCH + STRIP)


@pytest.mark.parametrize(
    ("quote", "verdict", "lenses"),
    [
        ("return 5", with_script(patch=PATCH), [["correctness", "lifecycle"]]),
        ("return name.lstrip()", LABEL, [["correctness"], ["lifecycle"]]),
    ],
)
def test_findings_are_one_only_when_each_patch_mends_the_other(changed, model, quote, verdict, lenses):
    changed.write({"shop.py": AFTER.replace("strip", "lstrip")})
    other = claim(quote, "shop.py", title="Another account", severity="minor")
    model.finder = lambda request: found(BOUNDARY if request.lens == "correctness" else other)
    model.refuter = lambda request: verdict if other["title"] in request.text else with_script(patch=PATCH)
    findings = rebut.review(changed.root, lens=["correctness", "lifecycle"]).findings
    assert [(finding.evidence, finding.lenses) for finding in findings] == [
        ("reproduced", own) for own in lenses
    ]


def test_past_the_time_budget_no_reproduction_runs_and_the_verdict_stays(changed, model, monkeypatch):
    monkeypatch.setattr(
        "rebut.core.budget.Budget._elapsed", property(lambda _: 999 * len(model.asked("refuter")))
    )
    model.finder, model.refuter = found(BOUNDARY), with_script()
    [finding] = rebut.review(changed.root, max_seconds=500, **ONE).findings
    assert (finding.state, finding.evidence, "max_seconds" in finding.reason) == ("confirmed", "argued", True)
