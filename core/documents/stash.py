"""Holds what a check has fetched until the check is finished.

Most pages differ each time that they are fetched, so a run that fetched them again could use no answer of the run that
it resumes. After a finished check nothing is held, since the next must see the sources as they are then.
"""

import time
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import BaseModel

from rebut.core.store import Store, digest

MAX_SECONDS = 24 * 3600
Value = TypeVar("Value")


class _Held(BaseModel, Generic[Value]):
    value: Value


class Stash(Generic[Value]):
    def __init__(self, store: Store, check: object, kind: type[Value]) -> None:
        """`check` is the same for the runs that resume each other."""
        self._store, self._check = store, digest(check)
        self._held: type[_Held[Value]] = _Held[kind]  # type: ignore[valid-type]

    async def get(self, subject: object, fetch: Callable[[], Awaitable[Value]]) -> Value:
        key = digest(self._check, self._began, subject)
        if not (held := self._store.get(key, self._held)):
            self._store.put(key, held := self._held(value=await fetch()))
        return held.value

    def release(self) -> None:
        self._store.put(self._check, _Held[float](value=0))

    @cached_property
    def _began(self) -> float:
        began = self._store.get(self._check, _Held[float])
        if not (began and 0 <= time.time() - began.value < MAX_SECONDS):
            self._store.put(self._check, began := _Held[float](value=time.time()))
        return began.value
