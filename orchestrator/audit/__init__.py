"""A review for CI: of a release or a pull request, on terms that the change cannot soften."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from rebut.api import run_blocking, run_review
from rebut.audit.span import Span, find_span
from rebut.core.baseline import read_baseline
from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.paths import BASELINE
from rebut.core.schemas import Dismissal, Report
from rebut.options import Options, Request, StrPath, make_request
from rebut.project import Project


def audit(
    repo: StrPath = ".",
    paths: Sequence[StrPath] = (),
    *,
    config: StrPath | None = None,
    **options: Unpack[Options],
) -> Report:
    """Settings, lenses and dismissals come from the base; a release audit also takes merged dismissals.

    `config` names a file of settings instead.
    """
    return run_blocking(_audit(repo, paths, config, options))


async def _audit(repo: StrPath, paths: Sequence[StrPath], config: StrPath | None, options: Options) -> Report:
    request, notes = await asyncio.to_thread(audit_request, repo, paths, config, options)
    return conclude(await run_review(request, options), paths, notes)


def conclude(report: Report, paths: Sequence[StrPath], notes: Sequence[str]) -> Report:
    """An audit of nothing is no pass."""
    if not report.files and (paths or report.base == report.head):
        raise UsageError(
            f"nothing to audit: {report.target} holds no change; commit it, or name another --base"
        )
    return report.model_copy(update={"notes": [*report.notes, *notes]})


def audit_request(
    repo: StrPath,
    paths: Sequence[StrPath],
    config: StrPath | None,
    options: Options,
    span: Span | None = None,
) -> tuple[Request, list[str]]:
    """The request, and notes for its report. Unless `span` is given, it follows from the options and from CI."""
    git = Git.discover(Path(repo).expanduser().resolve())
    span = span or find_span(git, options, os.environ)
    if span.range:
        options = options | {"base": None, "range": span.range}
    request = make_request(repo, paths, options, Project(git, span.base), config)
    before = request.dismissals
    honoured = read_baseline(Project(git, span.merged).read(BASELINE)) if span.merged else before
    request = request._replace(settings=request.settings.without_test_budget(), dismissals=honoured)
    return request, _new_dismissals(Project(git, span.head), before, honoured)


def _new_dismissals(
    head: Project, before: Mapping[str, Dismissal], honoured: Mapping[str, Dismissal]
) -> list[str]:
    try:
        at_head = read_baseline(head.read(BASELINE))
    except UsageError:  # a change cannot stop its own audit either
        return []
    notes = []
    for entry in at_head.values():
        if entry != before.get(entry.id):
            counts = entry == honoured.get(entry.id)
            when = "since the last release" if counts else "by this change, which counts once it is merged"
            notes.append(f"{entry.id} ({entry.title}) was dismissed {when}: {entry.reason}")
    return notes
