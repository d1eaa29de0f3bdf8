"""What outlives a run: model answers, test results and findings, one JSON file each."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rebut.core.cache import RECORDS, cache_outside
from rebut.core.errors import UsageError, newer_format
from rebut.core.files import replace_file

FORMAT = 1
Record = TypeVar("Record", bound=BaseModel)
shelves: ContextVar[Mapping[str, MutableMapping[str, str]]] = ContextVar("shelves")
"""By kind, where records go in place of the cache folder. A fleet's worker keeps them on the cluster."""


class _Stamp(BaseModel):
    cache_format: int = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


class Store:
    """One kind of record, for one repository. A record that cannot be read is a miss."""

    def __init__(self, repo: Path, kind: str, *, enabled: bool = True) -> None:
        self._shelf: MutableMapping[str, str] | _Folder | None = shelves.get({}).get(kind)
        if self._shelf is None and enabled:
            self._shelf = _Folder(repo, kind)

    def get(self, key: str, schema: type[Record]) -> Record | None:
        with suppress(UsageError):
            return self.get_or_refuse(key, schema)
        return None

    def get_or_refuse(self, key: str, schema: type[Record]) -> Record | None:
        """Raises UsageError for a record that a newer rebut wrote."""
        if self._shelf is not None:
            with suppress(KeyError, OSError, ValidationError):
                return schema.model_validate_json(self._shelf[digest(key)])
        return None

    def put(self, key: str, record: BaseModel) -> None:
        if self._shelf is not None:
            try:
                self._shelf[digest(key)] = json.dumps(
                    {"cache_format": FORMAT} | record.model_dump(mode="json")
                )
            except (OSError, ValueError) as error:
                self._lost(error)

    def _lost(self, cause: Exception) -> None:
        """Most records only save time."""


class Answers(Store):
    """The records that cost money, whose loss the user is told of."""

    def __init__(self, repo: Path, *, enabled: bool) -> None:
        super().__init__(repo, "answers", enabled=enabled)
        self._told = False

    def _lost(self, cause: Exception) -> None:
        if not self._told:
            self._told = True
            logging.getLogger("rebut").warning(
                "rebut: a model's answer could not be cached, so another run will pay for it again (%s); "
                "set REBUT_CACHE_DIR to a folder with room, outside the repository",
                cause,
            )


class _Folder:
    """It neither reads nor replaces a record that a newer rebut wrote."""

    def __init__(self, repo: Path, kind: str) -> None:
        self._cache, self._below = cache_outside(repo), Path(RECORDS, digest(repo)[:16], kind)

    def __getitem__(self, name: str) -> bytes:
        if self._cache is None:
            raise KeyError(name)
        file = self._cache / self._below / name
        data = file.read_bytes()
        if (found := _Stamp.model_validate_json(data).cache_format) > FORMAT:
            raise newer_format(file, found)
        with suppress(OSError):
            os.utime(file)  # used last, so pruned last
        return data

    def __setitem__(self, name: str, text: str) -> None:
        if self._cache is None:
            raise OSError("the cache folder is inside the repository")
        with suppress(OSError, ValidationError):
            self[name]
        file = self._cache / self._below / name
        for _ in range(2):  # another run's pruning can remove each of the two folders meanwhile
            with suppress(FileNotFoundError):
                _write(file, text)
                return
        _write(file, text)


def _write(file: Path, text: str) -> None:
    file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # records quote the user's code
    file.parent.mkdir(exist_ok=True)
    replace_file(file, text.encode())
