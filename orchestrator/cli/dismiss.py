"""rebut dismiss"""

import argparse
from pathlib import Path

from rebut.cli import flags
from rebut.core.errors import UsageError


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "dismiss",
        help="settle a finding, so that it stays quiet",
        description="Records a finding in the baseline, a file that you commit.",
    )
    flags.add_finding(parser)
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why it needs no change")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.core.baseline import add_dismissal
    from rebut.core.git import Git
    from rebut.core.paths import BASELINE
    from rebut.core.schemas import Dismissal
    from rebut.render.words import one_line
    from rebut.replay import recall

    if not (reason := arguments.reason.encode(errors="replace").decode().strip()):
        raise UsageError("--reason is empty; say why the finding needs no change")
    git = Git.discover(Path.cwd())
    finding = recall(git, arguments.id, arguments.report)
    added = add_dismissal(
        git.root,
        Dismissal(
            id=finding.id, file=finding.file, title=finding.title, severity=finding.severity, reason=reason
        ),
    )
    print(
        f"{'Dismissed' if added else 'Already dismissed'}: {one_line(finding.title)}\nCommit {BASELINE} to share it."
    )
    return 0
