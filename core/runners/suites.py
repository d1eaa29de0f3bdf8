"""Finds a project's suites, and runs each on any tree, from the cache where it can."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from rebut.core.bench import Bench
from rebut.core.bench.equipment import Equipment
from rebut.core.bench.overlay import INJECTED
from rebut.core.bench.packages import ROOT
from rebut.core.filekinds import is_secret
from rebut.core.runners.go import GoTest
from rebut.core.runners.javascript import script_tests
from rebut.core.runners.junit import JUnit
from rebut.core.runners.listing import testlike_paths
from rebut.core.runners.python import has_python_tests, python_runners
from rebut.core.runners.results import Case, Request, Results, Runner
from rebut.core.runners.rust import CargoTest, rust_tests
from rebut.core.runners.script_runners import script_runners
from rebut.core.snapshot import Tree
from rebut.core.store import Store, digest

NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|name or service not known|nodename nor servname"
    r"|could not translate host|failed to resolve(?! import| entry|:)|\bENOTFOUND\b|EAI_AGAIN|ENETUNREACH"
    r"|dial tcp: lookup|failed to lookup address|UnknownHostException",
    re.IGNORECASE,
)
_UNREACHABLE = re.compile(
    rf"{NO_NETWORK.pattern}|connection refused|(could|can) ?(not|n't|'t) connect|connection (to .* )?failed"
    r"|ConnectionError|ConnectError|ServerSelectionTimeout|ImproperlyConfigured|ECONNREFUSED",
    re.IGNORECASE,
)
_NO_FILE = re.compile(r"(?:No such file or directory:|ENOENT.*) '([^'\0]+)'")
_NO_REPOSITORY = re.compile(r"not a git repository|'git'.* exit status 128")
_ONE_A_PACKAGE = (GoTest, CargoTest)
GRANT = "grant the variables, ports or sockets that it needs in your own settings"
REPAIR = f"repair that, or {GRANT}"


@dataclass(frozen=True)
class Suite:
    bench: Bench
    runner: Runner
    fingerprint: str

    async def run(
        self,
        tree: Tree,
        request: Request,
        seconds: float | None,
        *,
        attempt: int = 0,
        edits: Mapping[str, str] | None = None,
        cached: bool = True,
    ) -> Results:
        """In a fresh copy of `tree`, with `edits` written. Each `attempt` is a run of its own."""
        store = self.store("tests", cached)
        key = digest(self.fingerprint, tree.id, vars(request), attempt, edits)
        if results := await asyncio.to_thread(store.get, key, Results):
            return results
        async with self.bench.workspace(tree) as workspace:
            for path, content in (edits or {}).items():
                workspace.write(path, content)
            results = await self.runner.run(workspace, request, seconds)
        if results.cases and all(map(self._is_settled, results.cases)):
            await asyncio.to_thread(store.put, key, results)
        return results

    def store(self, kind: str, enabled: bool = True) -> Store:
        """Off under grants: a granted service has a state that no key could stand for."""
        settings, grants = self.bench.settings, self.bench.settings.grants
        lasting = not (settings.no_cache or grants.env or grants.ports or grants.sockets)
        return Store(self.bench.snapshot.root, kind, enabled=enabled and lasting)

    def cure(self, case: Case) -> str | None:
        """What to do, where `case` failed for want of something in its surroundings."""
        if case.outcome != "failed":
            return None
        if cure := self.runner.cure(case):
            return cure
        return GRANT if _UNREACHABLE.search(case.message) else self._withheld(case)

    def _withheld(self, case: Case) -> str | None:
        """The copy lacks some of what the user's own checkout has."""
        snapshot = self.bench.snapshot
        if _NO_REPOSITORY.search(f"{case.message} {case.failure.output}"):
            return "the sandbox's copy has no .git folder; run `git init` in `setup`, or leave it out with `test_args`"
        if not (missing := _NO_FILE.search(case.message)):
            return None
        name = missing[1].removeprefix("./")
        if is_secret(name) or (
            name not in snapshot.head.entries and os.path.lexists(snapshot.root / name.lstrip("/"))
        ):
            return f"ignored files and environment files such as {name} stay out of the sandbox; have `setup` make it"
        return None

    def _is_settled(self, case: Case) -> bool:
        return bool(case.id) and case.outcome in ("passed", "failed", "skipped") and not self.cure(case)


async def find_suites(bench: Bench) -> list[Suite]:
    """Those that the change can break. Raises GapError when there are some and nothing can run."""
    if not await asyncio.to_thread(_may_have_tests, bench):
        return []
    settings, equipment = bench.settings, await bench.equipment()
    given = (settings.test_args, settings.test_command, settings.junit_xml)
    shared = digest(await bench.fingerprint(), given, _own_version())

    def find() -> list[Suite]:
        runners = _runners(bench, equipment)
        return [
            Suite(bench, runner, digest(shared, runner.name, runner.files, own)) for runner, own in runners
        ]

    return await asyncio.to_thread(find)


def has_tests(tree: Tree) -> bool:
    """Whether any runner has files there. Asking needs no sandbox."""
    in_go = any(path.endswith("_test.go") for path in testlike_paths(tree))
    return bool(in_go or has_python_tests(tree) or script_tests(tree) or rust_tests(tree))


def _may_have_tests(bench: Bench) -> bool:
    others = any(package.language != "python" for package in bench.packages.affected)
    return others or bool(bench.settings.test_command) or has_python_tests(bench.snapshot.head)


def _runners(bench: Bench, equipment: Equipment) -> Iterator[tuple[Runner, object]]:
    """Each with what, besides its name and files, sets it apart."""
    settings = bench.settings
    if settings.test_command and settings.junit_xml:
        yield JUnit(bench, ROOT, (), settings.test_command, settings.junit_xml), None
        return
    yield from ((runner, None) for runner in python_runners(bench, equipment))
    # The arguments can suit only one tool.
    given = () if has_python_tests(bench.snapshot.head) else settings.test_args
    for script in script_runners(bench, given, equipment.node_modules):
        yield script, (script.folder, script.step, script.is_whole)
    for kind in _ONE_A_PACKAGE:
        for package in bench.packages.of(kind.language):
            if package in bench.packages.affected:
                yield kind(bench, package.folder, given), package.folder


@cache
def _own_version() -> str:
    return digest(version("rebut"), [file.read_text() for file in INJECTED])
