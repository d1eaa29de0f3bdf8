"""The command line. Commands load the engine only when they run, so that help is quick."""

import argparse
import gc
import io
import os
import signal
import sys
import textwrap
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from rebut import __version__
from rebut.cli import (
    answer,
    audit,
    blueprint,
    build,
    chain,
    converge,
    demo,
    dismiss,
    doctor,
    evaluate,
    explain,
    init,
    mcp,
    prior_art,
    replay,
    report,
    review,
    sources,
    spec,
    status,
    switch,
    worker,
)
from rebut.core.errors import GapError, UsageError

_COMMANDS = {
    "review a change": (review, audit, demo, replay, dismiss, report),
    "set up": (init, doctor, mcp),
    "hold a coding agent to its task": (switch, spec, status, answer, explain),
    "check a document, and build from it": (sources, prior_art, converge, blueprint, build, chain),
    "measure and scale": (evaluate, worker),
}
_EXIT_STATUSES = (
    "exit status: 0 nothing confirmed at or above --fail-on; 1 something is; 2 bad usage, settings or input; "
    "3 the review is incomplete"
)
_WIDTH = 79


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rebut",
        usage="rebut COMMAND [OPTIONS]",
        description="Adversarial code review: a model proposes, code checks.\n"
        "Start with `rebut review`, or with `rebut demo`, which needs no key.",
        epilog=textwrap.fill(_EXIT_STATUSES, _WIDTH),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"rebut {__version__}")
    commands = parser.add_subparsers(prog="rebut", metavar="COMMAND", required=True, help=argparse.SUPPRESS)
    # argparse cannot list commands in groups, so the list is part of the description.
    lines = [str(parser.description)]

    def add_command(name: str, *, help: str, **details: Any) -> argparse.ArgumentParser:
        lines.append(_listed(", ".join([name, *details.get("aliases", ())]), help))
        return commands.add_parser(name, **{"description": help, **details})

    for title, modules in _COMMANDS.items():
        lines.append(f"\n{title}:")
        for module in modules:
            module.register(add_command)
    parser.description = "\n".join(lines)
    return parser


def _listed(names: str, summary: str) -> str:
    column = f"  {names:<16}"
    return textwrap.fill(summary, _WIDTH, initial_indent=column, subsequent_indent=" " * len(column))


def main(argv: Sequence[str] | None = None) -> int:
    """The one crash boundary: expected failures get a line, bugs a traceback, and neither reads as a pass."""
    _prepare_process()
    try:
        arguments = make_parser().parse_args(argv)
        exit_status: int = arguments.run(arguments)
        sys.stdout.flush()
        return exit_status
    except KeyboardInterrupt:
        return _complain("interrupted", 130)
    except BrokenPipeError:
        return 141
    except (UsageError, FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        return _complain(error, 2)
    except (GapError, OSError) as error:
        return _complain(error, 3)
    except Exception:
        traceback.print_exc()
        return _complain(
            f"this is a bug in rebut {__version__} on Python {sys.version.split()[0]}; please report it", 3
        )
    finally:
        _drop_what_cannot_be_printed()
        gc.freeze()  # spares the interpreter a last walk over everything that was imported


def _drop_what_cannot_be_printed() -> None:
    """Or else Python tries again as it exits, and replaces the exit status with 120."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _prepare_process() -> None:
    # The imports make a great many lasting objects; collecting among them would add a third to the start.
    gc.set_threshold(1_000_000)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _complain(message: object, status: int) -> int:
    from rebut.render.words import one_line

    print(f"rebut: {one_line(str(message))}", file=sys.stderr)
    return status
