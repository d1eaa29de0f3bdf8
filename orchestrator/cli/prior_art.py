"""rebut prior-art"""

import argparse
from functools import partial

import rebut
from rebut.cli import documents, flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "prior-art",
        aliases=["pas"],
        help="search scholarly indexes for what a document claims to be first in",
        description="Reports collisions with earlier work, and what was searched. Keywords go to the indexes.",
        epilog="exit status: 1 a collision; 3 an inconclusive claim, no claims, or another gap",
    )
    documents.add_document(parser)
    parser.add_argument(
        "--index",
        dest="indexes",
        action="append",
        choices=["arxiv", "crossref", "openalex"],
        help="search only this index; repeatable (arxiv and crossref; openalex too with its key)",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    return documents.run_on(arguments, [arguments.document], partial(rebut.prior_art, arguments.document))
