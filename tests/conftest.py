import compileall
import importlib
import os
import re
from subprocess import CompletedProcess

import pytest
from hypothesis import settings

from rebut.cli import main
from support import shop
from support.model import Model
from support.projects import PYTEST, make_venv
from support.repos import Repo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("long", deadline=None, database=None, max_examples=2000)
settings.load_profile("seeded")

# pytest parses anyio and langsmith as they load, to rewrite their assertions. A review loads them in two threads at
# once, which Python 3.11's ast.parse does not always survive.
for module in (
    "anyio._backends._asyncio",
    "rebut.core.agents.endpoint",
    "rebut.graphs.review",
    "langsmith.run_helpers",
):
    importlib.import_module(module)


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path_factory, monkeypatch):
    """No test sees the developer's keys, settings, cache or git configuration."""
    for name in list(os.environ):
        if name.startswith(("REBUT_", "OPENAI_", "GIT_", "GITHUB_", "GITLAB_", "CI_", "LANGSMITH_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def changed(repo):
    """A repository whose uncommitted change has one defect."""
    return repo.commit({"shop.py": shop.BEFORE}).write({"shop.py": shop.AFTER})


@pytest.fixture
def model(own_surroundings, tmp_path, monkeypatch):
    with Model() as server:
        monkeypatch.setenv("REBUT_MODEL", "scripted")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-tests")
        # Loading the machine's certificates would take a quarter of a small review's time.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        yield server


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line, in this process, which spares each test the imports."""
    monkeypatch.setattr("rebut.cli._prepare_process", lambda: None)
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(cwd, *args):
        monkeypatch.chdir(cwd)
        status = main(args)
        return CompletedProcess(args, status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def lean_environment(tmp_path_factory):
    """An environment with pytest and no plugin, which starts in a third of the time that ours does."""
    folder = tmp_path_factory.mktemp("lean")
    site = make_venv(folder, borrow=PYTEST)
    compileall.compile_dir(site, quiet=1, rx=re.compile("lexers/(?!python|diff|_)"))
    return folder


@pytest.fixture
def lean(own_surroundings, lean_environment, monkeypatch):
    monkeypatch.setenv("REBUT_PYTHON", str(lean_environment))


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    make_venv(folder)
    return str(folder / "bin/python")
