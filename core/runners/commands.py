"""Pieces of the shell commands that runners build."""

import re
import shlex
from pathlib import PurePosixPath


def in_folder(folder: PurePosixPath, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder.parts else command


def must_print(summary: str) -> str:
    """Put after a command, it fails unless a line matches. A test that exits with status 0 leaves no summary."""
    return f" 2>&1 | awk '{{print}} /{summary}/ {{ok = 1}} END {{exit !ok}}'"


def literal(name: str) -> str:
    """A pattern for `name` that Go and JavaScript both accept."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name)
