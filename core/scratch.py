"""A run's temporary folder. One that a killed run left behind is removed by the next run."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rebut.core.errors import GapError

_PREFIX, _SUFFIX = "rebut-", ".run.tmp"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is locked while it is in use, and the kernel lifts the lock however the run ends."""
    with ExitStack() as stack:
        with needing_room():
            _remove_abandoned()
            folder = _claim_new(stack)
        stack.callback(remove, folder)
        yield folder


@contextmanager
def needing_room() -> Iterator[None]:
    """For work in the temporary folder, whose failure is a gap."""
    try:
        yield
    except OSError as error:
        raise GapError(f"cannot write temporary files ({error}); make room, or set TMPDIR") from error


def remove(folder: Path) -> None:
    """Untrusted code may have left folders that are closed, or too deep for Python."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        if not folder.is_symlink():
            script = 'chmod -R u+rwx "$0"; rm -rf "$0"'
            subprocess.run(["/bin/sh", "-c", script, folder], env={"PATH": os.defpath}, capture_output=True)


@contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _claim_new(stack: ExitStack) -> Path:
    """Until it is locked, another run may take it for an abandoned one."""
    while True:
        folder = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX)).resolve()
        with suppress(FileNotFoundError, BlockingIOError):
            stack.enter_context(locked(folder))
            if folder.exists():
                return folder


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), locked(folder):
            # Inside another run's sandbox or a container, that run's folder shows without its lock.
            if folder.lstat().st_uid == os.getuid() and not Path.cwd().is_relative_to(folder.resolve()):
                remove(folder)
