"""rebut build"""

import argparse
from functools import partial

import rebut
from rebut.cli import documents, flags
from rebut.core.freeze import BLUEPRINT_FILE


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "build",
        aliases=["pd"],
        help="build a frozen blueprint test-first, to a new branch",
        description="Builds on HEAD, independent items in parallel, and leaves your checkout as it is.",
        epilog="exit status: 0 done; 1 an item was stopped, or the branch is not green; 3 a gap, or a spent budget",
    )
    parser.add_argument(
        "blueprint", nargs="?", default=BLUEPRINT_FILE, metavar="FILE", help=f"({BLUEPRINT_FILE})"
    )
    parser.add_argument("--branch", metavar="NAME", help="the new branch (rebut/ and the blueprint's name)")
    add_build(parser)
    parser.set_defaults(run=run)


def add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verify", choices=["all", "single"], help="six checkers an item (all), or one")
    flags.add_effort(parser)
    flags.add_output(parser, ("text", "json"))


def run(arguments: argparse.Namespace) -> int:
    build = partial(rebut.build, arguments.blueprint, branch=arguments.branch)
    return documents.run_on(arguments, [arguments.blueprint], build)
