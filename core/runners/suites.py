"""Finds a project's suites, and runs each on any tree, from the cache where it can."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from rebut.core.bench import Bench
from rebut.core.bench.overlay import INJECTED
from rebut.core.runners.python import has_python_tests, python_runners
from rebut.core.runners.results import Case, Request, Results, Runner
from rebut.core.snapshot import Tree
from rebut.core.store import Store, digest

NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|name or service not known|nodename nor servname"
    r"|could not translate host|failed to resolve",
    re.IGNORECASE,
)
_UNREACHABLE = re.compile(
    rf"{NO_NETWORK.pattern}|connection refused|(could|can) ?(not|n't|'t) connect|connection (to .* )?failed"
    r"|ConnectionError|ConnectError|ServerSelectionTimeout|ImproperlyConfigured",
    re.IGNORECASE,
)
GRANT = "grant the variables, ports or sockets that it needs in your own settings"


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
    ) -> Results:
        """In a fresh copy of `tree`, with `edits` written. Each `attempt` is a run of its own."""
        settings, grants = self.bench.settings, self.bench.settings.grants
        # A granted service has a state that no key could stand for.
        lasting = not (settings.no_cache or grants.env or grants.ports or grants.sockets)
        store = Store(self.bench.snapshot.root, "tests", enabled=lasting)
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

    def cure(self, case: Case) -> str | None:
        """What to do, where `case` failed for want of something in its surroundings."""
        if case.outcome != "failed":
            return None
        if module := self.runner.missing(case):
            return f"install {module} in the project's environment, or name another in the `python` setting"
        return GRANT if _UNREACHABLE.search(case.message) else None

    def _is_settled(self, case: Case) -> bool:
        return bool(case.id) and case.outcome in ("passed", "failed", "skipped") and not self.cure(case)


async def find_suites(bench: Bench) -> list[Suite]:
    """The head's. Raises GapError when there are some and nothing can run."""
    if not await asyncio.to_thread(has_python_tests, bench.snapshot.head):
        return []
    has_pytest = (await bench.environment()).interpreter.has("pytest")
    shared = digest(await bench.fingerprint(), bench.settings.test_args, _own_version())
    runners = await asyncio.to_thread(python_runners, bench, has_pytest)
    return [Suite(bench, runner, digest(shared, runner.name, runner.files)) for runner in runners]


@cache
def _own_version() -> str:
    return digest(version("rebut"), [file.read_text() for file in INJECTED])
