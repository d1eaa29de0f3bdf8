"""The lint gate: the fast checks on the files that an agent has just edited. A hook loads it only when it is on."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rebut.core.bench import Bench
from rebut.core.errors import GapError, UsageError
from rebut.core.git import Git
from rebut.core.scratch import scratch_folder
from rebut.core.settings import load_settings
from rebut.core.snapshot import Snapshot
from rebut.core.snapshot.objects import Objects
from rebut.core.snapshot.worktree import working_tree
from rebut.gates.calls import Decision
from rebut.project import Project
from rebut.render.words import inert, one_line
from rebut.verifiers.checks import run_checks

_SECONDS = 12  # within the hook's own limit


def add_lint(decision: Decision, root: str, files: Sequence[str]) -> None:
    try:
        failed = _lint(root, files)
    except (GapError, UsageError) as error:
        decision.warnings.append(one_line(f"The edit was not linted: {error}"))
    else:
        decision.notes += [inert(f"Lint: the check {name} fails.\n{text}") for name, text in failed.items()]


def _lint(root: str, files: Sequence[str]) -> dict[str, str]:
    """The output of each check that fails. A repository names the commands, so they run in the sandbox."""
    git = Git.discover(Path(root))
    settings = load_settings(git.root, {}, Project(git).read)
    if not any(check.is_fast for check in settings.checks.values()):
        raise GapError(
            "gates.lint is on, and no check has {files} in its command; add one, or run rebut init"
        )
    with scratch_folder() as scratch, closing(Objects(git, scratch)) as objects:
        tree = working_tree(objects, earlier=[objects.tree(git.commit("HEAD"))])[0]
        bench = Bench(Snapshot(git.root, scratch, "the edit", tree, tree, [], [], "", ""), settings)
        try:
            return asyncio.run(asyncio.wait_for(run_checks(bench, tree, files, whole=False), _SECONDS))
        except TimeoutError:
            raise GapError(
                f"the checks on an edit took over {_SECONDS} seconds; keep only fast ones"
            ) from None
