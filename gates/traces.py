"""Remembers what tools showed without keeping it: a checksum for each word, with secrets left out."""

from __future__ import annotations

import os
import re
from struct import pack
from zlib import crc32

from rebut.core.files import replace_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_CHARACTERS = 200_000  # of one result, half from each end
_MOST_SEARCHED = 4_000_000  # bytes of checksums, the newest
_MOST_KEPT = 2 * _MOST_SEARCHED
_LONGEST_WORD = 24
_NAMES = ("pass", "secret", "token", "key", "auth", "bearer", "://")
_SECRET = (
    r"(?i)(?:password|passwd|secret|token|api[_-]?key|authorization)\w{0,20}[\"']? ?[=:] ?(?:bearer |basic )?\S+"
    r"|bearer \S+|://[^\s/@]{1,200}@"
)
_KEY_SHAPED = r"(?<![\w+/-])(?=[\w+/-]{0,99}\d)(?=[\w+/-]{0,99}?[^\W_]{16})[\w+/-]{20,}=*"
_WORD_BYTES = bytes(code if chr(code).isalnum() or code > 127 else 32 for code in range(256))


def masked(text: str) -> str:
    """For the little text that a log does keep."""
    return re.sub(_KEY_SHAPED, "[redacted]", re.sub(_SECRET, "[redacted]", text))


def trace(text: str) -> bytes:
    """Case, colour, punctuation and spacing do not count."""
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]} {text[-_MOST_CHARACTERS // 2 :]}"
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)
    text = text.lower()
    if any(name in text.replace("passed", "") for name in _NAMES):
        text = re.sub(_SECRET.removeprefix("(?i)"), " ", text)
    if not text.isascii():
        # Chinese has no spaces, and Russian endings vary.
        text = re.sub(r"[^\x00-\x7f]+", _foreign_words, text)
    words = text.encode(errors="replace").translate(_WORD_BYTES).split()
    sums = [crc32(word) for word in words if len(word) <= _LONGEST_WORD]
    return pack(f"<{len(sums)}I", *sums)


def _foreign_words(run: re.Match[str]) -> str:
    letters = "".join(
        f" {c} " if c >= "\u2e80" and c.isalpha() else c if c.isalpha() else " " for c in run[0]
    )
    return f" {' '.join(word[:5] for word in letters.split())} "


def forms(words: Iterable[str]) -> list[bytes]:
    """The traces of these words, in their usual English inflections."""
    stems = {re.sub(r"(?<=[a-z]{3})(ing|ed|es|e|s)$", "", word.lower()) for word in words}
    endings = ("", "e", "s", "es", "ed", "ing", "er")
    return [
        found
        for stem in stems
        for ending in (endings if stem.isascii() else ("",))
        if (found := trace(stem + ending))
    ]


class Traces:
    """One conversation's. Its log says which span came from which call, and its lock covers this too."""

    def __init__(self, log: str) -> None:
        self.path = log + ".traces"

    def add(self, text: str) -> list[int]:
        data = trace(text)
        with open(self.path, "ab") as file:
            file.write(data)
            return [file.tell() - len(data), file.tell()]

    def read(self, spans: Iterable[list[int]]) -> bytes:
        with open(self.path, "a+b") as file:  # which makes a missing file an empty one
            return b"".join(os.pread(file.fileno(), end - start, start) for start, end in spans)

    def recent(self) -> bytes:
        size = self._size()
        return self.read([[max(0, size - _MOST_SEARCHED), size]])

    def cut(self) -> int:
        """Drops the oldest once there are too many. Says by how many bytes the spans have moved."""
        if (size := self._size()) <= _MOST_KEPT:
            return 0
        replace_file(self.path, self.recent())
        return size - _MOST_SEARCHED

    def _size(self) -> int:
        return os.path.getsize(self.path) if os.path.exists(self.path) else 0
