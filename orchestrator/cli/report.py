"""rebut report"""

import argparse

from rebut.cli import flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "report",
        help="show whether a change delivers its spec",
        description="Runs the suite, the review and a checker for each dimension of the spec, and derives one verdict. "
        "Exits 0 for proven and verified, 1 for red, objections and challenged, and otherwise 3.",
    )
    flags.add_target(parser, paths=False)
    flags.add_effort(parser)
    group = parser.add_argument_group("the proof")
    group.add_argument("--verify", choices=["all", "single", "none"], help="six checkers (all), one, or none")
    group.add_argument(
        "--min-coverage", type=float, metavar="PERCENT", help="of changed lines that tests must run"
    )
    flags.add_output(parser, ("text", "json", "markdown", "html"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.cli.output import Output, live_progress
    from rebut.delivery import report
    from rebut.render.delivery import DELIVERY_FORMATS

    output = Output(arguments.format, arguments.output, DELIVERY_FORMATS)
    options = flags.options_from(arguments)
    options["own_files"] = output.own_files()
    with live_progress() as options["on_event"]:
        delivery = report(".", **options)
    output.write(delivery)
    return delivery.exit_status
