"""An append-only file of JSON lines, with its fold."""

from __future__ import annotations

import fcntl
import json
import os
import time
from zlib import crc32

from rebut.core.errors import UsageError
from rebut.gates.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
_SEAM = 256  # a saved fold is trusted while the log still starts and ends with the bytes that it saw


class Log:
    """Locked from `with` to its end, so that parallel hooks take turns. A killed one lets go of the lock."""

    def __init__(self, path: str, *, read_only: bool = False) -> None:
        self.path = path
        self.state = State()
        self.faults: list[str] = []
        """What went wrong without stopping this call, for the person to be told."""
        self._read_only = read_only

    def __enter__(self) -> Log:
        if not self._read_only:
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
        flags = os.O_RDONLY if self._read_only else os.O_RDWR | os.O_APPEND | os.O_CREAT
        self._file = os.open(self.path, flags, 0o600)
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH if self._read_only else fcntl.LOCK_EX)
            self._fold()
        except BaseException:
            os.close(self._file)
            raise
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not (failure or self._read_only) and (size := self._size()) != self._saved:
                save(self.path + ".fold", {"size": size, "seam": self._seam(size), "state": vars(self.state)})
        finally:
            os.close(self._file)

    def record(self, kind: str, /, **fields: Any) -> None:
        """A read-only log applies the event, and forgets it."""
        event = {"format": FORMAT, "type": kind, "time": round(time.time(), 3), **fields}
        if not self._read_only:
            self._append(json.dumps(event, separators=(",", ":")).encode() + b"\n")
        self.state.apply(event)

    def inherit(self, parent: str) -> None:
        """Starts the fold again with the parent's events, and then repeats this log's own."""
        own = os.pread(self._file, self._size(), 0)
        self.record("fork")
        with open(parent, "rb") as file:
            self._append(file.read().rpartition(b"\n")[0] + b"\n" + own)
        self._fold()

    def _append(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._file, data) :]

    def _fold(self) -> None:
        self.state, self._saved = State(), 0
        saved = restore(self.path + ".fold")
        fits = saved.get("state", {}).keys() == vars(self.state).keys()
        if fits and saved["seam"] == self._seam(saved["size"]):
            vars(self.state).update(saved["state"])
            self._saved = saved["size"]
        rest = os.pread(self._file, self._size() - self._saved, self._saved)
        for line in rest.splitlines():
            self._apply(line)
        if rest and not rest.endswith(b"\n") and not self._read_only:
            self._append(b"\n")  # a writer was killed, and the next event must not join its line

    def _apply(self, line: bytes) -> None:
        try:
            event = json.loads(line)
            if (version := event["format"]) <= FORMAT:
                self.state.apply(event)
                return
        except (ValueError, KeyError, TypeError):
            self.faults = [f"A line of {self.path} was cut short or damaged, and is skipped."]
            return
        raise UsageError(f"{self.path} has format {version}, and this rebut reads {FORMAT}; upgrade rebut")

    def _size(self) -> int:
        return os.fstat(self._file).st_size

    def _seam(self, size: int) -> int:
        span = min(size, _SEAM)
        return crc32(os.pread(self._file, span, 0) + os.pread(self._file, span, size - span), FORMAT)


def save(path: str, values: dict[str, Any]) -> None:
    """Replaces the file whole, or not at all."""
    draft = f"{path}.{os.getpid()}"
    with open(draft, "wb") as file:
        file.write(json.dumps(values).encode())
    os.replace(draft, path)


def restore(path: str) -> dict[str, Any]:
    """What `save` wrote. It can all be worked out again, so a file that cannot be read is empty."""
    try:
        with open(path, "rb") as file:
            values = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return values if isinstance(values, dict) else {}
