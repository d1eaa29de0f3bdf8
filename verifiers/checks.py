"""Runs the project's own lint, format, type and architecture checks, in the sandbox."""

import re
import shlex
from collections.abc import Collection

from rebut.core.bench import Bench
from rebut.core.errors import GapError
from rebut.core.settings import CheckSettings
from rebut.core.snapshot import Tree
from rebut.core.snapshot.changes import under

_SECONDS = 600
_SHOWN_CHARS = 4000
_NO_MODULE = re.compile(r"\S*python[\d.]*: No module named \S+\s*")


async def run_checks(bench: Bench, tree: Tree, paths: Collection[str], *, whole: bool) -> dict[str, str]:
    """The output of each check that fails: those on `paths` and then, with `whole`, those on the project.

    Raises GapError when a tool is missing.
    """
    checks = sorted(bench.settings.checks.items(), key=lambda named: not named[1].is_fast)
    present = [path for path in paths if path in tree.entries]
    commands = {name: _command(check, present) for name, check in checks if whole or check.is_fast}
    failed: dict[str, str] = {}
    if not any(commands.values()):
        return failed
    async with bench.workspace(tree) as workspace:
        for name, command in filter(lambda named: named[1], commands.items()):
            run = await workspace.shell(command, seconds=_SECONDS)
            if run.stopped or run.status in (126, 127) or _NO_MODULE.fullmatch(run.output):
                raise GapError(
                    f"the check {name} did not run: it {run.ending} ({run.last_words}); "
                    f"install its tool in the project's environment, or correct checks.{name}"
                )
            if run.status:
                failed[name] = run.output.strip()[:_SHOWN_CHARS] or run.ending
    return failed


async def require_checks(bench: Bench, tree: Tree) -> None:
    """Before a coder is paid. Raises GapError for a missing tool, or a failure that no item could mend."""
    checks = bench.settings.checks
    samples = {next((path for path in tree.entries if under(path, c.files)), "") for c in checks.values()}
    for name, output in (await run_checks(bench, tree, sorted(samples), whole=True)).items():
        if not checks[name].is_fast:
            raise GapError(
                f"the check {name} fails before anything is built ({output[-300:]}); "
                f"commit a fix, or correct checks.{name}"
            )


def _command(check: CheckSettings, paths: Collection[str]) -> str:
    if not check.is_fast:
        return check.run
    names = [f"./{path}" for path in paths if under(path, check.files)]  # so that none reads as an option
    return check.run.replace("{files}", shlex.join(names)) if names else ""
