"""Merges findings that quote the same lines, and picks those to verify. It uses no model."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from rebut.core.schemas import CRITIC, Finding


def merge(findings: Iterable[Finding], dismissed: Container[str] = ()) -> list[Finding]:
    """Worst first. Every member of a group overlaps every other, so a wide quote cannot join two neighbours."""
    groups: dict[tuple[str, str, str], list[list[Finding]]] = defaultdict(list)
    for finding in sorted(findings, key=lambda f: (f.end_line - f.line, f.line, f.lens, f.title)):
        nearby = groups[finding.file, finding.side, finding.state]
        home = next((group for group in nearby if all(_overlap(finding, member) for member in group)), None)
        if home is None:
            nearby.append([finding])
        else:
            home.append(finding)
    return sorted(
        (_as_one(group, dismissed) for nearby in groups.values() for group in nearby), key=Finding.rank
    )


def within_budget(merged: Sequence[Finding], limit: int) -> tuple[list[Finding], list[Finding]]:
    """The worst `limit` findings, which go to refuters, and the others, which are settled.

    The critic has a cap of its own, so its findings neither count nor crowd others out.
    """
    standing = [finding for finding in merged if finding.state != "refuted"]
    past = [finding for finding in standing if CRITIC not in finding.lenses][limit:]
    update = {
        "state": "dropped",
        "reason": f"Past the limit of {limit} findings to verify; raise --max-findings.",
    }
    dropped = [finding.model_copy(update=update) for finding in past]
    return [f for f in standing if f not in past], dropped + [f for f in merged if f.state == "refuted"]


def _overlap(one: Finding, other: Finding) -> bool:
    if one.evidence is None or other.evidence is None:  # its lines are only the model's word
        return one.id == other.id
    if one.lens == other.lens and (one.line - other.line) * (one.end_line - other.end_line) > 0:
        return False  # neither quote holds the other, and the lens itself told them apart
    return one.line <= other.end_line and other.line <= one.end_line


def _as_one(group: Sequence[Finding], dismissed: Container[str]) -> Finding:
    """The gravest account leads, at the narrowest quote, whose id depends least on who reported it."""
    lead = min(group, key=lambda finding: (finding.evidence != "reproduced", finding.rank()[1]))
    located = next((finding for finding in group if finding.id in dismissed), group[0])
    place = {
        name: getattr(located, name) for name in ("id", "line", "end_line", "quote", "diff", "head_line")
    }
    others = [account for finding in group if finding is not lead for account in finding.accounts()]
    return lead.model_copy(update=place | {"merged": [*lead.merged, *others]})
