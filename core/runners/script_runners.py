"""Tells which runner takes the tests of each JavaScript package."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rebut.core.bench import Bench
from rebut.core.bench.node_modules import NodeModules
from rebut.core.bench.packages import ROOT, table
from rebut.core.runners.javascript import ScriptTest, script_tests
from rebut.core.runners.npm_scripts import Step, steps
from rebut.core.snapshot import Snapshot, Tree

_IMPORTS = {
    "vitest": re.compile(rb"""["']vitest["']"""),
    "node": re.compile(rb"""["']node:test["']"""),
    "jest": re.compile(rb"""["']@jest/globals["']"""),
}


def script_runners(bench: Bench, given: Sequence[str], modules: NodeModules) -> Iterator[ScriptTest]:
    snapshot, packages = bench.snapshot, bench.packages
    if not (affected := {package.folder for package in packages.affected if package.language == "script"}):
        return
    tests: dict[PurePosixPath, list[str]] = {}
    for file in dict.fromkeys([*script_tests(snapshot.head), *script_tests(snapshot.base)]):
        if owner := packages.owner("script", file):
            tests.setdefault(owner.folder, []).append(file)
    groups: dict[PurePosixPath, tuple[list[Step], set[PurePosixPath]]] = {}
    for folder in sorted(affected.intersection(tests)):
        top, found = _who_runs(snapshot, folder, tests[folder])
        groups.setdefault(top, (found, set()))[1].add(folder)
    for top, (found, members) in groups.items():
        if is_whole := all(folder in members for folder in tests if folder.is_relative_to(top)):
            members.add(top)
        for step in found or [Step("an unknown runner")]:
            yield ScriptTest(bench, top, given, step, frozenset(members), is_whole, modules)


def _who_runs(
    snapshot: Snapshot, folder: PurePosixPath, files: Sequence[str]
) -> tuple[PurePosixPath, list[Step]]:
    """A package that names no runner is run by the nearest one around it that does, unless it uses another."""
    for top in (folder, *folder.parents):
        if named := steps(snapshot.head, top) or steps(snapshot.base, top):
            own = [] if top == folder else _guess(snapshot.head, folder, files, named)
            return (folder, own) if own else (top, named)
    return folder, _guess(snapshot.head, folder, files, []) or _guess(snapshot.base, folder, files, [])


def _guess(tree: Tree, folder: PurePosixPath, files: Sequence[str], around: Sequence[Step]) -> list[Step]:
    """By what the tests import, or else by what the package depends on. Nothing if it is the runner `around`."""
    sources = [tree.read(file) or b"" for file in files]
    found = [name for name, sign in _IMPORTS.items() if any(map(sign.search, sources))]
    for top in (folder, ROOT):
        needs = table(tree, top / "package.json", "devDependencies")
        found += [name for name in ("vitest", "jest") if name in needs]
    if not found or any(step.runner in found for step in around):
        return []
    paths = [shlex.quote(os.path.relpath(file, folder)) for file in files if file in tree.entries]
    return [Step(found[0], paths=paths if found[0] == "node" else ())]
