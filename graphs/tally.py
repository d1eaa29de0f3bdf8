"""Adds a review's results up to a report. What did not run is a gap here, never a pass."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence

from rebut.core.schemas import CRITIC, Coverage, FileCoverage, Finding, Outcome, Report, Severity, at_least
from rebut.graphs.context import Context
from rebut.lenses.critic import Critic
from rebut.lenses.finder import Search, lens_status
from rebut.lenses.probe import ProbeResult
from rebut.verifiers.merge import merge

_OPEN = ("unverified", "dropped", "escalated")


def make_report(
    context: Context, searches: Sequence[Search], judged: Sequence[Finding], probed: Mapping[str, ProbeResult]
) -> Report:
    snapshot, fail_on = context.bench.snapshot, context.bench.settings.fail_on
    findings = sorted(
        [*_once(judged, context.dismissals), *(f for result in probed.values() for f in result.findings)],
        key=Finding.rank,
    )
    dismissed = [context.dismissals[finding.id] for finding in findings if context.is_dismissed(finding)]
    findings = [finding for finding in findings if not context.is_dismissed(finding)]
    coverage = [_lens_coverage(context, lens, searches) for lens in context.selection.lenses]
    coverage += [_critic_coverage(context, context.critic, searches)] if context.critic else []
    nothing = ProbeResult([], "there is no change", skipped=True)
    coverage += [probed.get(name, nothing).coverage(name) for name in context.selection.probes]
    files = _file_coverage(context, searches)
    gaps = _gaps(context, coverage, findings, fail_on)
    outcome = _outcome(findings, gaps, fail_on)
    return Report(
        outcome=outcome,
        summary=_summary(outcome, findings, coverage, files),
        target=snapshot.label,
        base=snapshot.base.id,
        head=snapshot.head.id,
        findings=findings,
        coverage=coverage,
        files=files,
        gaps=gaps,
        dismissed=dismissed,
        critic=context.critic.opinion() if context.critic else None,
        timeline=context.budget.timeline,
        usage=context.budget.usage(),
    )


def _once(judged: Sequence[Finding], dismissed: Container[str]) -> list[Finding]:
    """Two shards can report the same lines. The account that stands best is the one that counts."""
    best: dict[str, Finding] = {}
    for finding in merge(judged, dismissed):
        best.setdefault(finding.id, finding)
    return list(best.values())


def _lens_coverage(context: Context, lens: str, searches: Sequence[Search]) -> Coverage:
    own = [search for search in searches if search.lens == lens]
    if own:
        reasons = dict.fromkeys(search.gap for search in own if search.gap)
        return Coverage(lens=lens, status=lens_status(own), reason="; ".join(list(reasons)[:3]))
    if all(change.left_out for change in context.bench.snapshot.changes):
        return Coverage(lens=lens, status="skipped", reason="there is no changed text to read")
    if context.missing_model:
        return Coverage(lens=lens, status="failed", reason=context.missing_model)
    return Coverage(lens=lens, status="skipped", reason="the model is set to none")


def _critic_coverage(context: Context, critic: Critic, searches: Sequence[Search]) -> Coverage:
    coverage, (gap, family) = _lens_coverage(context, CRITIC, searches), critic.standing()
    if coverage.status in ("failed", "skipped"):
        return coverage
    notes = [family, *(search.note for search in searches if search.note)]
    return Coverage(lens=CRITIC, status="failed" if gap else coverage.status, reason=gap or "; ".join(notes))


def _file_coverage(context: Context, searches: Sequence[Search]) -> list[FileCoverage]:
    missed_by: dict[str, dict[str, None]] = defaultdict(dict)
    for search in searches:
        for path in search.unread:
            missed_by[path][search.lens] = None
    snapshot, files = context.bench.snapshot, []
    for change in (*snapshot.changes, *snapshot.omitted):
        file = FileCoverage(file=change.path, status="unread", reason=change.left_out)
        if not _wants_lenses(context):
            file.status, file.reason = "skipped", change.left_out or "only probes ran"
        elif change.left_out:
            file.status = "unread" if change.is_gap else "skipped"
        elif context.missing_model:
            file.reason = "no model"
        else:
            missed = missed_by.get(change.path, {})
            file.lenses = {lens: lens not in missed for lens in context.finders}
            file.status, file.reason = ("unread", f"{', '.join(missed)} failed") if missed else ("read", "")
        files.append(file)
    return files


def _wants_lenses(context: Context) -> bool:
    return bool(context.finders or context.missing_model)


def _gaps(
    context: Context, coverage: Sequence[Coverage], findings: Sequence[Finding], fail_on: Severity
) -> list[str]:
    failed: dict[str, list[str]] = defaultdict(list)
    for entry in coverage:
        if entry.status == "failed":
            failed[entry.reason].append(entry.lens)
    gaps = [f"{', '.join(lenses)}: {reason}" for reason, lenses in failed.items()]
    snapshot = context.bench.snapshot
    if _wants_lenses(context):
        unread = (change for change in (*snapshot.changes, *snapshot.omitted) if change.is_gap)
        gaps += [
            f"{change.path} was not read: {change.left_out}; if it needs no review, add it to exclude"
            for change in unread
        ]
    unsettled = (f for f in findings if f.state in _OPEN and at_least(f.severity, fail_on))
    return gaps + [f"{f.severity} finding {f.id} is {f.state}: {f.title}" for f in unsettled]


def _outcome(findings: Sequence[Finding], gaps: Sequence[str], fail_on: Severity) -> Outcome:
    if any(finding.state == "confirmed" and at_least(finding.severity, fail_on) for finding in findings):
        return "defects"
    if gaps:
        return "incomplete"
    return "needs_review" if any(finding.state in _OPEN for finding in findings) else "clean"


def _summary(
    outcome: Outcome, findings: Sequence[Finding], coverage: Sequence[Coverage], files: Sequence[FileCoverage]
) -> str:
    if outcome == "clean" and all(entry.status == "skipped" for entry in coverage):
        return f"Nothing was reviewed: {'no lens or probe applies to the change' if files else 'there is no change'}."
    states = Counter(finding.state for finding in findings)
    reproduced = sum(f.state == "confirmed" and f.evidence == "reproduced" for f in findings)
    counts = [
        f"{states.pop('confirmed', 0)} confirmed" + (f" ({reproduced} reproduced)" if reproduced else "")
    ]
    counts += [f"{count} {state}" for state, count in states.items()]
    verdict = {
        "defects": "Defects found",
        "incomplete": "Incomplete",
        "needs_review": "Needs a person's look",
        "clean": "Nothing serious enough to fail on"
        if any(f.state == "confirmed" for f in findings)
        else "Clean",
    }[outcome]
    return f"{verdict}: {', '.join(counts)}."
