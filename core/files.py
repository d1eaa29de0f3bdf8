"""Reading a file within a limit, and replacing one whole. Light, since the hooks use it too."""

# ruff: noqa: PTH101, PTH105, PTH108, PTH110, PTH113, PTH116, PTH118, PTH120, PTH123

import fcntl
import os
from collections.abc import Callable

MAX_SETTINGS_BYTES = 1_000_000
_DRAFT = ".rebut-draft"


def read_at_most(path: str | os.PathLike[str], limit: int) -> bytes | None:
    """One byte over the limit shows that there is more. None for what is not a file, such as a pipe."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read(limit + 1)


def replace_file(path: str | os.PathLike[str], data: bytes, check: Callable[[], None] | None = None) -> None:
    """Whole or not at all. A folder has one draft, so the next writer clears what a killed one left.

    `check` may raise to keep the file as it is. It is called under the lock, right before the rename.
    """
    folder = os.path.dirname(path) or "."
    draft, lock = os.path.join(folder, _DRAFT), os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _discard(draft)
        with open(draft, "xb") as file:
            if os.path.exists(path):
                os.chmod(draft, os.stat(path).st_mode)
            file.write(data)
        if check:
            check()
        os.replace(draft, path)
    except BaseException:
        _discard(draft)
        raise
    finally:
        os.close(lock)


def _discard(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)
