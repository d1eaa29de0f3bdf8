"""A run's temporary folder. One that a killed run left behind is removed by the next run."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = "rebut-run-"
_IN_USE = "in-use"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with _locked(folder):
            # Marked only once it is locked, so that no other run takes a new folder for an abandoned one.
            (folder / _IN_USE).touch()
            _adopt_abandoned(folder)
            yield folder


def _adopt_abandoned(own: Path) -> None:
    for folder in own.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and (folder / _IN_USE).exists():
                with _locked(folder):
                    folder.rename(own / folder.name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
