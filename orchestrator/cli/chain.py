"""rebut chain"""

import argparse
from functools import partial
from pathlib import Path

import rebut
from rebut.cli import documents, flags
from rebut.cli.build import add_build


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "chain",
        usage="rebut chain DOC STEP...",
        help="run sources, prior-art, converge, blueprint and build in order",
        description="Each step reads what the one before wrote. A failed step stops the chain; "
        "the same command resumes it.",
    )
    parser.add_argument("document", metavar="DOC", help="the document; it may also come last")
    parser.add_argument("steps", nargs="+", metavar="STEP", help="such as psv csr psv bc pd, or psv+pas")
    parser.add_argument("--brief", metavar="TEXT", help="what the document is for")
    documents.add_max_rounds(parser)
    documents.add_allow_host(parser)
    add_build(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    document, steps = arguments.document, arguments.steps
    if not Path(document).is_file() and Path(steps[-1]).is_file():
        document, steps = steps[-1], [document, *steps[:-1]]
    return documents.run_on(arguments, [document], partial(rebut.chain, document, steps))
