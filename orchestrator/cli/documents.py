"""What the commands that start from a document share."""

import argparse
import os
from collections.abc import Callable, Sequence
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
    flags.add_budget(parser)
    flags.add_output(parser, ("text", "json"))


def add_allow_host(parser: argparse.ArgumentParser) -> None:
    text = "fetch from this host though its address is private; repeatable"
    parser.add_argument("--allow-host", dest="allow_hosts", action="append", metavar="HOST[:PORT]", help=text)


def add_max_rounds(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-rounds", type=int, metavar="N", help="review rounds before it is a stalemate (6)"
    )


def run_on(arguments: argparse.Namespace, documents: Sequence[str | None], work: Callable[..., Any]) -> int:
    """Calls `work` with the options, and writes its record. `documents` are the files that it reads or writes."""
    from rebut.cli.output import Output, live_progress
    from rebut.documents.options import DocumentOptions
    from rebut.render.records import RECORD_FORMATS

    output = Output(arguments.format, arguments.output, RECORD_FORMATS)
    named = {
        os.path.realpath(n) for given in arguments.output or () for n in (given, given.partition(":")[2]) if n
    }
    for name in filter(None, documents):
        if os.path.realpath(name) in named or _is_one_of(name, output.own_files()):
            raise UsageError(f"the report would overwrite {name}; name another file for it")
    options = {key: value for key, value in vars(arguments).items() if key in DocumentOptions.__annotations__}
    with live_progress() as options["on_event"]:
        record = work(**options)
    output.write(record)
    exit_status: int = record.exit_status
    return exit_status


def _is_one_of(name: str, files: Sequence[os.stat_result]) -> bool:
    """`name` may be a request in words, too long for pathlib to ask about."""
    return os.path.isfile(name) and any(os.path.samestat(os.stat(name), file) for file in files)  # noqa: PTH113, PTH116
