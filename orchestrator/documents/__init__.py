"""The library door for checks on documents. Each raises UsageError for bad options or input."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Unpack

from rebut.api import run_blocking
from rebut.core.bench.bench import to_the_end
from rebut.core.budget import Budget
from rebut.core.documents import read_document
from rebut.core.documents.drafts import Drafts, open_drafts
from rebut.core.documents.records import ConvergeRecord, PriorArtRecord, SourcesRecord
from rebut.core.errors import UsageError
from rebut.core.freeze import seal_of
from rebut.core.limiter import Limiter
from rebut.documents.options import DocumentOptions, document_settings
from rebut.documents.saving import check_destination, save
from rebut.graphs.desk import Desk
from rebut.graphs.rounds import Rounds
from rebut.graphs.running import run_graph
from rebut.models import open_models
from rebut.options import StrPath, brief_of, chat_model


async def asources(
    document: StrPath, *, gate: bool = False, **options: Unpack[DocumentOptions]
) -> SourcesRecord:
    """Checks each claim against the source that it cites. With `gate`, only those that bear the load."""
    async with open_desk(document, options) as desk:
        record: SourcesRecord = (await run_on_desk("sources", desk, {"gate": gate}))["record"]
    return record


async def aprior_art(document: StrPath, **options: Unpack[DocumentOptions]) -> PriorArtRecord:
    """Searches scholarly indexes for earlier work on what the document claims to be first in."""
    async with open_desk(document, options) as desk:
        record: PriorArtRecord = (await run_on_desk("prior_art", desk, {}))["record"]
    return record


async def aconverge(
    document: StrPath,
    *,
    to: StrPath | None = None,
    in_place: bool = False,
    **options: Unpack[DocumentOptions],
) -> ConvergeRecord:
    """Reviews and revises in rounds. The revision is only returned, unless `to` or `in_place` has it written."""
    async with open_desk(document, options) as desk:
        file = Path(to).expanduser().absolute() if to else None
        check_destination(desk.document, file, in_place=in_place)
        if in_place and seal_of(desk.document.text):
            raise UsageError(
                f"{desk.document.name} is a frozen blueprint; change it with rebut blueprint revise"
            )
        async with drafts_of(desk) as drafts:
            rounds = Rounds(desk, drafts, brief_of(options), None)
            state = {"rounds": rounds, "text": desk.document.text, "drafts": []}
            record: ConvergeRecord = (await run_on_desk("converge", desk, state))["record"]
    return save(desk.document, record, file) if file or in_place else record


def sources(document: StrPath, *, gate: bool = False, **options: Unpack[DocumentOptions]) -> SourcesRecord:
    return run_blocking(asources(document, gate=gate, **options))


def prior_art(document: StrPath, **options: Unpack[DocumentOptions]) -> PriorArtRecord:
    return run_blocking(aprior_art(document, **options))


def converge(
    document: StrPath,
    *,
    to: StrPath | None = None,
    in_place: bool = False,
    **options: Unpack[DocumentOptions],
) -> ConvergeRecord:
    return run_blocking(aconverge(document, to=to, in_place=in_place, **options))


@asynccontextmanager
async def open_desk(path: StrPath, options: DocumentOptions, text: str | None = None) -> AsyncIterator[Desk]:
    """A document with its settings, models and budget. With `text`, the file need not exist."""
    document = await asyncio.to_thread(read_document, path, text)
    settings = document_settings(document, options)
    budget, limiter = Budget(settings), options.get("limiter") or Limiter(settings.concurrency)
    notify = options.get("on_event") or (lambda _: None)
    async with open_models(settings, document.cached_under, budget, limiter, chat_model(options)) as models:
        yield Desk(document, settings, budget, models.agents, models.critic, notify)


@asynccontextmanager
async def drafts_of(desk: Desk) -> AsyncIterator[Drafts]:
    stack = ExitStack()
    try:
        yield await to_the_end(lambda: stack.enter_context(open_drafts(desk.document, desk.cited)))
    finally:
        await to_the_end(stack.close)


async def run_on_desk(graph: str, desk: Desk, state: dict[str, Any]) -> dict[str, Any]:
    def load() -> object:
        return getattr(importlib.import_module(f"rebut.graphs.{graph}"), f"{graph}_graph")()

    return await run_graph(load, desk, state)
