"""Which commits an audit covers."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from rebut.audit.event import github_pull_request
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
        return _between(git, *range_ends(text))
    if (base := options.get("base")) is not None:
        return _between(git, base, "HEAD")
    if ends := _pull_request(git, environment):
        return _between(git, *ends)
    return _between(git, _last_release(git), "HEAD")._replace(merged=_merged_part(git))


def _between(git: Git, start: str, end: str) -> Span:
    return Span(known_commit(git, start), known_commit(git, end), f"{start}..{end}")


def _merged_part(git: Git) -> str | None:
    """All of a release, or of the main line. A branch that was merely pushed has been through no review."""
    names = (*MAIN_BRANCHES, "origin/trunk", "origin/develop")
    mains = [name for name in names if name != "@{upstream}" and git.commit(name)]
    bases = [git.text("merge-base", name, "HEAD", ok=(0, 1)) for name in mains]
    if _tags(git, _VERSIONED, "--points-at", "HEAD") or git.commit("HEAD") in bases:
        return git.commit("HEAD")
    return bases[0] if bases and bases[0] else None


def _pull_request(git: Git, environment: Mapping[str, str]) -> tuple[str, str] | None:
    pull = github_pull_request(environment)
    branch = environment.get("GITHUB_BASE_REF") or environment.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    commit = pull.base.sha or environment.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    bases = [name for name in (branch and f"origin/{branch}", commit, branch) if name]
    if not bases:
        return None
    # GitHub checks out a trial merge, whose line numbers are not those of the pull request.
    return next(filter(git.commit, bases), bases[0]), pull.head.sha or "HEAD"


def _last_release(git: Git) -> str:
    """The nearest before HEAD. Candidates count only where there has been no release."""
    head = known_commit(git, "HEAD")
    earlier = ("--merged", head, "--no-contains", head)
    tags = _tags(git, _RELEASE, *earlier) or _tags(git, _VERSIONED, *earlier)
    if not tags:
        cure = shallow_cure(git) or "fetch the tags (`git fetch --tags`), or name the start with --base REF"
        raise UsageError(f"no release tag, such as v1.2.0, comes before HEAD; {cure}")
    # Tags of HEAD's own series go first, and then bare ones: nightly-2027.01.03 must not cut v2.0's audit short.
    own_series = _tags(git, _VERSIONED, "--points-at", head).values()
    of_own_series = [tag for tag, series in tags.items() if series in own_series]
    bare = [tag for tag, series in tags.items() if not series]
    patterns = [f"--match={tag}" for tag in of_own_series or bare or tags]
    return git.text("describe", "--tags", "--abbrev=0", *patterns, head)


def _tags(git: Git, pattern: re.Pattern[str], *filters: str) -> dict[str, str | None]:
    """Those that match, each with its series: what stands in front of the version."""
    names = git.text("for-each-ref", "--format=%(refname:strip=2)", *filters, "refs/tags").split()
    return {name: match[1] for name in names if (match := pattern.fullmatch(name))}
