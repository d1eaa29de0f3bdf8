"""rebut status"""

import argparse
import json

from rebut.cli import flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "status",
        help="show where the latest conversation stands with the gates",
        description="Shows the gates, the spec and the test runs of this project's latest conversation.",
    )
    parser.add_argument("--format", choices=["text", "json"], default="text", help="text or json")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.gates.places import Project
    from rebut.gates.status import Status

    status = Status.of(Project.at("."))
    print(json.dumps(status.facts()) if arguments.format == "json" else status.text())
    return 0
