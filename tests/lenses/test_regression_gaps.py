"""What the sandbox or the machine lacks is a gap: neither a pass nor a finding."""

import pytest

import rebut
from support.projects import one_repeat  # noqa: F401
from support.shop import AFTER, BEFORE

pytestmark = pytest.mark.usefixtures("lean")
PROBE = {"lens": ["regression"]}
LABEL = "import os, subprocess, shop\n\ndef test_label():\n    assert shop.label(' a') == 'a'\n"
FREE = LABEL + "\ndef test_free():\n    {}\n    assert shop.shipping(50) == 0\n"


def test_the_changed_codes_only_test_errs_on_both_sides(repo):
    repo.commit({"shop.py": BEFORE, "test_shop.py": FREE.format("os.environ['DATABASE_URL']")})
    report = rebut.review(repo.write({"shop.py": AFTER}).root, **PROBE)
    assert (report.exit_status, "grant" in report.gaps[0]) == (3, True)


@pytest.mark.parametrize(
    "need", ["open('ignored.csv')", "subprocess.run(['git', 'rev-parse', 'HEAD'], check=True)"]
)
def test_a_new_test_that_needs_what_the_copy_lacks(repo, need):
    repo.commit({"shop.py": AFTER, "test_shop.py": LABEL, ".gitignore": "*.csv", "ignored.csv": "1"})
    report = rebut.review(repo.write({"shop.py": BEFORE, "test_shop.py": FREE.format(need)}).root, **PROBE)
    assert (report.findings, report.exit_status) == ([], 3)


def test_prose_that_code_reads_is_tested(repo):
    repo.commit(
        {"prompt.md": "{name}", "test_a.py": "def test_a():\n    open('prompt.md').read().format(name=1)\n"}
    )
    assert rebut.review(repo.write({"prompt.md": "{typo}"}).root, **PROBE).exit_status == 1


def test_replay_of_a_test_that_is_now_skipped_is_no_pass(repo, command):
    repo.commit({"shop.py": BEFORE, "test_shop.py": FREE.format("pass")}).write({"shop.py": AFTER})
    [finding] = rebut.review(repo.root, **PROBE).findings
    repo.write({"test_shop.py": FREE.format("import pytest; pytest.skip()")})
    assert command(repo.root, "replay", finding.id).returncode == 3
