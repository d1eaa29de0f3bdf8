"""Writes a revision, and never over anything but the very text that was revised."""

import os
import shutil
import tempfile
from pathlib import Path

from rebut.core.documents import Document
from rebut.core.documents.records import ConvergeRecord
from rebut.core.errors import UsageError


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
    if not record.diff and not (file and record.converged):
        return record
    revised = document.as_saved(record.revision) if record.diff else document.saved
    try:
        if file:
            with file.open("xb") as new:
                new.write(record.diff.encode() if file.suffix in (".diff", ".patch") else revised)
        else:
            replace_file(document, revised)
    except OSError as error:
        gaps = [*record.gaps, f"the revision was not written ({error}); take it from the diff"]
        outcome = "defects" if record.outcome == "defects" else "incomplete"
        return record.model_copy(update={"gaps": gaps, "outcome": outcome})
    return record.model_copy(update={"written": str(file or document.file)})


def replace_file(document: Document, revised: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=document.file.parent, prefix=".rebut-") as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(revised)
        shutil.copymode(document.file, draft)
        if document.file.read_bytes() != document.saved:
            raise OSError(f"{document.name} was edited meanwhile")
        draft.replace(document.file)
