"""Runs a finding's reproduction again, on the working tree as it is now."""

from codecs import BOM_UTF8
from pathlib import Path

from pydantic import ValidationError

from rebut.api import open_snapshot
from rebut.core.bench import Bench, Run
from rebut.core.cache import prune
from rebut.core.errors import GapError, UsageError, newer_format
from rebut.core.git import Git
from rebut.core.schemas import Finding, Report
from rebut.core.store import Store
from rebut.gates.reading.commands import read_command
from rebut.gates.reading.outputs import read_test_output
from rebut.options import Options, make_request, read_named
from rebut.verifiers.reproduction import run_reproduction

MAX_REPORT_BYTES = 50_000_000


def recall(git: Git, finding_id: str, report_file: Path | None) -> Finding:
    """From a JSON report, or else from the reviews that were run in this repository."""
    if report_file is None:
        finding = Store(git.root, "findings").get_or_refuse(finding_id, Finding)
    else:
        finding = next(
            (finding for finding in _read_report(report_file).findings if finding.id == finding_id), None
        )
    if finding is None:
        raise UsageError(
            f"no finding {finding_id!r} is known; take an id from rebut review, or give its JSON with --report"
        )
    return finding


def _read_report(file: Path) -> Report:
    data = read_named(file, MAX_REPORT_BYTES, "--report")
    try:
        return Report.model_validate_json(data.removeprefix(BOM_UTF8))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("schema",) and isinstance(first["input"], int):
            raise newer_format(file, first["input"]) from None
        raise UsageError(f"{file} is not a report; write one with --format json") from None


async def replay(
    repo: Path, finding_id: str, report_file: Path | None, options: Options
) -> tuple[Finding, Run]:
    request = make_request(repo, (), options)
    finding = recall(request.git, finding_id, report_file)
    if finding.reproduction is None:
        raise UsageError(
            f"finding {finding_id} has no reproduction; run rebut review to have it judged again"
        )
    async with open_snapshot(request) as snapshot:
        run = await run_reproduction(Bench(snapshot, request.settings), snapshot.head, finding.reproduction)
        prune(request.settings.cache_megabytes)
    if read_command(finding.reproduction.command).runs_tests and read_test_output(run.output) == "none_ran":
        raise GapError(
            f"the reproduction's test did not run ({run.last_words}); restore it, or run rebut review again"
        )
    return finding, run
