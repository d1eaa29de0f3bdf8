"""Small Python projects with environments of their own, and a bench on their uncommitted changes."""

import asyncio
import subprocess
import sys
import sysconfig
from contextlib import contextmanager

import pytest

from rebut.core.bench import Bench
from rebut.core.git import Git
from rebut.core.settings import Settings
from rebut.core.snapshot import Target, take_snapshot
from rebut.lenses.probes import PROBES

PYTEST = ["*pytest", "pytest-[0-9]*", "pluggy*", "iniconfig", "packaging", "pygments", "py.py"]


def make_venv(folder, *, python=sys.executable, borrow=()):
    """Returns its site-packages, in which the packages named in `borrow` are ours."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (folder / ".gitignore").write_text("*\n")
    site = next(folder.glob("lib/*/site-packages"))
    if borrow:
        ours = type(folder)(sysconfig.get_path("purelib"))
        subprocess.run(["cp", "-R", *(path for name in borrow for path in ours.glob(name)), site], check=True)
    return site


@contextmanager
def bench_for(repo, target=None, **settings):
    with take_snapshot(Git(repo.root), target or Target()) as snapshot:
        yield Bench(snapshot, Settings(**settings))


def shell(repo, command, *, files=None, trace=(), **settings):
    """Runs one command in a copy of the head."""

    async def run(bench):
        async with bench.workspace(bench.snapshot.head) as workspace:
            for path, content in (files or {}).items():
                workspace.write(path, content)
            return await workspace.shell(command, seconds=60, trace=trace)

    with bench_for(repo, **settings) as bench:
        return asyncio.run(run(bench))


def probe(repo, target=None, **settings):
    """The `regression` probe's result, with our own interpreter unless the settings name another."""
    with bench_for(repo, target, **{"python": sys.executable} | settings) as bench:
        return asyncio.run(PROBES["regression"](bench))


@pytest.fixture(autouse=True)
def one_repeat(monkeypatch):
    """In a module that imports this, a failure is run once more on each side, and not four times."""
    monkeypatch.setattr("rebut.lenses.probes.confirming.EXTRA_SECONDS", 0)
