"""The suites as the base had them, where the change took one away or told rebut to run it otherwise."""

from collections.abc import Sequence
from dataclasses import replace

from rebut.core.bench import Bench
from rebut.core.errors import UsageError
from rebut.core.filekinds import is_code, is_test
from rebut.core.runners import Suite, find_suites
from rebut.core.settings import load_settings

_SETTINGS_FILES = ("rebut.toml", "pyproject.toml")


async def former_suites(bench: Bench, suites: Sequence[Suite]) -> tuple[list[Suite], list[str]]:
    """With the files in which the change gave the runner other arguments."""
    snapshot = bench.snapshot
    edited = [p for p in _SETTINGS_FILES if any(p in (c.path, c.old_path) for c in snapshot.changes)]
    if not edited or not (former := _former_settings(bench)):
        return [*suites, *await _vanished(bench, suites)], []
    bench = Bench(snapshot, bench.settings.model_copy(update=former))
    suites = await find_suites(bench)
    return [*suites, *await _vanished(bench, suites)], edited


def _former_settings(bench: Bench) -> dict[str, object]:
    """Those that the head's file sets otherwise. What a flag or an audit chose holds for both sides."""
    snapshot = bench.snapshot
    try:
        then, now = (load_settings(snapshot.root, {}, tree.read) for tree in (snapshot.base, snapshot.head))
    except UsageError:
        return {}
    # A first command replaces the runner, and two runners name their tests differently.
    names = ("test_command", "junit_xml") if then.test_command and now.test_command else ("test_args",)
    return {
        name: getattr(then, name)
        for name in names
        if getattr(then, name) != getattr(now, name) == getattr(bench.settings, name)
    }


async def _vanished(bench: Bench, suites: Sequence[Suite]) -> list[Suite]:
    """The base's suites of which the change left nothing to be found."""
    snapshot = bench.snapshot
    old_files = [c.old_path for c in snapshot.changes if c.status != "added" and is_test(c.old_path)]
    orphans = {p for p in old_files if is_code(p) and not any(s.runner.covers(p) for s in suites)}
    if not orphans:
        return []
    before = await find_suites(Bench(replace(snapshot, head=snapshot.base), bench.settings))
    return [replace(suite, bench=bench) for suite in before if orphans.intersection(suite.runner.files)]
