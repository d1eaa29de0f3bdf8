"""What outlives a run: model answers, test results and findings, one JSON file each."""

import hashlib
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rebut.core.paths import cache_folder

FORMAT = "v1"
_PRUNE_EVERY_SECONDS = 3600
Record = TypeVar("Record", bound=BaseModel)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


class Store:
    """One kind of record, for one repository. A record that cannot be read or written is a miss."""

    def __init__(self, repo: Path, kind: str, *, enabled: bool = True) -> None:
        cache = cache_folder().resolve()
        self._folder = cache / FORMAT / digest(repo)[:16] / kind
        # In the work tree, the change under review could supply its own answers.
        self._enabled = enabled and not cache.is_relative_to(repo)

    def get(self, key: str, schema: type[Record]) -> Record | None:
        if self._enabled:
            with suppress(OSError, ValidationError):
                record = schema.model_validate_json((self._folder / digest(key)).read_bytes())
                with suppress(OSError):
                    os.utime(self._folder / digest(key))  # used last, so pruned last
                return record
        return None

    def put(self, key: str, record: BaseModel) -> None:
        if self._enabled:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                    draft.write(record.model_dump_json().encode())
                Path(draft.name).replace(self._folder / digest(key))


def prune(megabytes: int) -> None:
    """Removes the records that were used longest ago, until the rest fit. It looks once an hour."""
    folder = cache_folder() / FORMAT
    stamp = folder / "pruned"
    with suppress(OSError):
        if stamp.exists() and time.time() - stamp.stat().st_mtime < _PRUNE_EVERY_SECONDS:
            return
        stamp.touch()
        records = sorted(
            ((file.stat(), file) for file in folder.glob("*/*/*")), key=lambda pair: -pair[0].st_mtime
        )
        room = megabytes * 1_000_000
        for about, file in records:
            room -= about.st_size
            if room < 0:
                file.unlink(missing_ok=True)
