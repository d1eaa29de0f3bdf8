"""rebut replay"""

import argparse
import textwrap
from pathlib import Path

from rebut.cli import flags
from rebut.core.errors import GapError


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "replay",
        help="run a finding's reproduction on the current tree",
        description="Runs a finding's reproduction in the sandbox. Exits 1 while it fails, and 0 once it passes.",
    )
    flags.add_finding(parser)
    flags.add_sandbox(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.api import run_blocking
    from rebut.render.words import inert, one_line
    from rebut.replay import replay
    from rebut.verifiers.reproduction import passed, started

    finding, result = run_blocking(
        replay(Path(), arguments.id, arguments.report, flags.options_from(arguments))
    )
    assert finding.reproduction
    print(textwrap.indent(inert(f"$ {finding.reproduction.command}\n{result.output}").rstrip(), "│ "))
    if not started(result):
        raise GapError(f"the reproduction did not start (it {result.ending}); install what its command needs")
    verdict = "No longer reproduces" if passed(result) else f"Still fails (it {result.ending})"
    print(f"{verdict}: {one_line(finding.title)}")
    return 0 if passed(result) else 1
