"""A file of JSON lines that grows at its end, with its fold, and the small records that are kept beside it."""

from __future__ import annotations

import fcntl
import json
import os
import time
from contextlib import suppress
from zlib import crc32

from rebut.core.errors import UsageError
from rebut.core.files import read_at_most, replace_file
from rebut.gates.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
_MOST_BYTES = 4_000_000  # a longer log is replaced by its fold
_MOST_RECORD_BYTES = 32_000_000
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
        flags = os.O_RDONLY if self._read_only else os.O_RDWR | os.O_APPEND | os.O_CREAT
        while True:
            if not self._read_only:
                os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            self._file = os.open(self.path, flags, 0o600)
            try:
                fcntl.flock(self._file, fcntl.LOCK_SH if self._read_only else fcntl.LOCK_EX)
                if self._is_current():  # it may have been compacted or pruned while we waited
                    self._fold()
                    return self
            except BaseException:
                os.close(self._file)
                raise
            os.close(self._file)

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not (failure or self._read_only) and self._size() != self._saved and self._is_current():
                with suppress(OSError):  # the events are in the log, so a full disk costs only time here
                    self._save_fold()
        finally:
            os.close(self._file)

    def record(self, kind: str, /, **fields: Any) -> None:
        """A read-only log applies the event, and forgets it."""
        event = _event(kind, **fields)
        if not self._read_only:
            self._append(_line(event))
        self.state.apply(event)

    def inherit(self, parent: State) -> None:
        """Starts again from the parent's state, and then repeats this log's own events."""
        self._append(_line(_event("snapshot", state=vars(parent))) + os.pread(self._file, self._size(), 0))
        self._fold()

    def _append(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._file, data) :]

    def _save_fold(self) -> None:
        size = self._size()
        snapshot = _line(_event("snapshot", state=vars(self.state))) if size > _MOST_BYTES else b""
        if 0 < len(snapshot) < min(size // 2, _MOST_RECORD_BYTES):
            replace_file(self.path, snapshot)
        else:
            save(self.path + ".fold", {"size": size, "seam": self._seam(size), "state": vars(self.state)})

    def _fold(self) -> None:
        self.state, self._saved = State(), 0
        saved = restore(self.path + ".fold")
        fits = saved.get("state", {}).keys() == vars(self.state).keys()
        if fits and saved["seam"] == self._seam(saved["size"]):
            vars(self.state).update(saved["state"])
            self._saved = saved["size"]
        is_torn = False
        with open(self._file, "rb", closefd=False) as file:
            file.seek(self._saved)
            while line := file.readline(_MOST_RECORD_BYTES):
                if len(line) == _MOST_RECORD_BYTES:
                    raise UsageError(f"{self.path} has a line of over {len(line):,} bytes; delete the file")
                self._apply(line)
                is_torn = not line.endswith(b"\n")
        if is_torn and not self._read_only:
            self._append(b"\n")  # a writer was killed, and the next event must not join its line

    def _apply(self, line: bytes) -> None:
        try:
            event = json.loads(line)
            _check_format(self.path, event.get("format", 1))
            self.state.apply(event)
        except UsageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.faults = [f"A line of {self.path} was cut short or damaged, and is skipped."]

    def _is_current(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._file), os.stat(self.path))
        except FileNotFoundError:
            return False

    def _size(self) -> int:
        return os.fstat(self._file).st_size

    def _seam(self, size: int) -> int:
        span = min(size, _SEAM)
        return crc32(os.pread(self._file, span, 0) + os.pread(self._file, span, size - span), FORMAT)


def read_state(path: str) -> State:
    """Empty if there is no such log."""
    with suppress(FileNotFoundError), Log(path, read_only=True) as log:
        return log.state
    return State()


def save(path: str, values: dict[str, Any]) -> None:
    replace_file(path, json.dumps({"format": FORMAT, **values}).encode())


def restore(path: str) -> dict[str, Any]:
    """What `save` wrote. Empty if that is gone or damaged, which every caller can bear."""
    try:
        values = json.loads(read_at_most(path, _MOST_RECORD_BYTES) or b"{}")
    except (OSError, ValueError, RecursionError):
        return {}
    if not isinstance(values, dict):
        return {}
    _check_format(path, values.pop("format", 1))
    return values


def _check_format(path: str, version: object) -> None:
    if version not in range(1, FORMAT + 1):
        raise UsageError(f"{path} has format {version!a:.20}, and this rebut reads {FORMAT}; upgrade rebut")


def _event(kind: str, /, **fields: Any) -> dict[str, Any]:
    return {"format": FORMAT, "type": kind, "time": round(time.time(), 3), **fields}


def _line(event: dict[str, Any]) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode() + b"\n"
