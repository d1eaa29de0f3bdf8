"""The same small shop in each language, and the real tools that test it."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest

from rebut.core.runners import Request, find_suites
from rebut.lenses.probes import PROBES
from support.projects import bench_for
from support.tools import program

SHOP_JS = """\
export function total(prices) {
  return prices.reduce((sum, price) => sum + price, 0);
}

export function label(name) {
  return name.trim();
}
"""
SHOP_GO = """\
package shop

func Total(prices ...int) (sum int) {
	for _, price := range prices {
		sum += price
	}
	return sum
}

func Label(name string) string {
	return name + ""
}
"""
SHOP_RS = """\
pub fn total(prices: &[i32]) -> i32 {
    prices.iter().sum::<i32>()
}

pub fn label(name: &str) -> &str {
    name.trim()
}
"""
GO_MOD = "module example.test/shop\n\ngo 1.21\n"


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def install(repo, tool):
    """Links the packages of the installation that has `tool`, as pnpm links those of its store."""
    store = Path(program(tool)).parent.parent
    folder = repo.root / "node_modules"
    folder.mkdir()
    for entry in store.iterdir():
        (folder / entry.name).symlink_to(entry)
    return repo.write({".gitignore": "node_modules\n"})


def probes(repo, *names, **settings):
    async def run(bench):
        return [await PROBES[name](bench) for name in names]

    with bench_for(repo, **settings) as bench:
        return asyncio.run(run(bench))


def regression(repo, **settings):
    return probes(repo, "regression", **settings)[0]


def outcomes(repo, seconds=120, **settings):
    """How each test of the head fares, in one run of each suite."""

    async def run(bench):
        runs = [
            await suite.run(bench.snapshot.head, Request(first=suite.runner.files), seconds)
            for suite in await find_suites(bench)
        ]
        return {case.id: case.outcome for results in runs for case in results.cases}

    with bench_for(repo, **settings) as bench:
        return asyncio.run(run(bench))


def place(result):
    assert not result.gap
    (finding,) = result.findings
    assert (finding.state, finding.evidence) == ("confirmed", "reproduced")
    return finding.file, finding.line


def tool(folder, *command, **env):
    subprocess.run(command, cwd=folder, env=os.environ | env, check=True, capture_output=True)


@pytest.fixture(autouse=True)
def quick(own_surroundings, monkeypatch, tmp_path_factory):
    """One further run on each side, and one cache for all tests, so that Go's library is compiled once."""
    monkeypatch.setattr("rebut.lenses.probes.confirming.EXTRA_SECONDS", 0)
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    monkeypatch.setenv("REBUT_CACHE_DIR", str(shared / "cache"))
