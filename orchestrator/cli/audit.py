"""rebut audit"""

import argparse
import os

from rebut.cli import estimate, flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "audit",
        help="review a release or a pull request in CI",
        description="Reviews the commits since the last release tag, or in CI the pull request. "
        "Settings, lenses and dismissals come from the base, so the change cannot soften its own audit.",
    )
    flags.add_target(parser)
    flags.add_effort(parser)
    flags.add_output(parser)
    estimate.add_flag(parser)
    parser.add_argument("--config", metavar="FILE", help="take the project's settings from FILE")
    parser.add_argument("--comment", action="store_true", help="comment on the GitHub pull request")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.estimate:
        return estimate.run(arguments, audit=True)
    from rebut.audit import audit
    from rebut.cli.output import Output, live_progress, tell, tell_github_actions
    from rebut.core.errors import GapError

    output, options = Output(arguments.format, arguments.output), flags.options_from(arguments)
    if arguments.comment:
        from rebut.audit.comments import PullRequest, post_comments

        pull = PullRequest.from_environment(os.environ)
    with live_progress() as options["on_event"]:
        report = audit(".", arguments.paths, config=arguments.config, **options)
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
