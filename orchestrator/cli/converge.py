"""rebut converge"""

import argparse
from functools import partial

import rebut
from rebut.cli import documents, flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "converge",
        aliases=["csr"],
        help="review and revise a document in rounds, and propose the revision",
        description="Goes on until two rounds in a row bring no new blocker and none is open.",
        epilog="exit status: 1 a confirmed blocker is open; 3 it did not converge for another reason",
    )
    documents.add_document(parser)
    parser.add_argument(
        "--brief", metavar="TEXT", help="what the document is for, and what it must agree with"
    )
    parser.add_argument(
        "--critic", metavar="MODEL", help="a model of another family, which also reads each round"
    )
    documents.add_max_rounds(parser)
    parser.add_argument("--to", metavar="FILE", help="write the revision to a new file; to a .diff, its diff")
    parser.add_argument("--in-place", action="store_true", help="write the revision over the document")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    rounds = partial(rebut.converge, arguments.document, to=arguments.to, in_place=arguments.in_place)
    return documents.run_on(arguments, [arguments.document, arguments.to], rounds)
