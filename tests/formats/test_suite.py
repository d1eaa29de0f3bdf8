import json
import shutil
import sys
from pathlib import Path

import pytest

from support.model import claim, found
from support.repos import Repo

FIXTURE = Path(__file__).parent / "v1/suite"
TEST = "import unittest\nimport fee\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert fee.fee({}) == 0\n"  # noqa: E501


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """Fixed dates give the commits the ids that the fixture names."""
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2027-01-01T00:00:00Z")
    repo = Repo(tmp_path / "shop")
    for sign, total in ((">", 51), (">=", 50)):
        fee = f"def fee(total):\n    return 0 if total {sign} 50 else 5\n"
        repo.commit({"fee.py": fee, "test_fee.py": TEST.format(total)})
    repo.write({"rebut.toml": f"python = {sys.executable!r}\n"})
    return shutil.copytree(FIXTURE, tmp_path / "suite")


def test_a_suite_of_format_1_runs(suite, command, model):
    model.plain = found(claim("return 0 if total > 50 else 5", "fee.py", 2))
    done = command(suite.parent, "eval", "suite", "--depth", "quick", "--format", "json")
    plain = json.loads(done.stdout)["arms"]["plain"]
    assert (done.returncode, plain["recall"]["value"], plain["false_alarms"]["value"]) == (0, 1, 1)


@pytest.mark.parametrize("more", [[], ["--mine", "shop"]])
def test_a_newer_suite_is_refused_and_left_as_it_is(suite, command, more):
    newer = json.dumps({"schema": 2, "changes": []})
    (suite / "suite.json").write_text(newer)
    done = command(suite.parent, "eval", "suite", *more)
    assert (done.returncode, "in format 2, from a newer rebut" in done.stderr) == (2, True)
    assert (suite / "suite.json").read_text() == newer
