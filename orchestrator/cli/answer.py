"""rebut answer"""

import argparse

from rebut.cli import flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "answer",
        help="answer a finding that the gates have put to a coding agent",
        description="A fix is checked by replaying the reproduction, or by a fresh refuter. A reproduced finding "
        "cannot be rejected. Exits 0 if the answer is accepted, and 1 if not.",
    )
    parser.add_argument("id", metavar="ID", help="the finding's id")
    parser.add_argument("disposition", choices=["fix", "reject", "escalate"], help="the answer")
    parser.add_argument("--reason", default="", metavar="TEXT", help="why; needed to reject or escalate")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.api import run_blocking
    from rebut.delivery.answers import answer, outcome

    given = run_blocking(answer(".", arguments.id, arguments.disposition, arguments.reason))
    print(*outcome(given), sep="\n")
    return 0 if given.accepted else 1
