"""The scholarly indexes: arXiv, Crossref and OpenAlex."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple, get_args
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from rebut.core.errors import GapError
from rebut.core.settings import Index, Settings
from rebut.core.web.fetch import Page, Web
from rebut.core.web.reader import html_text

RESULTS = 5
_MAX_FIELD_CHARS = 20_000
_ATOM = {"": "http://www.w3.org/2005/Atom"}


class Work(NamedTuple):
    address: str
    title: str
    year: str
    abstract: str

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.abstract}"


def search_words(query: str) -> str:
    """Plain words in lower case, so that none is read as an operator or a field's name."""
    return " ".join(re.findall(r"[^\W_]+", query.lower())[:12])


class Indexes:
    """Each method raises GapError."""

    def __init__(self, web: Web, settings: Settings) -> None:
        self._web, self._settings = web, settings
        # Without a key, OpenAlex allows only a few searches a day.
        usable = [name for name in get_args(Index) if name != "openalex" or settings.openalex_api_key]
        self.names: list[Index] = list(dict.fromkeys(settings.indexes)) or usable

    async def search(self, index: Index, words: str) -> list[Work]:
        if index == "arxiv":
            terms = " AND ".join(f"all:{word}" for word in words.split())
            return await self._ask(index, "api/query", {"search_query": terms, "max_results": RESULTS}, _feed)
        if index == "crossref":
            query = {"query": words, "rows": RESULTS, "select": "DOI,title,issued,abstract"}
            return await self._ask(index, "works", query, _crossref_results)
        fields = "id,doi,title,publication_year,abstract_inverted_index"
        query = {"search": words, "per_page": RESULTS, "select": fields}
        if key := self._settings.openalex_api_key:
            query["api_key"] = key.get_secret_value()
        return await self._ask(
            index, "works", query, lambda body: map(_openalex, json.loads(body)["results"])
        )

    async def arxiv_record(self, name: str) -> Work:
        if works := await self._ask("arxiv", "api/query", {"id_list": name}, _feed):
            return works[0]
        raise GapError("arXiv has no such paper")

    async def arxiv_paper(self, name: str) -> Page:
        return await self._get("arxiv", f"pdf/{name}")

    async def doi_record(self, doi: str) -> Work:
        path = f"works/{quote(doi)}"
        [work] = await self._ask("crossref", path, {}, lambda body: [_crossref(json.loads(body)["message"])])
        return work

    async def doi_page(self, doi: str) -> Page:
        return await self._get("doi", quote(doi))

    async def _get(self, service: str, path: str) -> Page:
        if ".." in path.partition("?")[0].split("/"):
            raise GapError("it is not a valid identifier")
        base, setting = getattr(self._settings, f"{service}_url"), Settings.model_fields[f"{service}_url"]
        return await self._web.get(f"{base.rstrip('/')}/{path}", configured=base != setting.default)

    async def _ask(
        self, index: Index, path: str, query: dict[str, Any], parse: Callable[[bytes], Iterable[Work]]
    ) -> list[Work]:
        page = await self._get(index, f"{path}?{urlencode(query)}".removesuffix("?"))
        try:
            works = await asyncio.to_thread(lambda: list(islice(parse(page.body), RESULTS)))
            return [Work._make(map(_bounded, work)) for work in works]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ElementTree.ParseError):
            raise GapError(f"the answer is not in the format of {index}") from None


def _bounded(text: str) -> str:
    """JSON can hold half a character, which no prompt can."""
    return text[:_MAX_FIELD_CHARS].encode(errors="replace").decode()


def _feed(body: bytes) -> list[Work]:
    feed = ElementTree.fromstring(body)
    if feed.tag != f"{{{_ATOM['']}}}feed":
        raise ValueError
    works = []
    for entry in feed.iterfind("entry", _ATOM):
        address, title, date, summary = (
            " ".join(entry.findtext(name, "", _ATOM).split())
            for name in ("id", "title", "published", "summary")
        )
        if "/api/errors" in address:  # an error comes as a feed with one entry
            raise GapError(f"arXiv refused the query ({summary[:200]})")
        works.append(Work(address, title, date[:4], summary))
    return [work for work in works if work.title]


def _crossref_results(body: bytes) -> Iterable[Work]:
    return map(_crossref, json.loads(body)["message"]["items"])


def _crossref(item: dict[str, Any]) -> Work:
    # Titles and abstracts are in JATS markup.
    title = html_text(f"<p>{_bounded(' '.join(item.get('title', [])))}")
    abstract = html_text(f"<p>{_bounded(item.get('abstract', ''))}")
    year = item.get("issued", {}).get("date-parts", [[None]])[0][:1]
    return Work(f"https://doi.org/{item['DOI']}", title, "".join(map(str, filter(None, year))), abstract)


def _openalex(item: dict[str, Any]) -> Work:
    places = item.get("abstract_inverted_index") or {}
    words = sorted((place, word) for word in places for place in places[word])
    return Work(
        str(item.get("doi") or item["id"]),
        str(item.get("title") or ""),
        str(item.get("publication_year") or ""),
        " ".join(word for _, word in words),
    )
