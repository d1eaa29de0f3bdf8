"""rebut build, and what blueprint and chain share with it."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rebut
from rebut.cli import flags
from rebut.core.errors import UsageError

BLUEPRINT = "rebut-blueprint.md"


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "build",
        aliases=["pd"],
        help="build a frozen blueprint test-first, to a new branch",
        description="Builds on HEAD, independent items in parallel, and leaves your checkout as it is.",
        epilog="exit status: 0 done; 1 an item was stopped, or the branch is not green; 3 a gap, or a spent budget",
    )
    parser.add_argument("blueprint", nargs="?", default=BLUEPRINT, metavar="FILE", help=f"({BLUEPRINT})")
    parser.add_argument("--branch", metavar="NAME", help="the new branch (rebut/ and the blueprint's name)")
    add_build(parser)
    parser.set_defaults(run=run)


def add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verify", choices=["all", "single"], help="six checkers an item (all), or one")
    flags.add_effort(parser)
    flags.add_output(parser, ("text", "json"))


def run(arguments: argparse.Namespace) -> int:
    file = arguments.blueprint
    return run_step(
        arguments, [file], lambda **options: rebut.build(file, branch=arguments.branch, **options)
    )


def run_step(arguments: argparse.Namespace, documents: list[str], work: Callable[..., Any]) -> int:
    from rebut.cli.output import Output, live_progress
    from rebut.documents.options import DocumentOptions
    from rebut.render.building import BUILDING_FORMATS

    output = Output(arguments.format, arguments.output, BUILDING_FORMATS)
    reports = {
        os.path.realpath(name)
        for given in arguments.output or ()
        for name in (given, given.partition(":")[2])
    }
    if clash := [name for name in documents if os.path.realpath(name) in reports and Path(name).name]:
        raise UsageError(f"the report would overwrite {clash[0]}; name another file for it")
    options = {key: value for key, value in vars(arguments).items() if key in DocumentOptions.__annotations__}
    with live_progress() as options["on_event"]:
        record = work(**options)
    output.write(record)
    exit_status: int = record.exit_status
    return exit_status
