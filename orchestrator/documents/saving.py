"""Writes a document whole or not at all, and never over anything but the very text that was read."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rebut.core.documents import Document
from rebut.core.documents.records import ConvergeRecord
from rebut.core.errors import UsageError

_DRAFT = ".rebut-draft"


def check_destination(document: Document, file: Path | None, *, in_place: bool) -> None:
    """Before any round is paid for."""
    if file and in_place:
        raise UsageError("--to and --in-place each say where the revision goes; give one of them")
    if file and os.path.lexists(file):
        raise UsageError(f"{file} exists; name a new file, or pass --in-place to revise the document itself")
    if not (file or in_place):
        return
    folder = (file or document.file).parent
    for path in [folder, document.file] if in_place else [folder]:
        if not os.access(path, os.W_OK):
            raise UsageError(f"cannot write to {path}; name a file in a folder that exists and is writable")
    with _draft_in(folder):
        pass  # which clears a killed run's draft before a model can see it


def save(document: Document, record: ConvergeRecord, file: Path | None) -> ConvergeRecord:
    """To the new `file`, or else in place. If that fails, the record still holds the revision."""
    if record.was_cut_short or not (record.diff or (file and record.converged)):
        return record
    revised = document.as_saved(record.revision) if record.diff else document.saved
    try:
        if file:
            write_whole(file, record.diff.encode() if file.suffix in (".diff", ".patch") else revised)
        else:
            write_whole(document.file, revised, replacing=document.saved)
    except OSError as error:
        gaps = [*record.gaps, f"{error}, or take the revision from the diff"]
        outcome = "defects" if record.outcome == "defects" else "incomplete"
        return record.model_copy(update={"gaps": gaps, "outcome": outcome})
    return record.model_copy(update={"written": str(file or document.file)})


def write_whole(file: Path, data: bytes, *, replacing: bytes | None = None) -> None:
    """Raises OSError, also when the file no longer holds `replacing`, or for None is no longer new."""
    try:
        with _draft_in(file.parent) as draft:
            with draft.open("xb") as opened:
                opened.write(data)
                opened.flush()
                os.fsync(opened.fileno())
            present = file.read_bytes() if os.path.lexists(file) else None
            if present not in (replacing, data):
                raise OSError("something else wrote it meanwhile")
            if present is not None:
                shutil.copymode(file, draft)
            draft.replace(file)
    except OSError as error:
        raise OSError(
            f"{file} was not written ({error.strerror or error}); see to that and run again"
        ) from None


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """One run at a time has a folder's draft, so one that is already there was left by a killed run."""
    draft, descriptor = folder / _DRAFT, os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network file system may not lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        draft.unlink(missing_ok=True)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
        os.close(descriptor)
