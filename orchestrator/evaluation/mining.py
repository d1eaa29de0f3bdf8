"""Finds bug fixes in a history by running their tests, and makes a defective and a clean case of each."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from rebut.core.bench import Bench
from rebut.core.errors import GapError, UsageError
from rebut.core.filekinds import is_product_code, supports_tests
from rebut.core.git import Git, GitError, file_name
from rebut.core.location import squeeze
from rebut.core.runners import Request as Tests
from rebut.core.runners import Runner, Suite, find_suites
from rebut.core.runners.grafting import edited, graft
from rebut.core.snapshot import Snapshot, Tree, UnreadableError
from rebut.core.store import digest
from rebut.core.syntax import definitions, parse
from rebut.evaluation.remarks import without_changed_remarks
from rebut.evaluation.suite import Case, Place, Withheld, between, diff, open_change
from rebut.evaluation.withheld import SECONDS, outcomes
from rebut.options import Request

_FIX = re.compile(
    r"\b(fix|bug|regress|crash|wrong|incorrect|correct|broke|avoid|prevent|handle)", re.IGNORECASE
)
_FEATURE = re.compile(r"\W*(feat|add|support|implement|introduce|allow|deprecate|drop|remove)", re.IGNORECASE)
_BLAMED_LINE = re.compile(rb"^([0-9a-f]{40,}) \d+ \d+.*\n(?:[^\t].*\n)*\t(.*)", re.MULTILINE)


class Limits(NamedTuple):
    commits: int
    fixes: int
    min_lines: int
    lines: int
    seconds: float


class _UnfitError(Exception):
    """Why a commit gives no case."""


async def mine(request: Request, limits: Limits, keep: Callable[[list[Case]], object]) -> Counter[str]:
    """Hands each fix's two cases to `keep`. Returns how many commits ended in each way."""
    endings: Counter[str] = Counter()
    candidates = await asyncio.to_thread(_candidates, request.git, limits)
    try:
        async with asyncio.timeout(limits.seconds):
            for commit in candidates:
                if endings["kept"] == limits.fixes:
                    break
                async with open_change(request, f"{commit}^..{commit}") as bench:
                    # Without this no commit can be tried, so its failure ends the search.
                    await bench.equipment()
                    try:
                        keep(await _cases(bench, commit, limits))
                        endings["kept"] += 1
                    except (_UnfitError, GapError, UnreadableError) as error:
                        endings[str(error)] += 1
    except TimeoutError:
        endings["not tried within the time limit"] = len(candidates) - endings.total()
    return +endings


def _candidates(git: Git, limits: Limits) -> list[str]:
    """Small commits that touch code and tests: first those that call themselves fixes, each kind newest first."""
    if not git.commit("HEAD"):
        raise UsageError(f"{git.root} has no commit; name a repository with a history")
    options = ["--no-merges", "--min-parents=1", "--no-renames", "--no-show-signature", "--numstat"]
    log = git.run("log", *options, f"--max-count={limits.commits}", "--format=%x00%H %s", "HEAD", "--")
    found: list[tuple[bool, str]] = []
    for entry in file_name(log).split("\0")[1:]:
        commit, _, subject = entry.split("\n")[0].partition(" ")
        rows = re.findall(r"^(\d+)\t(\d+)\t(.+)$", entry, re.MULTILINE)
        size = sum(int(added) + int(removed) for added, removed, path in rows if is_product_code(path))
        has_tests = any(supports_tests(path) or path.endswith(".rs") for _, _, path in rows)
        is_fix = bool(_FIX.search(subject))
        # Comments come out later, so the limit is loose here.
        if (
            has_tests
            and limits.min_lines <= size <= 3 * limits.lines
            and (is_fix or not _FEATURE.match(subject))
        ):
            found.append((not is_fix, commit))
    return [commit for _, commit in sorted(found, key=lambda row: row[0])]


async def _cases(bench: Bench, commit: str, limits: Limits) -> list[Case]:
    real = bench.snapshot
    suites = [s for s in await find_suites(bench) if not real.by_path.keys().isdisjoint(s.runner.files)]
    if not suites:
        raise _UnfitError("no runner takes its tests")
    suite = suites[0]
    fix = _code_alone(real, suite.runner, limits.lines)
    if _size(fix) < limits.min_lines:
        raise _UnfitError("it changes too little code")
    if any(_public_names(fix.head, c.path) - _public_names(fix.base, c.path) for c in fix.changes):
        raise _UnfitError("it adds a public definition, as a feature does")
    if _fixed_again(real, fix, commit):
        raise _UnfitError("a later fix rewrites it, so it may not be clean")
    withheld = await _telling_tests(suite, fix, commit)
    undone = between(real, fix.head, fix.base, [])
    defective = _case(undone, f"{commit}^", f"{commit} undone", _places(undone), withheld)
    with suppress(_UnfitError, GapError, GitError, UnreadableError):
        defective = await _blamed(suite, fix, withheld, limits.lines)
    defective.id = digest(commit, "defective")[:10]
    return [defective, _case(fix, f"{commit}^", f"{commit} as it was made", [], None)]


def _code_alone(real: Snapshot, runner: Runner, most_lines: int) -> Snapshot:
    """The change without its tests, documents, comments and docstrings."""
    old: dict[str, str] = {}
    new: dict[str, str] = {}
    for change in real.changes:
        if is_product_code(path := change.path) and not runner.supports(path):
            if change.status != "modified" or change.left_out or parse(path, "") is None:
                raise _UnfitError("it adds, moves or deletes source, or is in a language without a grammar")
            before = real.base.text(path)
            after = runner.splice(path, real.head.text(path), before)
            old[path], new[path] = without_changed_remarks(path, before, after)
    code = between(real, edited(real.base, old), edited(real.base, new), [])
    if not 0 < _size(code) <= most_lines:
        raise _UnfitError("it changes no code, or too much")
    return code


def _size(snapshot: Snapshot) -> int:
    return sum(len(change.added) + len(change.removed) for change in snapshot.changes)


def _public_names(tree: Tree, path: str) -> set[str]:
    """At the top level: a missing method is as often a bug."""
    return {d.name for d in definitions(path, tree.text(path)) if d.name == d.qualified and d.name[:1] != "_"}


def _fixed_again(real: Snapshot, fix: Snapshot, commit: str) -> bool:
    """Whether a later commit that calls itself a fix removes a line that only this one wrote."""
    written: set[str] = set()
    for path in fix.by_path:
        old, new, whole = (set(map(squeeze, tree.lines(path))) for tree in (fix.base, fix.head, real.head))
        # The history has these lines with their comments.
        written |= {line for line in whole - old if line.startswith(tuple(new - old - {""}))}
    options = ["-p", "-U0", "-w", "--no-color", "--no-ext-diff", "--no-textconv", "--format=%x00%s"]
    paths = (f":(literal){path}" for path in fix.by_path)
    log = fix.head.objects.git.run("log", *options, f"{commit}..HEAD", "--", *paths).decode(errors="replace")
    return any(
        _FIX.search(subject) and any(row[:1] == "-" and squeeze(row[1:]) in written for row in rows)
        for subject, *rows in (entry.split("\n") for entry in log.split("\0"))
    )


async def _telling_tests(suite: Suite, fix: Snapshot, commit: str) -> Withheld:
    real = suite.bench.snapshot
    tests = Tests(files=[file for file in suite.runner.files if file in real.by_path], patience=SECONDS / 2)
    before = await suite.run(graft(suite.runner, fix.base, real.head), tests, SECONDS)
    failed = [case for case in before.cases if case.bad and case.id and not case.loading]
    if not failed:
        cure = next(filter(None, map(suite.cure, before.cases)), None)
        broken = any(case.bad for case in before.cases)
        raise _UnfitError(
            cure or ("its tests do not load before it" if broken else "no test fails before it")
        )
    if any("unexpected keyword argument" in case.message for case in failed):
        raise _UnfitError("it adds a parameter, as a feature does")
    after = await suite.run(graft(suite.runner, fix.head, real.head), tests, SECONDS)
    mended = [case for case in failed if (now := after.find(case)) and now.outcome == "passed"]
    if not mended:
        raise _UnfitError("its failing tests still fail after it")
    # Such a fix, shown without its tests, would rightly be reported.
    earlier = await suite.run(fix.head, tests, SECONDS)
    known = [case for case in earlier.cases if case.file in fix.head.entries]
    if any(case.bad and not ((now := after.find(case)) and now.bad) for case in known):
        raise _UnfitError("it breaks a test that came before it")
    withheld = Withheld(
        commit=commit,
        files=sorted({case.file for case in mended}),
        functions=sorted({case.function for case in mended}),
        failing=[case.id for case in mended],
    )
    if await outcomes(suite, fix.base, withheld) != {"failed"}:
        raise _UnfitError("its tests do not fail again when run alone")
    return withheld


async def _blamed(suite: Suite, fix: Snapshot, withheld: Withheld, most_lines: int) -> Case:
    """The commit that last wrote the lines which the fix replaces, if the tests bear that out."""
    real, objects = suite.bench.snapshot, fix.head.objects
    commit, written = _blame(real, fix, withheld.commit)
    whole = between(real, objects.tree(f"{commit}^"), objects.tree(commit), [])
    change = _code_alone(whole, suite.runner, most_lines)
    places = [
        Place(file=edit.path, line=number, end_line=number)
        for edit in change.changes
        for number in sorted(edit.added)
        if (edit.path, change.head.lines(edit.path)[number - 1].strip()) in written
    ]
    if not places or await outcomes(suite, change.head, withheld) != {"failed"}:
        raise _UnfitError("the tests do not fail there")
    # Old code can fail a later test for many reasons. It is this one if the commit, or the fix, turns the result.
    if await outcomes(suite, change.base, withheld) != {"passed"}:
        rewrapped = (
            edit.status == "modified"
            and squeeze(change.base.text(edit.path)) == squeeze(change.head.text(edit.path))
            for edit in change.changes
        )
        if all(rewrapped):
            raise _UnfitError("the blamed commit only reformats")
        mended = change.head.patched(diff(fix.base, fix.head, "-U1"))
        if await outcomes(suite, mended, withheld) != {"passed"}:
            raise _UnfitError("the tests fail there for another reason")
    return _case(change, f"{commit}^", f"{commit}, blamed by {withheld.commit}", places, withheld)


def _blame(real: Snapshot, fix: Snapshot, commit: str) -> tuple[str, set[tuple[str, str]]]:
    """The commit with most of the replaced lines, and those lines with their files."""
    lines: dict[str, set[tuple[str, str]]] = {}
    for change in fix.changes:
        replaced = {fix.base.lines(change.path)[number - 1].strip() for number in change.removed}
        spans = [f"-L{h.old.start},{h.old.stop - 1}" for h in real.by_path[change.path].hunks if h.old]
        command = ["blame", "-w", "--porcelain", *spans, f"{commit}^", "--", change.path]
        for author, raw in _BLAMED_LINE.findall(real.head.objects.git.run(*command) if spans else b""):
            if (text := raw.decode(errors="replace").strip()) and text in replaced:
                lines.setdefault(author.decode(), set()).add((change.path, text))
    if not lines:
        raise _UnfitError("the fix only adds lines")
    return max(lines.items(), key=lambda item: len(item[1]))


def _places(change: Snapshot) -> list[Place]:
    return [
        Place(file=edit.path, line=hunk.new.start, end_line=max(hunk.new.start, hunk.new.stop - 1))
        for edit in change.changes
        for hunk in edit.hunks
    ]


def _case(change: Snapshot, start: str, origin: str, places: list[Place], withheld: Withheld | None) -> Case:
    tree = change.head.objects.tree(start)
    try:
        patches = [diff(tree, side).decode() for side in (change.base, change.head)]
    except UnicodeDecodeError:
        raise _UnfitError("its source is not UTF-8") from None
    return Case(
        id=digest(origin)[:10],
        repo=change.root,
        range=f"{start}..{start}",
        base_patch=patches[0],
        head_patch=patches[1],
        kind="defective" if places else "clean",
        origin=origin,
        defects=[places] if places else [],
        withheld=withheld,
    )
