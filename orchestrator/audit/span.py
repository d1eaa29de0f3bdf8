"""Which commits an audit covers."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.snapshot.target import MAIN_BRANCHES, known_commit, range_ends, shallow_cure
from rebut.options import Options

_VERSION = r"(.*[-_/@])?(v\d+(\.\d+)*|\d+(\.\d+)+)"
_RELEASE = re.compile(rf"{_VERSION}(\.post\d+|\+.*)?", re.IGNORECASE)
_VERSIONED = re.compile(rf"{_VERSION}([-.+]?[a-z+].*)?", re.IGNORECASE)


class Span(NamedTuple):
    base: str
    """The commit whose settings hold."""
    head: str | None
    range: str = ""
    """Empty for staged changes or a diff."""
    merged: str | None = None
    """In a release audit, the newest commit that has been merged. Its dismissals hold."""


def find_span(git: Git, options: Options, environment: Mapping[str, str]) -> Span:
    named = [
        f"--{name}" for name in ("base", "range", "staged", "diff") if options.get(name) not in (None, False)
    ]
    if len(named) > 1:
        raise UsageError(f"{' and '.join(named)} each name a change; give one of them")
    if named in (["--staged"], ["--diff"]):
        return Span(known_commit(git, "HEAD"), None)
    if (text := options.get("range")) is not None:
        start, end = range_ends(text)
    elif (base := options.get("base")) is not None:
        start, end = base, "HEAD"
    else:
        start, end = _pull_request(git, environment) or (_last_release(git), "HEAD")
    span = Span(known_commit(git, start), known_commit(git, end), f"{start}..{end}")
    return span if named or _pull_request(git, environment) else span._replace(merged=_merged_part(git))


def _merged_part(git: Git) -> str | None:
    """All of a release, or of the main line. A branch that was merely pushed has been through no review."""
    mains = [name for name in MAIN_BRANCHES if name != "@{upstream}" and git.commit(name)]
    bases = [git.text("merge-base", name, "HEAD", ok=(0, 1)) for name in mains]
    is_tagged = any(map(_VERSIONED.fullmatch, git.text("tag", "--points-at", "HEAD").split()))
    return "HEAD" if is_tagged or not bases or git.commit("HEAD") in bases else bases[0] or None


def github_pull_request(environment: Mapping[str, str]) -> dict[str, Any]:
    """What the event that started this workflow says of its pull request; empty for other events."""
    if not (file := environment.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return dict(json.loads(Path(file).read_bytes()).get("pull_request") or {})
    except (ValueError, AttributeError):
        raise UsageError(f"GITHUB_EVENT_PATH ({file}) does not hold an event; unset it") from None


def _pull_request(git: Git, environment: Mapping[str, str]) -> tuple[str, str] | None:
    pull = github_pull_request(environment)
    branch = environment.get("GITHUB_BASE_REF") or environment.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    commit = pull.get("base", {}).get("sha") or environment.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    bases = [name for name in (branch and f"origin/{branch}", commit, branch) if name]
    if not bases:
        return None
    # GitHub checks out a trial merge, whose line numbers are not those of the pull request.
    head = pull.get("head", {}).get("sha")
    return next(filter(git.commit, bases), bases[0]), head or "HEAD"


def _last_release(git: Git) -> str:
    """The nearest before HEAD. Candidates count only where there has been no release."""
    head = known_commit(git, "HEAD")
    listing = (
        "for-each-ref",
        "--format=%(refname:strip=2)",
        "--merged",
        head,
        "--no-contains",
        head,
        "refs/tags",
    )
    tags = git.text(*listing).split()
    matches = list(filter(None, map(_RELEASE.fullmatch, tags))) or list(
        filter(None, map(_VERSIONED.fullmatch, tags))
    )
    # Tags of HEAD's own series go first, and then bare ones: nightly-2027.01.03 must not cut v2.0's audit short.
    at_head = filter(None, map(_VERSIONED.fullmatch, git.text("tag", "--points-at", head).split()))
    series = {match[1] for match in at_head}
    matches = [m for m in matches if m[1] in series] or [m for m in matches if not m[1]] or matches
    if releases := [match[0] for match in matches]:
        return git.text("describe", "--tags", "--abbrev=0", *(f"--match={tag}" for tag in releases), head)
    cure = shallow_cure(git) or "fetch the tags (`git fetch --tags`), or name the start with --base REF"
    raise UsageError(f"no release tag, such as v1.2.0, comes before HEAD; {cure}")
