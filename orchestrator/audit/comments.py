"""Puts a report on a pull request: a comment at each finding and one summary, updated in place."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from rebut.audit.github import GitHub, RefusedError
from rebut.audit.span import github_pull_request
from rebut.core.errors import UsageError
from rebut.core.schemas import Finding, Report
from rebut.render.markdown import comment, markdown

MAX_BODY_CHARS = 65_000
_MARK = re.compile(r"<!-- rebut:(\w+) -->")
_GONE = "rebut no longer reports this finding."
Comment = dict[str, Any]


@dataclass(frozen=True)
class PullRequest:
    api: str
    token: str
    repository: str
    number: int
    head: str

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "PullRequest":
        if not (pull := github_pull_request(environment)):
            raise UsageError("--comment needs a GitHub pull request event; run it in a pull_request workflow")
        for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY"):
            if not environment.get(name):
                raise UsageError(f"--comment needs {name}; set it in the step's env")
        api = environment.get("GITHUB_API_URL", "https://api.github.com")
        token, repository = environment["GITHUB_TOKEN"].strip(), environment["GITHUB_REPOSITORY"]
        return cls(api, token, repository, pull["number"], pull["head"]["sha"])


def post_comments(pull: PullRequest, report: Report) -> None:
    headers = {"Authorization": f"Bearer {pull.token}", "Accept": "application/vnd.github+json"}
    with httpx2.Client(base_url=pull.api, headers=headers, timeout=30) as client:
        github, repository = GitHub(client), f"/repos/{pull.repository}"
        is_ours = _authorship(github)
        inline, issue = (
            f"{repository}/pulls/{pull.number}/comments",
            f"{repository}/issues/{pull.number}/comments",
        )

        def update(kind: str, old: Comment, body: str) -> None:
            if old["body"] != body:
                github.write("PATCH", f"{repository}/{kind}/comments/{old['id']}", {"body": body})

        earlier = _by_mark(filter(is_ours, github.pages(inline)))
        for finding in report.standing:
            body = _marked(finding.id, comment(finding))
            if old := earlier.pop(finding.id, None):
                # A comment cannot be moved, and a suggestion would replace whatever lines it is on now.
                still_fits = all(old.get(key) == _anchor(finding).get(key) for key in ("line", "start_line"))
                plain = finding.model_copy(update={"suggestion": None})
                update("pulls", old, body if still_fits else _marked(finding.id, comment(plain)))
                continue
            try:
                github.write("POST", inline, {"body": body, "commit_id": pull.head, **_anchor(finding)})
            except RefusedError as error:
                if error.status != 422:  # a line outside the diff: the summary holds the finding
                    raise
        unsettled = {finding.id for finding in report.findings if finding.state != "refuted"}
        if not any(entry.status == "failed" for entry in report.coverage):
            for finding_id in earlier.keys() - unsettled:
                update("pulls", earlier[finding_id], _marked(finding_id, _GONE))
        summary = _marked("summary", markdown(report, MAX_BODY_CHARS - 100))
        if old := _by_mark(filter(is_ours, github.pages(issue))).get("summary"):
            update("issues", old, summary)
        else:
            github.write("POST", issue, {"body": summary})


def _authorship(github: GitHub) -> Callable[[Comment], bool]:
    """Anyone can copy our mark into a comment. A workflow's token has no user to ask for, and writes as a bot."""
    try:
        key, own = "login", github.get("/user")["login"]
    except RefusedError:
        key, own = "type", "Bot"
    return lambda found: (found.get("user") or {}).get(key) == own


def _by_mark(comments: Iterable[Comment]) -> dict[str, Comment]:
    return {mark[1]: found for found in comments if (mark := _MARK.match(found.get("body") or ""))}


def _marked(name: str, body: str) -> str:
    return f"<!-- rebut:{name} -->\n{body}"[:MAX_BODY_CHARS].rstrip()


def _anchor(finding: Finding) -> dict[str, Any]:
    lines = finding.suggestion or finding
    side = "LEFT" if finding.side == "base" and not finding.suggestion else "RIGHT"
    start = {"start_line": lines.line, "start_side": side} if lines.end_line > lines.line else {}
    return {"path": finding.file, "line": lines.end_line, "side": side, **start}
