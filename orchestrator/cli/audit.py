"""rebut audit"""

import argparse
import os
from typing import TYPE_CHECKING

from rebut.cli import estimate, flags, worker
from rebut.core.errors import GapError, UsageError

if TYPE_CHECKING:
    from rebut.core.schemas import Report


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "audit",
        help="review a release or a pull request in CI",
        description="Reviews the commits since the last release tag, or in CI the pull request. "
        "Settings, lenses and dismissals come from the base, so the change cannot soften its own audit. "
        "A release audit also takes the dismissals that have been merged, and lists them.",
    )
    flags.add_target(parser)
    flags.add_effort(parser)
    flags.add_output(parser)
    estimate.add_flag(parser)
    parser.add_argument("--config", metavar="FILE", help="take the project's settings from FILE")
    parser.add_argument("--comment", action="store_true", help="comment on the GitHub pull request")
    fleet = worker.add_cluster(parser, "have this cluster's workers run the audit")
    fleet.add_argument(
        "--repo",
        action="append",
        default=[],
        metavar="URL[#REF]",
        help="audit this repository, not the checkout; REF may be A..B; repeatable",
    )
    fleet.add_argument(
        "--repos", metavar="FILE", help="one such repository on each line; put {repo} in each --output"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    for flag in ("namespace", "task_queue", "repo", "repos"):
        if getattr(arguments, flag) and arguments.temporal is None:
            raise UsageError(f"--{flag.replace('_', '-')} is for a fleet; add --temporal ADDRESS")
    if arguments.temporal == "":
        raise UsageError("--temporal is empty; give the cluster's address, as HOST:PORT")
    if arguments.repo or arguments.repos is not None:
        from rebut.cli import batch

        return batch.run(arguments)
    return estimate.run(arguments, audit=True) if arguments.estimate else _audit_checkout(arguments)


def _audit_checkout(arguments: argparse.Namespace) -> int:
    from rebut.cli.output import Output, tell, tell_github_actions

    output = Output(arguments.format, arguments.output)
    if arguments.comment:
        from rebut.audit.comments import PullRequest, post_comments

        pull = PullRequest.from_environment(os.environ)
    report = _on_the_fleet(arguments) if arguments.temporal else _here(arguments)
    output.write(report, log=True)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        tell_github_actions(report, output)
    try:
        if arguments.comment:
            post_comments(pull, report)
    except GapError as error:
        tell(f"the comments were not posted: {error}")
        return report.exit_status or 3
    return report.exit_status


def _here(arguments: argparse.Namespace) -> "Report":
    from rebut.audit import audit
    from rebut.cli.output import live_progress

    options = flags.options_from(arguments)
    with live_progress() as options["on_event"]:
        return audit(".", arguments.paths, config=arguments.config, **options)


def _on_the_fleet(arguments: argparse.Namespace) -> "Report":
    from rebut.api import remember, run_blocking
    from rebut.cli.output import live_progress, tell
    from rebut.fleet.job import checkout_job
    from rebut.fleet.submit import open_fleet

    job, request = checkout_job(arguments.paths, arguments.config, flags.options_from(arguments))

    async def submit() -> "Report":
        async with open_fleet(worker.cluster_from(arguments), tell) as fleet:
            with live_progress() as notify:
                return await fleet.audit(job, notify)

    report = run_blocking(submit())
    remember(request, report)
    return report
