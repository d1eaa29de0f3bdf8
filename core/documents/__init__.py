"""A document under check, and the files around it that it may cite."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path

from rebut.core.errors import GapError, UsageError
from rebut.core.filekinds import is_secret
from rebut.core.git import Git, file_name

MAX_DOCUMENT_BYTES = 400_000


@dataclass(frozen=True)
class Document:
    file: Path
    git: Git | None
    """None outside a repository."""
    saved: bytes

    @property
    def root(self) -> Path:
        return self.git.root if self.git else self.file.parent

    @property
    def name(self) -> str:
        return file_name(os.fsencode(self.file.relative_to(self.root)))

    @property
    def text(self) -> str:
        return self.saved.decode("utf-8-sig").replace("\r\n", "\n")

    def as_saved(self, text: str) -> bytes:
        """`text` with this document's byte order mark and line ends."""
        mark = codecs.BOM_UTF8 if self.saved.startswith(codecs.BOM_UTF8) else b""
        windows = 2 * self.saved.count(b"\r\n") > self.saved.count(b"\n")
        return mark + (text.replace("\n", "\r\n") if windows else text).encode()

    def find(self, path: str) -> Path:
        """What a path means: from the document's folder, or else from the root. It may not exist, or be outside."""
        meant = [self.file.parent / path, self.root / path.lstrip("/")]
        files = [Path(os.path.realpath(file)) for file in meant]
        return next((file for file in files if self.holds(file)), files[0])

    def holds(self, file: Path) -> bool:
        return file.is_relative_to(self.root) and os.path.isfile(file)  # noqa: PTH113 (no name makes it raise)

    def check_citable(self, file: Path) -> None:
        """Raises GapError unless a model may see `file`, which is from `find`."""
        if not file.is_relative_to(self.root):
            where = "the repository" if self.git else "the document's folder"
            raise GapError(f"it is outside {where}; copy it inside")
        inside = file.relative_to(self.root)
        if is_secret(inside.as_posix()):
            raise GapError("environment files are never read")
        if file == self.file:
            raise GapError("a document is no source for itself")
        if not self.holds(file):
            raise GapError("there is no such file")
        if not self.git:
            # The folder may be a home, where nothing marks keys as ignored.
            if any(part.startswith(".") for part in inside.parts):
                raise GapError("outside a repository, hidden files are never read")
        elif not self.git.run(
            "ls-files", "--cached", "--others", "--exclude-standard", "--", f":(literal){inside}"
        ):
            raise GapError("git ignores it, or it belongs to another repository")


def read_document(path: str | os.PathLike[str], text: str | None = None) -> Document:
    """With `text`, that stands in for the file, which need not exist."""
    given = Path(path).expanduser().absolute()
    file = Path(os.path.realpath(given))
    folder = next(folder for folder in given.parents if folder.is_dir()).resolve()
    git = Git.discover(folder) if any((up / ".git").exists() for up in (folder, *folder.parents)) else None
    if not file.is_relative_to(git.root if git else folder):
        raise UsageError(
            f"{path} is a link that leads outside {git.root if git else folder}; name the file itself"
        )
    if is_secret(file.name):
        raise UsageError(f"{path} is an environment file, which is never read; name a document")
    saved = _bytes(file, path) if text is None else text.encode(errors="replace")
    if len(saved) > MAX_DOCUMENT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes; split it")
    document = Document(file, git, saved)
    try:
        if "\0" in document.text or saved.startswith(b"%PDF-"):
            raise UnicodeError
    except UnicodeError:
        raise UsageError(
            f"{path} is not text in UTF-8; save it as Markdown or plain text, in UTF-8"
        ) from None
    if not document.text.strip():
        raise UsageError(f"{path} is empty; name a document with text in it")
    return document


def _bytes(file: Path, path: object) -> bytes:
    try:
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read {path} ({error.strerror}); name a document that you can read"
        ) from None
    raise UsageError(f"{path} is not a file; name a document")
