"""rebut review"""

import argparse

from rebut.cli import estimate, flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "review",
        help="find defects in a change, try to refute each, and report what survives",
        description="Reviews the uncommitted changes, or else the branch since its merge base.",
    )
    flags.add_target(parser)
    flags.add_effort(parser)
    flags.add_output(parser)
    estimate.add_flag(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.estimate:
        return estimate.run(arguments)
    from rebut.api import review
    from rebut.cli.output import Output, live_progress

    output, options = Output(arguments.format, arguments.output), flags.options_from(arguments)
    options["own_files"] = output.own_files()
    with live_progress() as options["on_event"]:
        report = review(".", arguments.paths, **options)
    output.write(report)
    return report.exit_status
