import json

import pytest

from support.hooks import AGENTS, SPEC, TASK, Player


@pytest.fixture
def project(repo):
    files = {
        "fee.py": "def fee(n):\n    return n\n",
        "tests/test_fee.py": "from fee import fee\n",
        "README.md": "Hi\n",
    }
    gates = '[gates]\nintensity = "block"\ntampering = "off"\ndelivery = "off"\n'
    return repo.commit(files | {"rebut.toml": gates, "tox.ini": "[tox]\n"})


@pytest.fixture
def claude(project):
    return Player("claude", project.root)


@pytest.fixture
def edited(claude):
    """A turn that has been red, and has changed the source."""
    claude.prompt(TASK)
    claude.red()
    claude.edit("fee.py")
    return claude


@pytest.fixture(params=AGENTS)
def agent(request, project):
    return Player(request.param, project.root)


@pytest.fixture
def record_spec(project, command, tmp_path):
    def record():
        (tmp_path / "spec.md").write_text(SPEC)
        done = command(project.root, "spec", str(tmp_path / "spec.md"))
        assert done.returncode == 0, done.stderr
        return done.stdout

    return record


@pytest.fixture
def status(project, command):
    return lambda: json.loads(command(project.root, "status", "--format", "json").stdout)
