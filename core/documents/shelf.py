"""Gets the text of a document's sources, and the results of searches: each once, however many claims ask."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from rebut.core.budget import Budget
from rebut.core.documents import Document
from rebut.core.documents.cited import Source
from rebut.core.documents.stash import Stash
from rebut.core.errors import GapError
from rebut.core.settings import Index, Settings
from rebut.core.store import Store
from rebut.core.web.fetch import MAX_BYTES, Page, Web
from rebut.core.web.indexes import Indexes, Work
from rebut.core.web.text import Text, page_text

Result = TypeVar("Result")
_FETCHED_AT_ONCE, _PARSED_AT_ONCE = 16, 4
_ROUTES = {"allow_hosts", "arxiv_url", "crossref_url", "doi_url", "openalex_url"}


class Shelf:
    def __init__(self, document: Document, settings: Settings, budget: Budget) -> None:
        self._document, self._budget = document, budget
        self._web = Web(settings.allow_hosts, settings.fetch_seconds)
        self.indexes = Indexes(self._web, settings)
        self._fetching, self._parsing = (
            asyncio.Semaphore(_FETCHED_AT_ONCE),
            asyncio.Semaphore(_PARSED_AT_ONCE),
        )
        self._started: dict[object, asyncio.Task[Any]] = {}
        store = Store(document.cached_under, "fetched", enabled=not settings.no_cache)
        check = document.name, document.text, settings.model_dump(include=_ROUTES)
        self.texts = Stash(store, ("texts", check), Text)
        self.searches = Stash(store, ("searches", check), list[Work])

    def text(self, source: Source) -> Awaitable[Text]:
        """Raises GapError."""
        if source.kind == "file":
            return self._once(source, lambda: self._parsed(asyncio.to_thread(self._file, Path(source.name))))
        return self._once(source, lambda: self._remote(source))

    def search(self, index: Index, words: str) -> Awaitable[list[Work]]:
        """Raises GapError."""
        key = "search", index, words
        return self._once(key, lambda: self.searches.get(key, lambda: self.indexes.search(index, words)))

    async def close(self) -> None:
        for task in self._started.values():
            task.cancel()
        await asyncio.gather(*self._started.values(), return_exceptions=True)

    def _once(self, key: object, get: Callable[[], Awaitable[Result]]) -> Awaitable[Result]:
        async def in_time() -> Result:
            async with self._budget.deadline(), self._fetching:
                return await get()

        if key not in self._started:
            self._started[key] = asyncio.create_task(in_time())
        return asyncio.shield(self._started[key])

    async def _remote(self, source: Source) -> Text:
        if source.kind == "web":
            return await self._full_text(source, self._web.get)
        if source.kind == "doi":
            return await self._doi(source)
        try:
            return await self._full_text(source, self.indexes.arxiv_paper)
        except GapError as error:
            return _record_alone(await self.indexes.arxiv_record(source.name), error)

    async def _doi(self, doi: Source) -> Text:
        """A publisher's page may be a paywall that answers 200, so the abstract is always read too."""

        async def attempt(work: Awaitable[Result]) -> Result | GapError:
            try:
                return await work
            except GapError as error:
                return error

        record, page = await asyncio.gather(
            attempt(self.indexes.doi_record(doi.name)), attempt(self._full_text(doi, self.indexes.doi_page))
        )
        if isinstance(record, GapError):
            if isinstance(page, GapError):
                raise page
            return page
        if isinstance(page, GapError):
            return _record_alone(record, page)
        return page._replace(text=f"{record.text}\n\n{page.text}")

    async def _full_text(self, source: Source, get: Callable[[str], Awaitable[Page]]) -> Text:
        """Only this is held, so a resumed check tries again whatever failed."""
        return await self.texts.get(source, lambda: self._parsed(get(source.name)))

    async def _parsed(self, getting: Awaitable[Page]) -> Text:
        page = await getting
        async with self._parsing:
            return await page_text(page, self._web.seconds)

    def _file(self, file: Path) -> Page:
        self._document.check_citable(file)
        try:
            if file.stat().st_size > MAX_BYTES:
                raise GapError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
            return Page(file.read_bytes(), mimetypes.guess_type(file)[0] or "", None)
        except OSError as error:
            raise GapError(str(error.strerror)) from None


def _record_alone(work: Work, error: GapError) -> Text:
    read = "title and abstract were" if work.abstract else "title was"
    return Text(work.text, f"only its {read} read; for the full text, {error}")
