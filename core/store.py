"""What outlives a run: model answers, test results and findings, one JSON file each."""

import hashlib
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rebut.core.paths import cache_folder

FORMAT = "v1"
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
                return schema.model_validate_json((self._folder / digest(key)).read_bytes())
        return None

    def put(self, key: str, record: BaseModel) -> None:
        if self._enabled:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                    draft.write(record.model_dump_json().encode())
                Path(draft.name).replace(self._folder / digest(key))
