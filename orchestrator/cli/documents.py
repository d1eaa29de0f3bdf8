"""What the commands on documents share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rebut.cli import flags
from rebut.core.errors import UsageError


def add_document(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "document", metavar="DOC", help="a text file, such as Markdown; it need not be in a repository"
    )
    parser.add_argument("--model", metavar="NAME", help="the model (or REBUT_MODEL)")
    parser.add_argument("--concurrency", type=int, metavar="N", help="agents at once (8)")
    parser.add_argument("--no-cache", action="store_true", default=None, help="use no earlier answer")
    budget = parser.add_argument_group("budget")
    for name, kind, unit in (
        ("calls", int, "N"),
        ("tokens", int, "N"),
        ("cost", float, "USD"),
        ("seconds", float, "S"),
    ):
        budget.add_argument(f"--max-{name}", type=kind, metavar=unit)
    flags.add_output(parser, ("text", "json"))


def run_check(arguments: argparse.Namespace, check: Callable[..., Any], **own: object) -> int:
    from rebut.cli.output import Output, live_progress
    from rebut.documents.options import DocumentOptions
    from rebut.render.documents import DOCUMENT_FORMATS

    output = Output(arguments.format, arguments.output, DOCUMENT_FORMATS)
    document = Path(arguments.document)
    if document.is_file() and any(os.path.samestat(document.stat(), file) for file in output.own_files()):
        raise UsageError("the report would overwrite the document; name another file for it")
    options = {
        name: value for name, value in vars(arguments).items() if name in DocumentOptions.__annotations__
    }
    with live_progress() as options["on_event"]:
        record = check(arguments.document, **own, **options)
    output.write(record)
    exit_status: int = record.exit_status
    return exit_status
