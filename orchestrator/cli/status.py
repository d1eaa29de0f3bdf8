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
    from rebut.gates.project import checked_settings
    from rebut.gates.status import current_state, describe, summary

    project = Project.at(".")
    settings = checked_settings(project)
    standing = (current_state(project, settings), settings, project.root)
    print(json.dumps(summary(*standing)) if arguments.format == "json" else describe(*standing))
    return 0
