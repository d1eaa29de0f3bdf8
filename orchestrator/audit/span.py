"""Which commits an audit covers."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.snapshot.target import known_commit, range_ends, shallow_cure
from rebut.options import Options

_VERSION = r"(.*[-_/@])?(v\d+(\.\d+)*|\d+(\.\d+)+)"
_RELEASE = re.compile(rf"{_VERSION}(\.post\d+|\+.*)?", re.IGNORECASE)
_PRERELEASE = re.compile(rf"{_VERSION}[-.]?[a-z].*", re.IGNORECASE)


class Span(NamedTuple):
    base: str
    """The commit whose settings hold."""
    head: str | None
    range: str = ""
    """Empty for staged changes or a diff."""
    is_release: bool = False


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
    is_release = not named and _pull_request(git, environment) is None
    return Span(known_commit(git, start), known_commit(git, end), f"{start}..{end}", is_release)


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
    if releases := list(filter(_RELEASE.fullmatch, tags)) or list(filter(_PRERELEASE.fullmatch, tags)):
        return git.text("describe", "--tags", "--abbrev=0", *(f"--match={tag}" for tag in releases), head)
    cure = shallow_cure(git) or "fetch the tags (`git fetch --tags`), or name the start with --base REF"
    raise UsageError(f"no release tag, such as v1.2.0, comes before HEAD; {cure}")
