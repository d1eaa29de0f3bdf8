"""Reads Martian's benchmark and AACR-Bench from the user's copies, and writes results for Martian's scorer."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from rebut.core.errors import UsageError
from rebut.evaluation.results import Evaluation
from rebut.evaluation.suite import Case, Comment, Suite, read_json
from rebut.render.words import as_json

_MARTIAN = (
    "Labels: the golden comments of Martian's Code Review Bench (withmartian/code-review-benchmark, MIT)."
)
_AACR = "Labels: the annotators of AACR-Bench (alibaba/aacr-bench, Apache-2.0)."
# The other categories are advice, which rebut does not give.
_DEFECTS = ("Code Defect", "Security Vulnerability")
_PullUrl = Annotated[str, Field(pattern=r"^https://github\.com/\w[\w.-]*/\.?\w[\w.-]*/pull/\d+$")]


class Golden(BaseModel):
    pr_title: str
    url: _PullUrl
    original_url: str | None = None
    comments: list[dict[str, Any]]


class _Note(BaseModel):
    note: str
    path: str
    side: Literal["left", "right"]
    from_line: int
    to_line: int
    category: str


class _Sample(BaseModel):
    url: _PullUrl = Field(alias="githubPrUrl")
    source_commit: str
    target_commit: str
    comments: list[_Note]


def read_golden(folder: Path) -> list[Golden]:
    what = "a copy of withmartian/code-review-benchmark"
    files = sorted(folder.glob("offline/golden_comments/*.json"))
    if not files:
        raise UsageError(f"{folder} has no offline/golden_comments/*.json; name {what}")
    return [pull for file in files for pull in read_json(file, list[Golden], what)]


def martian_suite(pulls: list[Golden], checkouts: Path) -> Suite:
    """Its labels name no commit, so each checkout has the refs pull/N/base and pull/N/head."""
    cases = [
        _case(pull.url, checkouts, "pull/{0}/base..pull/{0}/head".format(_parts(pull.url)[2]))
        for pull in pulls
    ]
    return Suite.of(cases, _MARTIAN)


def aacr_suite(folder: Path, checkouts: Path) -> Suite:
    cases: dict[str, Case] = {}
    for name, accepted in (("positive", True), ("negative", False)):
        file = folder / "dataset" / f"{name}_samples.json"
        for sample in read_json(file, list[_Sample], "a copy of alibaba/aacr-bench"):
            commits = f"{sample.source_commit}..{sample.target_commit}"
            case = cases.setdefault(sample.url, _case(sample.url, checkouts, commits))
            comments = [_comment(note, accepted) for note in sample.comments if note.category in _DEFECTS]
            case.comments += comments
            if accepted and comments:
                case.kind, case.defects = "defective", [[comment] for comment in comments]
    return Suite.of([case for case in cases.values() if case.comments], _AACR)


def martian_results(pulls: list[Golden], evaluation: Evaluation) -> str:
    """Its `benchmark_data.json`, with each arm as a tool. An arm that could not run has no review there."""
    by_url, entries = {pull.url: pull for pull in pulls}, {}
    for case in evaluation.cases:
        pull = by_url[case.origin]
        reviews = [
            {
                "tool": f"rebut-{arm}",
                "repo_name": case.repo,
                "pr_url": pull.url,
                "review_comments": [
                    {"path": f.file, "line": f.head_lines.start, "body": f"{f.title}\n\n{f.scenario}"}
                    for f in (judged.finding for judged in reading.findings)
                ],
            }
            for arm, reading in case.arms.items()
            if not reading.gap
        ]
        entries[pull.url] = {
            "pr_title": pull.pr_title,
            "original_url": pull.original_url,
            "source_repo": case.repo,
            "golden_comments": pull.comments,
            "reviews": reviews,
        }
    return as_json(json.dumps(entries, indent=1))


def _parts(url: str) -> tuple[str, str, str]:
    *_, owner, name, _, number = url.split("/")
    return owner, name, number


def _case(url: str, checkouts: Path, commits: str) -> Case:
    owner, name, number = _parts(url)
    return Case(
        id=f"{name}-{number}", repo=checkouts / owner / name, range=commits, kind="unscored", origin=url
    )


def _comment(note: _Note, accepted: bool) -> Comment:
    first, last = sorted((note.from_line, note.to_line))  # some are given backwards
    return Comment(
        file=note.path,
        line=max(1, first),
        end_line=last,
        side="head" if note.side == "right" else "base",
        text=note.note,
        accepted=accepted,
    )
