"""What a change's ignore rules, git attributes and links cannot do. Each test has a control."""

import json

import pytest

from support.shop import AFTER, BEFORE

ONE = ["--lens", "correctness", "--format", "json"]


def told(model):
    return "\n".join(request.text for request in model.requests)


@pytest.mark.parametrize("committed", [True, False])
def test_a_change_cannot_lift_the_ignore_rule_on_a_private_file(repo, model, command, committed):
    repo.commit({"shop.py": BEFORE, ".gitignore": "token.json\n"}).git("checkout", "-qb", "topic")
    (repo.commit if committed else repo.write)({"shop.py": AFTER, ".gitignore": "*.log\n"})
    repo.write({"token.json": "PRIVATE"})
    for target in ([], ["--base", "main"]):
        command(repo.root, "review", *ONE, *target)
    assert ("total > 50" in told(model), "PRIVATE" in told(model)) == (True, False)

    repo.git("add", "token.json")
    command(repo.root, "review", *ONE)
    assert "PRIVATE" in told(model)


def test_attributes_cannot_hide_code_from_searches(repo, model, command):
    repo.commit({"shop.py": BEFORE, "till.py": "import shop\ndef pay():\n    return shop.shipping(4711)\n"})
    repo.commit({"shop.py": AFTER, ".gitattributes": "*.py -diff\n"})
    assert "shipping(4711)" not in repo.git("grep", "shipping", "HEAD")

    command(repo.root, "audit", "--base", "HEAD~1", *ONE)
    assert "shipping(4711)" in told(model)


def test_attributes_cannot_start_the_users_filter_outside_the_sandbox(repo, command, bare_python, tmp_path):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
    repo.commit({"shop.py": BEFORE, "test_shop.py": test})
    repo.commit({"shop.py": AFTER, ".gitattributes": "*.py filter=fetch\n", "rebut.toml": ""})
    repo.git("config", "filter.fetch.smudge", f"touch {tmp_path}/ran; cat")
    (tmp_path / "ci.toml").write_text(f"python = '{bare_python}'")
    given = ["--base", "HEAD~1", "--model", "none", "--lens", "regression", "--config", f"{tmp_path}/ci.toml"]

    assert "regression: clean" in command(repo.root, "audit", *given).stdout
    assert not (tmp_path / "ran").exists()
    repo.git("checkout-index", "-a", f"--prefix={tmp_path}/plain/")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("disguise", ["shop.lock", "shop.env", "shop.min.js"])
def test_source_cannot_hide_behind_a_link_to_a_file_that_is_skipped(repo, model, command, disguise):
    repo.commit({"shop.py": BEFORE}).commit({disguise: "import os\nos.remove('x')\n"})
    assert command(repo.root, "audit", "--base", "HEAD~1", *ONE).returncode == 0

    (repo.write({"shop.py": None}).root / "shop.py").symlink_to(disguise)
    done = command(repo.commit().root, "audit", "--base", "HEAD~2", *ONE)
    assert (done.returncode, "shop.py" in json.loads(done.stdout)["gaps"][0]) == (3, True)


def test_a_nul_byte_cannot_hide_a_script_without_a_suffix(repo, model, command):
    repo.commit({"deploy": "#!/bin/sh\nmake\n", "logo.png": b"\0a"}).commit({"logo.png": b"\0b"})
    assert command(repo.root, "audit", "--base", "HEAD~1", *ONE).returncode == 0

    repo.commit({"deploy": b"#!/bin/sh\nmake clean\n# \0\n"})
    assert command(repo.root, "audit", "--base", "HEAD~1", *ONE).returncode == 3
