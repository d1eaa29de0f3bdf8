"""A document under check, and the files around it that it may cite."""

import codecs
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rebut.core.errors import GapError, UsageError
from rebut.core.filekinds import is_secret
from rebut.core.files import read_at_most
from rebut.core.git import Git, file_name
from rebut.core.paths import cache_folder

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
    def cached_under(self) -> Path:
        """A cache inside the root is never used, and a root that is no repository may be the home folder."""
        return self.file if not self.git and cache_folder().resolve().is_relative_to(self.root) else self.root

    @property
    def name(self) -> str:
        return file_name(os.fsencode(self.file.relative_to(self.root)))

    @cached_property
    def text(self) -> str:
        return self.saved.decode("utf-8-sig").replace("\r\n", "\n")

    def as_saved(self, text: str) -> bytes:
        """`text` with this document's byte order mark and line ends."""
        return saved_like(self.saved, text)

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
        elif _is_ignored(self.git, file):
            raise GapError("git ignores it, or it belongs to another repository")


def saved_like(old: bytes, text: str, *, whole: bool = True) -> bytes:
    """`text` with the line ends of `old` and, as a `whole` file, its byte order mark. A model sees neither."""
    mark = codecs.BOM_UTF8 if whole and old.startswith(codecs.BOM_UTF8) else b""
    end = "\r\n" if 2 * old.count(b"\r\n") > old.count(b"\n") else "\n"
    return mark + text.replace("\r\n", "\n").replace("\n", end).encode(errors="replace")


def read_document(path: str | os.PathLike[str], text: str | None = None) -> Document:
    """With `text`, that stands in for the file, which need not exist."""
    file, git = _locate(path)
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


def _locate(path: str | os.PathLike[str]) -> tuple[Path, Git | None]:
    """The user may name any file but an environment file. A link may be someone else's choice, and is checked."""
    if "\0" in str(path):
        raise UsageError(f"{str(path)[:60]!r} cannot be a file's name; name a document")
    given = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111 (neither follows a link)
    file = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (a `..` may come after a link)
    checkouts = list(filter(_is_checkout, given.parents))
    for root in map(Path.resolve, checkouts or [given.parent]):
        if not file.is_relative_to(root):
            raise UsageError(f"{path} has a link that leads outside {root}; name the file itself")
    if is_secret(given.name) or is_secret(file.name):
        raise UsageError(f"{path} is an environment file, which is never read; name a document")
    nearest = next(filter(_is_checkout, file.parents), None)
    git = Git.discover(nearest) if nearest else None
    is_linked = any(file != folder.resolve() / given.relative_to(folder) for folder in checkouts[:1])
    if git and is_linked and file.exists() and _is_ignored(git, file):
        raise UsageError(f"{path} has a link to a file that git ignores; name the file itself")
    return file, git


def _is_checkout(folder: Path) -> bool:
    return os.path.exists(folder / ".git")  # noqa: PTH110


def _is_ignored(git: Git, file: Path) -> bool:
    """Also true of git's own files, and of those of a nested repository."""
    inside = file.relative_to(git.root)
    return not git.run("ls-files", "--cached", "--others", "--exclude-standard", "--", f":(literal){inside}")


def _bytes(file: Path, path: object) -> bytes:
    try:
        data = read_at_most(file, MAX_DOCUMENT_BYTES)
    except OSError as error:
        raise UsageError(
            f"cannot read {path} ({error.strerror}); name a document that you can read"
        ) from None
    if data is None:
        raise UsageError(f"{path} is not a file; name a document")
    return data
