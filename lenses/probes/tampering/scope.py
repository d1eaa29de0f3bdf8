"""Chooses the old tests to run: those whose text, or whose support, the change touched."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from rebut.core.filekinds import is_code, is_test
from rebut.core.runners import Request, Runner
from rebut.core.runners.grafting import differing
from rebut.core.runners.sites import sites
from rebut.core.snapshot import Snapshot, Tree
from rebut.lenses.probes.texts import excerpt, text_of, words

_TEST_NAME = re.compile(r"test", re.IGNORECASE)
_FOLDER_WIDE = ("conftest", "__init__")
_PATCHES = re.compile(r"^(?:\w+(?:\.\w+)+ ?= |setattr\(|sys\.modules\[|[^\s#@].*\.start\(\)).*", re.MULTILINE)
_BINDS = re.compile(r"^\s*(from|import)\b")


def touched_files(snapshot: Snapshot, old: Tree) -> list[str]:
    """The paths under review at which `old`, the head with the base's tests, is not the head."""
    reviewed = {path for change in snapshot.changes for path in (change.path, change.old_path)}
    return [path for path in differing(old, snapshot.head) if path in reviewed]


def affected(runner: Runner, old: Tree, head: Tree, touched: Sequence[str]) -> Request | None:
    """None when every old test is as it was, among the same surroundings."""
    holders = {path for path in (*runner.files, *touched) if _holds_tests(runner, old, path)}
    whole: set[str] = set()
    spare: dict[str, list[str]] = {}
    for path in touched:
        if _holds_tests(runner, head, path) and _patches(head, path) - _patches(old, path):
            whole |= holders
        elif path in holders:
            before, after = text_of(old, path), text_of(head, path)
            changed = _changed_tests(path, before, after)
            if changed is None:
                whole.add(path)
            elif changed:
                spare[path] = sorted(
                    {f"{path}::{s.name}" for s in sites(path, before) if s.name not in changed}
                )
            if changed != set():
                whole |= _importers(old, path, holders)
            if changed is None and path.endswith(".go"):
                whole |= _beside(path, holders)
        elif "func TestMain(" in text_of(head, path):
            whole |= _beside(path, holders)
        elif not _holds_tests(runner, head, path) and (path in old.entries or _acts_unasked(path)):
            whole |= _served_by(runner, old, head, path, holders)
    if not (files := sorted(whole | set(spare))):
        return None
    return Request(files=files, spare=[name for path in spare if path not in whole for name in spare[path]])


def _holds_tests(runner: Runner, tree: Tree, path: str) -> bool:
    return path in tree.entries and (runner.could_hold(path) or path in runner.files)


def _patches(tree: Tree, path: str) -> set[str]:
    """What a test file does to other modules as it loads, and so to the tests of other files."""
    return set(_PATCHES.findall(text_of(tree, path))) if path.endswith(".py") else set()


def _changed_tests(path: str, before: str, after: str) -> set[str] | None:
    """The names of the old tests that read differently now. None when something that they share does."""
    (old_tests, old_rest), (new_tests, new_rest) = split_tests(path, before), split_tests(path, after)
    changed = {name.rpartition(".")[2] for name, text in old_tests.items() if new_tests.get(name) != text}
    mentions, headings = Counter(re.findall(r"\w+", before)), Counter(re.findall(r" (\w+)\(", before))
    if any(mentions[name] > headings[name] for name in changed):
        return None  # One test calls another.
    old_shared, new_shared = (
        [line for line in rest if not _BINDS.match(line)] for rest in (old_rest, new_rest)
    )
    old_imports, new_imports = (set(filter(_BINDS.match, rest)) for rest in (old_rest, new_rest))
    return changed if old_shared == new_shared and _only_gains(old_imports, new_imports, before) else None


def _only_gains(old_imports: set[str], new_imports: set[str], before: str) -> bool:
    """Whether the imports differ only by names that the old tests do not use."""

    def bindings(lines: Iterable[str]) -> set[tuple[str, str]]:
        parts = (line.rpartition("import ") for line in lines)
        return {(origin.strip(), name) for origin, _, names in parts for name in re.findall(r"\w+|\*", names)}

    old, new = bindings(old_imports), bindings(new_imports)
    return old <= new and (words(before) | {"*"}).isdisjoint(name for _, name in new - old)


def split_tests(path: str, text: str) -> tuple[dict[str, str], list[str]]:
    """Each test's text by its name, and the lines outside the tests."""
    tests: dict[str, str] = {}
    inside: set[int] = set()
    for site in sites(path, text):
        if not _TEST_NAME.match(site.name) or site.name == "TestMain" or site.start in inside:
            continue
        source = "\n".join(excerpt(text, lines := range(site.start, site.end + 1)))
        is_function = re.search(rf"\b(def|func|fn) {re.escape(site.name)}\b", source)
        if is_function and "fixture" not in source.partition("def ")[0]:
            tests[site.qualified] = tests.get(site.qualified, "") + source
            inside.update(lines)
    rest = (line.rstrip() for number, line in enumerate(text.split("\n"), 1) if number not in inside)
    return tests, [line for line in rest if line and not line.lstrip().startswith("# ")]


def _acts_unasked(path: str) -> bool:
    """Whether a new file can matter though no old one names it. Data and helpers cannot."""
    return PurePosixPath(path).stem in _FOLDER_WIDE or not is_test(path) or path.endswith((".ini", ".toml"))


def _beside(path: str, holders: set[str]) -> set[str]:
    """The test files of a Go package share their names, and one `TestMain`."""
    return {holder for holder in holders if PurePosixPath(holder).parent == PurePosixPath(path).parent}


def _importers(old: Tree, path: str, holders: set[str]) -> set[str]:
    line = re.compile(rf"^[ \t]*(from|import)\b.*\b{re.escape(PurePosixPath(path).stem)}\b", re.MULTILINE)
    return {holder for holder in holders - {path} if line.search(text_of(old, holder))}


def _served_by(runner: Runner, old: Tree, head: Tree, path: str, holders: set[str]) -> set[str]:
    """The test files that a helper, a data file or a file of settings can have a say in."""
    file = PurePosixPath(path)
    if file.stem in _FOLDER_WIDE or not is_test(path):
        below = {holder for holder in holders if PurePosixPath(holder).is_relative_to(file.parent)}
        return holders if file.stem == "conftest" and "pytest_" in text_of(head, path) else below
    naming = {other for other in filter(runner.supports, old.entries) if is_code(other) and other != path}
    naming = {other for other in naming if file.stem in text_of(old, other)}
    return naming if naming and naming <= holders else holders
