import json
import subprocess
import sys
import zipfile
from pathlib import Path

import rebut
from rebut.cassettes import BASE_URL, FOLDER, cassette
from rebut.demo import write_example
from support.cli import rebut as run
from support.model import confirmed, found
from support.shop import BOUNDARY

CHECKOUT = Path(__file__).parents[2]
LENSES = ["correctness", "lifecycle", "contract", "security", "intent"]


def test_the_demo_reproduces_one_defect_and_refutes_one_claim(tmp_path):
    done = run(tmp_path, "demo", "--format", "json", "--keep", "shop")
    defect, claim = json.loads(done.stdout)["findings"]
    assert (done.returncode, defect["evidence"], claim["state"]) == (0, "reproduced", "refuted")
    assert "model-written" in done.stderr
    assert run(tmp_path / "shop", "replay", defect["id"]).returncode == 1


def test_a_cassette_survives_a_reworded_prompt(tmp_path):
    root = write_example(tmp_path / "shop").root
    with cassette(FOLDER / "demo.yaml") as played:
        report = rebut.review(root, model="any", base_url=BASE_URL, brief="Other words.", lens=LENSES)
    assert ([finding.state for finding in report.findings], played.all_played) == (
        ["confirmed", "refuted"],
        True,
    )


def test_a_recording_keeps_no_key_prompt_or_address(changed, model, tmp_path):
    model.finder, model.refuter = found(BOUNDARY), confirmed(BOUNDARY)
    with cassette(tmp_path / "new.yaml", record=True):
        recorded = rebut.review(changed.root)
    assert not any(
        text in (tmp_path / "new.yaml").read_text() for text in ("sk-made-up", "dossier", "127.0.0.1")
    )
    with cassette(tmp_path / "new.yaml"):
        assert rebut.review(changed.root, no_cache=True).findings == recorded.findings
    assert len(model.requests) == recorded.usage.calls


def test_the_wheel_holds_every_file_of_every_layer(tmp_path):
    listed = subprocess.check_output(["git", "ls-files"], cwd=CHECKOUT, text=True).splitlines()
    subprocess.run(["git", "checkout-index", "-a", f"--prefix={tmp_path}/source/"], cwd=CHECKOUT, check=True)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path / "source", check=True, capture_output=True)
    layers = ("graphs/", "lenses/", "verifiers/", "gates/", "core/", "cassettes/")
    expected = {f"rebut/{name}" for name in listed if name.startswith(layers)}
    expected |= {
        name.replace("orchestrator", "rebut", 1) for name in listed if name.startswith("orchestrator/")
    }
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in expected - set(wheel.namelist()) if not name.endswith("ruff.toml")} == set()
