"""rebut doctor"""

import argparse
from pathlib import Path

from rebut.cli import flags


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "doctor",
        help="check git, the sandbox, the test runner, the model and the installation",
        description="Tries what a review needs, with one call to the model. Exits 1 if anything fails.",
    )
    parser.add_argument("--model", metavar="NAME", help="try this model; none skips the call")
    flags.add_sandbox(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.api import run_blocking
    from rebut.doctor import examine
    from rebut.render.words import one_line

    async def show() -> bool:
        failed = False
        async for check in examine(Path.cwd(), flags.options_from(arguments)):
            print(f"{check.status:<8} {check.name:<13} {one_line(check.detail)}", flush=True)
            failed |= check.status == "failed"
        return failed

    return int(run_blocking(show()))
