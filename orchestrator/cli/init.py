"""rebut init"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rebut.cli import flags
from rebut.core.errors import UsageError

if TYPE_CHECKING:
    from rebut.install import Step
    from rebut.options import Request


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "init",
        help="give this project's coding agents the review tool, the skills and the hooks",
        description="Adds rebut to the project settings of the coding agents in use, and keeps all else in them.",
    )
    parser.add_argument(
        "--agent", action="append", metavar="NAME", help="claude, codex, gemini or dsh; repeatable (detected)"
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--model", metavar="NAME", help="save this model, such as claude:, in your own settings"
    )
    either.add_argument("--remove", action="store_true", help="take out what init put in")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.core.git import Git
    from rebut.core.settings import Settings
    from rebut.install import Installer
    from rebut.install.agents import AGENTS

    names = list(dict.fromkeys(name.strip().lower() for name in arguments.agent or []))
    if unknown := [name for name in names if name not in AGENTS]:
        raise UsageError(f"unknown agent {unknown[0]!r}; use one of {', '.join(AGENTS)}")
    if arguments.remove:  # which must work whatever is wrong with rebut's settings
        installer = Installer(Git.discover(Path.cwd()), Settings(), dry_run=arguments.dry_run)
        steps = installer.remove(names or list(AGENTS))
        _show(steps)
        if not steps:
            print("There is nothing to remove.")
    else:
        steps = _install(names, arguments.model, dry_run=arguments.dry_run)
    if arguments.dry_run:
        print("This was a dry run: no file was changed.")
    if skipped := [step.text for step in steps if step.verb == "skipped"]:
        raise UsageError(f"left alone: {'. '.join(skipped)}, and run this again")
    return 0


def _install(names: list[str], model: str | None, *, dry_run: bool) -> list["Step"]:
    from rebut.api import run_blocking
    from rebut.doctor import runner_names
    from rebut.install import Installer
    from rebut.install.agents import AGENTS, detect
    from rebut.install.checks import check_edits
    from rebut.options import make_request

    request = make_request(Path.cwd(), (), {"model": model})
    found = dict.fromkeys(names, "named") or detect(request.git.root)
    if not found and not check_edits(request.git):
        raise UsageError(f"no coding agent was found; name one with --agent: {', '.join(AGENTS)}")
    _say(f"Agents: {', '.join(f'{AGENTS[name].title} ({sign})' for name, sign in found.items()) or 'none'}")
    _say(f"Tests: {run_blocking(runner_names(request))}")
    installer = Installer(request.git, request.settings, dry_run=dry_run)
    steps = installer.install(list(found))
    _show(steps)
    _settle_model(request, list(found), model, dry_run=dry_run)
    if any(Path(installer.project.program(name)).is_absolute() for name in ("rebut", "rebut-hook")):
        _say(
            "rebut is not on PATH, so it is named by its path here: put it on PATH and run init again to share these."
        )
    if any(step.verb in ("added", "updated") for step in steps):
        for name in found:
            _say(f"{AGENTS[name].title}: {AGENTS[name].advice}.")
    return steps


def _settle_model(request: "Request", agents: list[str], model: str | None, *, dry_run: bool) -> None:
    from rebut.core.settings import user_settings_file
    from rebut.install.model import choose_model, offered_model
    from rebut.models import missing_model
    from rebut.options import working_settings

    if model is None:
        missing = missing_model(request.settings, "finder")
        _say(f"Model: {missing or request.settings.model}")
        if not missing or not agents:
            return
        model = offered_model(agents)
        _say(f"With no key, your agent's own login can serve as the model: rebut init --model {model}")
        if dry_run or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return
        print("Do that now? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            return
    _say(f"Model: {model} goes into {user_settings_file()}, for all your projects.")
    if not dry_run:
        choose_model(model)
        if (stronger := working_settings(request.git, {}).model) != model:
            _say(f"Here REBUT_MODEL or the project names {stronger}, which wins: export REBUT_MODEL={model}")


def _show(steps: list["Step"]) -> None:
    """Shows the edits and not a diff, whose context could hold another server's key."""
    from rebut.install.edits import File, Item

    for verb, text, edit in steps:
        _say(text, margin=f"  {verb:<10}")
        if verb in ("added", "updated") and edit and not isinstance(edit, File):
            print(f"  {'':<10}+ {json.dumps(edit.item if isinstance(edit, Item) else edit.value)}")


def _say(text: str, margin: str = "") -> None:
    from rebut.render.words import one_line

    print(margin + one_line(text))
