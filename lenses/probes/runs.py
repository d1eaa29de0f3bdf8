"""What the probes of a review share, above all the full runs of the suites. Each is made once, whoever asks."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from weakref import WeakKeyDictionary

from rebut.core.bench import Bench
from rebut.core.errors import GapError
from rebut.core.filekinds import is_code, is_docs
from rebut.core.runners import Request, Results, Suite
from rebut.core.snapshot import Change, Snapshot, Tree
from rebut.lenses.probes.related import Related

_LEAST_RERUN_SECONDS = 60
_MOST_NAMES = 400
_PACKAGING = ("setup.py", "conf.py")
NO_TESTS = "the project has no tests that rebut can run"


@dataclass
class _Shared:
    locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    changes: list[Change] | None = None
    related: Related | None = None
    results: dict[tuple[str, str], Results | str] = field(default_factory=dict)
    """By tree and suite. Text is the reason why the run could not happen."""


_reviews: WeakKeyDictionary[Bench, _Shared] = WeakKeyDictionary()


async def full_runs(suites: Sequence[Suite], tree: Tree) -> list[tuple[Suite, Results | None]]:
    """All of `find_suites` on the head or the base, the related first. None when the budget was spent before.

    The results are shared, so they are only to be read. Raises GapError when a suite cannot start.
    """
    if not suites:
        return []
    bench = suites[0].bench
    related, left = (await related_tests(bench, suites)).files, bench.settings.test_seconds
    runs: list[tuple[Suite, Results | None]] = []
    for suite in sorted(suites, key=lambda suite: related.isdisjoint(suite.runner.files)):
        if left is not None and left <= 0:
            runs.append((suite, None))
            continue
        results = await _run_once(suite, tree, Request(first=sorted(related) if left else []), left)
        left = left and left - results.seconds
        runs.append((suite, results))
    return runs


async def related_tests(bench: Bench, suites: Sequence[Suite]) -> Related:
    shared = _reviews.setdefault(bench, _Shared())
    async with shared.locks["related"]:
        if shared.related is None:
            files = [file for suite in suites for file in suite.runner.files]
            changes = await noticeable_changes(bench)
            shared.related = await asyncio.to_thread(Related, bench.snapshot, changes, files)
        return shared.related


async def noticeable_changes(bench: Bench) -> list[Change]:
    shared = _reviews.setdefault(bench, _Shared())
    async with shared.locks["changes"]:
        if shared.changes is None:
            shared.changes = await asyncio.to_thread(_beyond_prose, bench.snapshot)
        return shared.changes


async def why_not_compared(bench: Bench) -> str:
    """Empty when the tests could tell the two sides apart."""
    if bench.snapshot.base.id == bench.snapshot.head.id or not bench.snapshot.changes:
        return "there is no change to compare the tests on"
    return "" if await noticeable_changes(bench) else "only documentation changed"


def _beyond_prose(snapshot: Snapshot) -> list[Change]:
    """The changes that a test could notice. Prose counts where code names it, as a template or a prompt."""

    prose = {
        change.path: PurePosixPath(change.old_path).name
        for change in snapshot.changes
        if _is_prose(change.path) and _is_prose(change.old_path)
    }
    quoted = [
        f"-e{name}{quote}" for name in sorted({*prose.values()}) if name.isprintable() for quote in "'\""
    ]
    matches = snapshot.head.grep("-F", *quoted[:_MOST_NAMES], limit=_MOST_NAMES) if quoted else []
    code = " ".join(
        m.text for m in matches if is_code(m.path) and PurePosixPath(m.path).name not in _PACKAGING
    )
    return [change for change in snapshot.changes if change.path not in prose or prose[change.path] in code]


def _is_prose(path: str) -> bool:
    return is_docs(path) or (path.startswith(("docs/", "doc/")) and not is_code(path))


def rerun_seconds(bench: Bench) -> float | None:
    """A failure is followed up even when the budget is spent."""
    return bench.settings.test_seconds and max(bench.settings.test_seconds, _LEAST_RERUN_SECONDS)


async def _run_once(suite: Suite, tree: Tree, request: Request, seconds: float | None) -> Results:
    """Should the probe that runs it be cancelled, the next in line takes over."""
    shared, key = _reviews.setdefault(suite.bench, _Shared()), (tree.id, suite.fingerprint)
    async with shared.locks[tree.id]:
        if key not in shared.results:
            try:
                shared.results[key] = await suite.run(tree, request, seconds)
            except GapError as error:
                shared.results[key] = str(error)
    if isinstance(results := shared.results[key], str):
        raise GapError(results)
    return results
