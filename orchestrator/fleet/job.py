"""An audit as it travels from a submitter to a worker. All of it enters the cluster's history."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import tomlkit
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from rebut.audit import audit_request
from rebut.audit.span import Span, find_span
from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.settings import BUDGETS, coding_agent, load_settings
from rebut.core.settings_files import project_table
from rebut.core.spec import Spec, checked_spec, read_spec
from rebut.fleet.remotes import COMMIT, remote_of
from rebut.options import MAX_NAME_CHARS, Options, Request, StrPath, named_file
from rebut.project import Project

VERSION = 1
MAX_JOB_BYTES = 1_000_000
# What is not named here stays with its machine, so a new setting is safe until it is added.
_TRAVELLING = {
    *("model", "depth", "lens", "max_findings", "verifiers", "concurrency", "fail_on", "exclude", "no_cache"),
    *("critic", "critic_seconds", "critic_findings", "author", "families", "verify", "min_coverage"),
    *("call_seconds", "shard_tokens", *BUDGETS),
    *("setup", "test_args", "test_command", "junit_xml", "test_seconds", "mutation_seconds"),
}
_CURES = {
    "staged": "workers get commits, so commit and push the change",
    "diff": "workers get commits, so commit and push the change",
    "no_sandbox": "only a worker can waive its sandbox, with `rebut worker --no-sandbox`",
}


def _travelling(settings: dict[str, Any]) -> dict[str, Any]:
    for name, value in settings.items():
        if name not in _TRAVELLING:
            cure = _CURES.get(name, "set it on the workers")
            raise UsageError(f"--{name.replace('_', '-')} cannot travel to a worker; {cure}")
        if name in ("model", "critic") and coding_agent(str(value)):
            raise UsageError(
                f"the {name} {value} is a coding agent, which only a worker can choose; pass another --{name}"
            )
    return settings


Travelling = Annotated[dict[str, Any], AfterValidator(_travelling)]
Commit = Annotated[str, Field(pattern=f"^({COMMIT})$")]


class Wishes(BaseModel, extra="forbid"):
    """What a submitter asks of an audit, whichever the repository."""

    paths: list[str] = []
    brief: str = ""
    spec: Annotated[Spec, AfterValidator(checked_spec)] | None = None
    config: str | None = None
    """The settings in `--config`, and nothing else of that file."""
    options: Travelling = {}
    """From flags and variables, which beat the project's settings."""
    defaults: Travelling = {}
    """From the submitter's own file, which the project's settings beat."""


class Job(Wishes):
    version: int = VERSION
    url: str
    head: Commit
    since: str | None = Field(default=None, pattern=r"^[^\x00]+$", max_length=MAX_NAME_CHARS)
    """A ref at the URL. Without it or `base`, the audit starts at the last release."""
    base: Commit | None = None
    """With `merged` and `label`, a span that was settled in a checkout."""
    merged: Commit | None = None
    label: str = ""

    def sent(self) -> dict[str, Any]:
        if len(self.model_dump_json().encode()) > MAX_JOB_BYTES:
            raise UsageError(
                f"the paths, spec and settings are over the limit of {MAX_JOB_BYTES:,} bytes; shorten them"
            )
        return self.model_dump(mode="json")

    @classmethod
    def received(cls, sent: Mapping[str, Any]) -> "Job":
        if sent.get("version", VERSION) != VERSION:
            raise UsageError("this audit was submitted by a newer rebut; upgrade the workers")
        try:
            return cls.model_validate(sent)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(
                f"the worker refuses the audit's {problem['loc'][0]}: {problem['msg']}"
            ) from None

    @property
    def commits(self) -> list[str]:
        """Those besides the head that the clone must hold."""
        return [commit for commit in (self.base, self.merged) if commit]


def wishes(paths: Sequence[str], config: StrPath | None, options: Options) -> Wishes:
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    brief, spec = str(given.pop("brief", "")), given.pop("spec", None)
    flags = _travelling({name: value for name, value in given.items() if name not in ("base", "range")})
    own = load_settings(Path.cwd(), flags, lambda _: None)
    settings = _travelling(own.model_dump(include=own.model_fields_set & _TRAVELLING))
    firm = {name for name in settings if name in flags or os.environ.get(f"REBUT_{name.upper()}", "").strip()}
    if config:
        load_settings(Path.cwd(), flags, named_file(config))  # a key in it is refused before it is sent
    return Wishes(
        paths=list(paths),
        brief=brief.encode(errors="replace").decode(),
        spec=read_spec(str(spec)) if spec else None,
        config=tomlkit.dumps(project_table(named_file(config))[1]) if config else None,
        options={name: value for name, value in settings.items() if name in firm},
        defaults={name: value for name, value in settings.items() if name not in firm},
    )


def checkout_job(paths: Sequence[str], config: StrPath | None, options: Options) -> tuple[Job, Request]:
    """The audit that would run in this folder. Refs and CI's variables mean something only here."""
    wished = wishes(paths, config, options)
    git = Git.discover(Path.cwd())
    span = find_span(git, options, os.environ)
    request, _ = audit_request(".", paths, config, options, span)
    assert span.head
    wished.paths = list(request.target.paths)
    job = Job(
        **wished.model_dump(),
        url=remote_of(git, span.head),
        head=span.head,
        base=span.base,
        merged=span.merged,
        label=span.range,
    )
    return job, request


class Plan(NamedTuple):
    request: Request
    notes: list[str]
    label: str
    start: str
    """The merge base."""
    afresh: bool
    """Whether it was asked to use no earlier answer."""


def plan_job(job: Job, git: Git, own: Options) -> Plan:
    """The audit in a worker's clone. `own` holds the worker's flags."""
    span = _span(job, git)
    config = None
    if job.config is not None:
        config = git.root.parent / "rebut.toml"
        config.write_text(job.config, encoding="utf-8")
    flags: dict[str, Any] = {**own, **job.options}
    settled = load_settings(git.root, flags, named_file(config) if config else Project(git, span.base).read)
    flags |= {name: value for name, value in job.defaults.items() if name not in settled.model_fields_set}
    for name, ceiling in _ceilings(job, git, own):
        flags[name] = min(ceiling, flags.get(name) or getattr(settled, name) or ceiling)
    # The clone is gone after this audit, and with it whatever could be cached under its name.
    options = cast(Options, flags | {"brief": job.brief, "no_cache": True})
    pinned = span._replace(range=f"{span.base}..{span.head}")
    request, notes = audit_request(git.root, job.paths, config, options, pinned)
    request = request._replace(target=replace(request.target, spec=job.spec))
    start = git.text("merge-base", span.base, job.head, ok=(0, 1))
    return Plan(request, notes, span.range, start, afresh=bool(flags.get("no_cache") or settled.no_cache))


def _span(job: Job, git: Git) -> Span:
    if job.base:
        return Span(job.base, job.head, job.label, job.merged)
    # A clone has no local branch but the default one.
    base = job.since and next(filter(git.commit, (job.since, f"origin/{job.since}")), job.since)
    return find_span(git, {"base": base}, {})


def _ceilings(job: Job, git: Git, own: Options) -> list[tuple[str, float]]:
    """The worker pays, so nobody raises its budgets. A project cannot raise those in the submitter's file."""
    workers = load_settings(git.root, own, lambda _: None)
    submitters = load_settings(git.root, {name: job.defaults.get(name) for name in BUDGETS}, lambda _: None)
    return [
        (name, limit) for name in BUDGETS for each in (workers, submitters) if (limit := getattr(each, name))
    ]
