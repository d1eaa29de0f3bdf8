"""Writes a document whole or not at all, and never over anything but the very text that was read."""

import os
from pathlib import Path

from rebut.core.documents import MAX_DOCUMENT_BYTES, Document
from rebut.core.documents.records import ConvergeRecord
from rebut.core.errors import UsageError
from rebut.core.files import read_at_most, replace_file


def check_destination(document: Document, file: Path | None, *, in_place: bool) -> None:
    """Before any round is paid for."""
    if file and in_place:
        raise UsageError("--to and --in-place each say where the revision goes; give one of them")
    if file and os.path.lexists(file):
        raise UsageError(f"{file} exists; name a new file, or pass --in-place to revise the document itself")
    needed = [file.parent] if file else [document.file, document.file.parent] if in_place else []
    if closed := [path for path in needed if not os.access(path, os.W_OK)]:
        raise UsageError(f"cannot write to {closed[0]}; name a file in a folder that exists and is writable")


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

    def check() -> None:
        if read_at_most(file, max(len(data), MAX_DOCUMENT_BYTES)) not in (replacing, data):
            raise OSError("something else wrote it meanwhile")

    try:
        replace_file(file, data, check)
    except OSError as error:
        raise OSError(
            f"{file} was not written ({error.strerror or error}); see to that and run again"
        ) from None
