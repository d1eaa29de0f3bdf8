"""Keeps an agent's tool calls off a frozen blueprint, at any intensity."""

import os

from rebut.core.freeze import is_frozen_file
from rebut.gates.actions import Action


def frozen_targets(action: Action) -> list[str]:
    """Restoring one from git is allowed: a build checks the result against its hash."""
    if action.programs and all(
        argv[:2] in (["git", "restore"], ["git", "checkout"]) for argv in action.programs
    ):
        return []
    return [
        os.path.basename(path) for path in action.targets if os.path.isfile(path) and is_frozen_file(path)
    ]
