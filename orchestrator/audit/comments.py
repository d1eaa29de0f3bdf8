"""Puts a report on a pull request: a comment at each finding and one summary, updated in place."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from rebut.audit.event import github_pull_request
from rebut.audit.github import GitHub, RefusedError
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
        pull = github_pull_request(environment)
        if not (pull.number and pull.head.sha):
            raise UsageError("--comment needs a GitHub pull request event; run it in a pull_request workflow")
        for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY"):
            if not environment.get(name):
                raise UsageError(f"--comment needs {name}; set it in the step's env")
        api = environment.get("GITHUB_API_URL", "https://api.github.com")
        token, repository = environment["GITHUB_TOKEN"].strip(), environment["GITHUB_REPOSITORY"]
        return cls(api, token, repository, pull.number, pull.head.sha)


def post_comments(pull: PullRequest, report: Report) -> None:
    headers = {"Authorization": f"Bearer {pull.token}", "Accept": "application/vnd.github+json"}
    with httpx2.Client(base_url=pull.api, headers=headers, timeout=30) as client:
        github = GitHub(client)
        is_ours = _authorship(github)
        _post_findings(_Thread(github, pull, "pulls", is_ours), pull.head, report)
        summary = markdown(report, MAX_BODY_CHARS - 100)
        _Thread(github, pull, "issues", is_ours).put("summary", summary)


class _Thread:
    """Our comments of one kind, by their marks: `pulls` are at a line, and `issues` in the conversation."""

    def __init__(
        self, github: GitHub, pull: PullRequest, kind: str, is_ours: Callable[[Comment], bool]
    ) -> None:
        self._github, self._path = github, f"/repos/{pull.repository}/{kind}"
        self._listing = f"{self._path}/{pull.number}/comments"
        ours = filter(is_ours, github.pages(self._listing))
        self.earlier = {mark[1]: old for old in ours if (mark := _MARK.match(old.get("body") or ""))}

    def put(self, mark: str, text: str, **place: Any) -> None:
        body = f"<!-- rebut:{mark} -->\n{text}"[:MAX_BODY_CHARS].rstrip()
        if not (old := self.earlier.get(mark)):
            self._github.write("POST", self._listing, {"body": body, **place})
        elif old["body"] != body:
            self._github.write("PATCH", f"{self._path}/comments/{old['id']}", {"body": body})


def _post_findings(thread: _Thread, head: str, report: Report) -> None:
    for finding in report.standing:
        anchor, old = _anchor(finding), thread.earlier.get(finding.id)
        # A comment cannot be moved, and a suggestion would replace whatever lines it is on now.
        has_moved = old and any(old.get(key) != anchor.get(key) for key in ("line", "start_line"))
        shown = finding.model_copy(update={"suggestion": None}) if has_moved else finding
        try:
            thread.put(finding.id, comment(shown), commit_id=head, **anchor)
        except RefusedError as error:
            if old or error.status != 422:  # a line outside the diff: the summary holds the finding
                raise
    if not any(entry.status == "failed" for entry in report.coverage):
        unsettled = {finding.id for finding in report.findings if finding.state != "refuted"}
        for finding_id in thread.earlier.keys() - unsettled:
            thread.put(finding_id, _GONE)


def _authorship(github: GitHub) -> Callable[[Comment], bool]:
    """Anyone can copy our mark into a comment. A workflow's token has no user to ask for, and writes as a bot."""
    try:
        key, own = "login", github.get("/user")["login"]
    except RefusedError:
        key, own = "type", "Bot"
    return lambda found: (found.get("user") or {}).get(key) == own


def _anchor(finding: Finding) -> dict[str, Any]:
    lines = finding.suggestion or finding
    side = "LEFT" if finding.side == "base" and not finding.suggestion else "RIGHT"
    start = {"start_line": lines.line, "start_side": side} if lines.end_line > lines.line else {}
    return {"path": finding.file, "line": lines.end_line, "side": side, **start}
