"""Audits of repositories that are named by URL, so that the submitter needs no checkout."""

import asyncio
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rebut.core.errors import GapError, UsageError
from rebut.core.schemas import Report
from rebut.core.snapshot.target import range_ends
from rebut.fleet.job import Job, Wishes
from rebut.fleet.remotes import commit_at, public_url, short_name
from rebut.fleet.submit import Fleet

MAX_LIST_BYTES = 1_000_000
MAX_REPOSITORIES = 2000
_MAX_REF_CHARS = 200
_LOOKUPS_AT_ONCE = 8
_FROM_HEAD = re.compile(r"(HEAD|@)(?=$|[~^])")
_COMMENT = re.compile(r"(^|\s)#.*")


class Entry(NamedTuple):
    """`URL`, `URL#REF` or `URL#BASE..REF`."""

    url: str
    refs: str
    private_url: str
    """As it was given, perhaps with credentials."""

    @property
    def name(self) -> str:
        """Fit to be part of a file's name."""
        return short_name(self.url, self.refs)

    def __str__(self) -> str:
        return f"{self.url}#{self.refs}".removesuffix("#")


Ending = Report | UsageError | GapError


def read_entries(named: Iterable[str], file: str | None) -> list[Entry]:
    given = [("--repo", text) for text in named] + (_lines(file) if file is not None else [])
    if not given:
        raise UsageError(f"{file} names no repository; write a git URL on each line")
    if len(given) > MAX_REPOSITORIES:
        raise UsageError(f"the limit is {MAX_REPOSITORIES:,} repositories in one command; split the list")
    entries: dict[str, Entry] = {}
    for place, text in given:
        try:
            entry = _entry(text)
        except UsageError as error:
            raise UsageError(f"{place}: {error}") from None
        if str(other := entries.setdefault(entry.name, entry)) != str(entry):
            raise UsageError(f"{other} and {entry} would both be named {entry.name}; audit them apart")
    return list(entries.values())


def _entry(text: str) -> Entry:
    url, _, refs = text.partition("#")
    if not refs.isprintable() or " " in refs or len(refs) > _MAX_REF_CHARS:
        raise UsageError("what follows # is not a ref; write URL#REF or URL#BASE..REF")
    return Entry(public_url(url), refs, url)


def _lines(file: str) -> list[tuple[str, str]]:
    """Each line that names something, after its place."""
    with Path(file).open("rb") as stream:
        data = stream.read(MAX_LIST_BYTES + 1)
    if len(data) > MAX_LIST_BYTES:
        raise UsageError(f"{file} is over the limit of {MAX_LIST_BYTES:,} bytes; split the list")
    lines = data.decode("utf-8-sig", "replace").splitlines()
    texts = (_COMMENT.sub("", line).strip() for line in lines)
    return [(f"{file}:{number}", text) for number, text in enumerate(texts, 1) if text]


async def audit_all(
    fleet: Fleet,
    entries: Iterable[Entry],
    wished: Wishes,
    base: str | None,
    ended: Callable[[Entry, Ending], None],
) -> None:
    """`base` is for the entries that name none. One repository's failure does not stop the others."""
    lookups = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def audit(entry: Entry) -> None:
        start, end = range_ends(entry.refs) if ".." in entry.refs else (base, entry.refs or "HEAD")
        try:
            # Pinned here, so that a branch that has moved does not join the audit of its older commit.
            async with lookups:
                head = await commit_at(entry.private_url, end)
                if start and ".." in entry.refs and (named := _FROM_HEAD.match(start)):
                    # In the worker's clone, HEAD is the range's end.
                    start = await commit_at(entry.private_url, "HEAD") + start[named.end() :]
            job = Job(**wished.model_dump(), url=entry.url, head=head, since=start)
            ending: Ending = await fleet.audit(job)
        except (UsageError, GapError) as error:
            ending = error
        ended(entry, ending)

    tasks = [asyncio.create_task(audit(entry)) for entry in entries]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
