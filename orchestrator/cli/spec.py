"""rebut spec"""

import argparse

from rebut.cli import flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "spec",
        help="record the spec of the current task",
        description="Records a spec: Markdown with the headings Goal, Scope, Acceptance criteria, Failure modes, "
        "Priorities and Non-goals. It is kept in rebut-spec.md.",
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="- is standard input; default: rebut-spec.md")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.core.spec import read_spec
    from rebut.gates.places import Project
    from rebut.gates.project import record_spec

    file = "/dev/stdin" if arguments.file == "-" else arguments.file
    print(record_spec(Project.at("."), read_spec(file) if file else None, file))
    return 0
