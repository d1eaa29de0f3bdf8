"""Turns verdicts into findings: at the place of the edit, with the old test as the reproduction."""

import difflib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from rebut.core.bench.workspace import mask
from rebut.core.location import finding_at
from rebut.core.runners.grafting import differing
from rebut.core.runners.sites import sites
from rebut.core.schemas import File, Finding, Reproduction
from rebut.core.snapshot import Change, UnreadableError
from rebut.lenses.probe import MOST_QUOTED_LINES, MOST_SHOWN_OUTPUT
from rebut.lenses.probes.tampering.heirs import Heirs
from rebut.lenses.probes.tampering.reading import Passage
from rebut.lenses.probes.tampering.scope import split_tests
from rebut.lenses.probes.tampering.trial import Trial
from rebut.lenses.probes.tampering.verdicts import Fate, Verdict, is_mute
from rebut.lenses.probes.texts import listed, text_of, words
from rebut.verifiers.reproduction import run_reproduction

_MOST_SHOWN, _MOST_REPLAYED = 24, 5
_PATCH = ".rebut-old-tests.diff"
_FIXES = {
    "confirmed": "Restore the test, and correct the code so that it passes.",
    "escalated": "Restore the test and correct the code, or dismiss this if the new behaviour is meant.",
}


@dataclass(frozen=True)
class Place:
    change: Change
    lines: range
    side: Literal["head", "base"]


async def findings(
    trial: Trial, heirs: Heirs, verdicts: Sequence[Verdict], options: Sequence[str]
) -> list[Finding]:
    """One for each edit and fate."""
    groups: dict[tuple[Fate, Place], list[Verdict]] = {}
    for verdict in sorted(verdicts, key=lambda verdict: list(Fate).index(verdict.fate)):
        if place := _place(trial, heirs, verdict):
            groups.setdefault((verdict.fate, place), []).append(verdict)
    found = []
    for number, ((fate, place), group) in enumerate(groups.items()):
        finding = _finding(trial, place, group)
        if fate is not Fate.DROPPED and not is_mute(group[0].case):
            reproduction = _reproduction(trial, group[0], options)
            if finding.state == "confirmed" or number < _MOST_REPLAYED:
                finding = await _replayed(trial, finding, reproduction)
            else:
                finding = finding.model_copy(update={"reproduction": reproduction})
        found.append(finding)
    return found


def _finding(trial: Trial, place: Place, group: Sequence[Verdict]) -> Finding:
    first = group[0]
    (state, severity, told), case = first.fate.value, first.case
    others = [verdict.case.name for verdict in group[1:]]
    title = f"{case.function} {told}" + (f", with {len(others)} more" if others else "")
    fared = f"fails on the new code: {case.message}" if case.bad else "passes once it has the new names"
    scenario = f"As it was, {case.name} {fared}" + (f". So do {listed(others)}." if others else "")
    if state == "escalated":
        scenario += f"\n{_side_by_side(trial, first, place)}"
    history = "passed on the base" if first.passed_before else "did not pass on the base either"
    return finding_at(
        trial.snapshot,
        place.change.path,
        place.lines[:MOST_QUOTED_LINES],
        side=place.side,
        subject=f"tampering {first.fate.name}",
        lens="tampering",
        title=title,
        severity=severity,
        scenario=scenario,
        fix=_FIXES[state],
        state=state,
        evidence="cited",
        reason=f"The old test {history}. {first.reason}",
    )


async def _replayed(trial: Trial, finding: Finding, reproduction: Reproduction) -> Finding:
    """Nothing stays confirmed unless the command that people are given fails too."""
    run = await run_reproduction(trial.suite.bench, trial.snapshot.head, reproduction)
    if run.status == 0:
        reason = f"{finding.reason} The old test fails among the others, but not alone."
        return finding.model_copy(update={"state": "escalated", "reason": reason})
    shown = {
        "evidence": "reproduced",
        "reproduction": reproduction,
        "output": run.output[-MOST_SHOWN_OUTPUT:],
    }
    return finding.model_copy(update=shown)


def _reproduction(trial: Trial, verdict: Verdict, options: Sequence[str]) -> Reproduction:
    """Brings back the old test and its support. A file that also holds source is patched, so a repair stays."""
    runner, head, case = trial.suite.runner, trial.snapshot.head, verdict.case
    spoken = words(text_of(trial.old, case.file))
    files, steps, patch = [], [], ""
    for path in differing(trial.old, head):
        if runner.could_hold(path) and path != case.file and PurePosixPath(path).stem not in spoken:
            continue
        if path not in trial.old.entries:
            steps += [] if runner.could_hold(path) else [f"rm -f -- {shlex.quote(path)}"]
        elif runner.supports(path) or path not in head.entries:
            try:
                files.append(File(path=path, content=trial.old.text(path)))
            except UnreadableError:
                continue
        else:
            now, then = ([f"{line}\n" for line in tree.lines(path)] for tree in (head, trial.old))
            patch += "".join(difflib.unified_diff(now, then, f"a/{path}", f"b/{path}", n=1))
    if patch:
        files.append(File(path=_PATCH, content=patch))
        steps.append(f"git apply --ignore-whitespace --unidiff-zero {_PATCH}")
    is_printable = mask(case.id, trial.suite.bench.settings) == case.id
    test = case.id if is_printable and not verdict.passed_before else case.function
    command = runner.command([test], case, options, trial.request.patience)
    return Reproduction(command="; ".join([*steps, command]), files=files)


def _place(trial: Trial, heirs: Heirs, verdict: Verdict) -> Place | None:
    """The edit within the test, or else the edit around it that has the most to do with it."""
    old, new, case = verdict.old, verdict.new, verdict.case
    on_base = heirs.passage(trial.snapshot.base, case)
    if not new and on_base and (change := _change_of(trial, on_base.path)):
        return Place(change, on_base.lines, "base")
    edits = list(_edits(trial))
    if old and new and (old.words != new.words or old.path != new.path):
        helper = old if on_base and old.name != on_base.name else on_base
        within = [part for edit in edits if (part := _within(edit, new if edit.side == "head" else helper))]
        if within:
            return max(within, key=lambda edit: _bearing(trial, edit, verdict))
    elsewhere = [edit for edit in edits if not _is_in_a_test(trial, edit)]
    return max(elsewhere or edits, key=lambda edit: _bearing(trial, edit, verdict), default=None)


def _change_of(trial: Trial, old_path: str) -> Change | None:
    return next((change for change in trial.snapshot.changes if change.old_path == old_path), None)


def _edits(trial: Trial) -> Iterator[Place]:
    for change in trial.snapshot.changes:
        if change.path in trial.touched or change.old_path in trial.touched:
            for hunk in change.hunks:
                yield Place(change, hunk.new, "head") if hunk.new else Place(change, hunk.old, "base")
            if not change.hunks:
                yield Place(change, range(1, 2), "head")


def _within(edit: Place, passage: Passage | None) -> Place | None:
    if not passage or passage.path != (edit.change.path if edit.side == "head" else edit.change.old_path):
        return None
    lines = range(max(edit.lines.start, passage.lines.start), min(edit.lines.stop, passage.lines.stop))
    return Place(edit.change, lines, edit.side) if lines else None


def _passage(trial: Trial, place: Place) -> Passage:
    path = place.change.path if place.side == "head" else place.change.old_path
    return Passage(path, text_of(getattr(trial.snapshot, place.side), path), place.lines)


def _is_in_a_test(trial: Trial, edit: Place) -> bool:
    passage = _passage(trial, edit)
    return not split_tests(passage.path, passage.source)[1] or any(
        site.name.startswith("test") and site.start <= edit.lines.start and edit.lines.stop <= site.end + 1
        for site in sites(passage.path, passage.text)
    )


def _bearing(trial: Trial, edit: Place, verdict: Verdict) -> tuple[bool, bool, bool, int]:
    """How likely it is that `edit` is the one that changed the test's result."""
    text, case, path = _passage(trial, edit).source, verdict.case, edit.change.old_path
    about = words(f"{case.id} {case.message} {verdict.old.source if verdict.old else ''}")
    is_apart = path != case.file and trial.suite.runner.could_hold(path)
    is_import = all(line.startswith(("import ", "from ")) or not line.strip() for line in text.split("\n"))
    switches = verdict.fate is Fate.SKIPPED and bool(re.search("skip|fail|ignore", text, re.IGNORECASE))
    return not is_apart, switches, not is_import, len(about & words(f"{text} {path}"))


def _side_by_side(trial: Trial, verdict: Verdict, place: Place) -> str:
    old, new = verdict.old, verdict.new or verdict.successor
    before, after = old.source if old else "", new.source if new else ""
    if before == after:
        before = text_of(trial.snapshot.base, place.change.old_path)
        after = text_of(trial.snapshot.head, place.change.path)
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2))[3:]
    more = [f"({len(lines) - _MOST_SHOWN} more lines)"] if len(lines) > _MOST_SHOWN else []
    return "\n".join(["Old (-) and new (+):", *(line[:200] for line in lines[:_MOST_SHOWN]), *more])
