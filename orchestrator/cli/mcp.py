"""rebut mcp"""

import argparse

from rebut.cli import flags
from rebut.core.errors import UsageError

# The least patient clients give a call 60 s.
_PATIENCE = 45


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "mcp",
        help="serve the review tool to a coding agent",
        description="An MCP server on standard input and output. `rebut init` has your agent start it.",
    )
    parser.add_argument(
        "--patience",
        type=float,
        default=_PATIENCE,
        metavar="S",
        help=f"seconds after which a slow call hands back an id to wait on ({_PATIENCE})",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.patience <= 86_400:
        raise UsageError("--patience must be above 0 and at most 86400; keep it below your client's time-out")
    import asyncio

    from rebut.mcp import serve

    asyncio.run(serve(arguments.patience))
    return 0
