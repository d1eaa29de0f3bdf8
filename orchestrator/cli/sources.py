"""rebut sources"""

import argparse
from functools import partial

import rebut
from rebut.cli import documents, flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "sources",
        aliases=["psv"],
        help="check a document's claims against the sources that it cites",
        description="Fetches each cited file, page, PDF, arXiv paper and DOI, and matches each verdict's quote to it.",
        epilog="exit status: 1 a refuted claim, or NO-GO; 3 an unverifiable claim, no claims, or another gap",
    )
    documents.add_document(parser)
    parser.add_argument("--gate", action="store_true", help="GO or NO-GO, on the claims that bear the load")
    documents.add_allow_host(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    check = partial(rebut.sources, arguments.document, gate=arguments.gate)
    return documents.run_on(arguments, [arguments.document], check)
