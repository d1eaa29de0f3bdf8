"""The library door for checks on documents. Each raises UsageError for bad options or input."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Unpack

from rebut.api import run_blocking
from rebut.core.budget import Budget
from rebut.core.documents import read_document
from rebut.core.documents.drafts import open_drafts
from rebut.core.documents.records import ConvergeRecord, PriorArtRecord, SourcesRecord
from rebut.core.errors import UsageError
from rebut.core.limiter import Limiter
from rebut.documents.options import DocumentOptions, document_settings
from rebut.documents.saving import check_destination, save
from rebut.graphs.desk import Desk
from rebut.graphs.rounds import Check, Rounds
from rebut.graphs.running import run_graph
from rebut.models import open_models
from rebut.options import MAX_BRIEF_CHARS, StrPath, chat_model


async def asources(
    document: StrPath, *, gate: bool = False, **options: Unpack[DocumentOptions]
) -> SourcesRecord:
    """Checks each claim against the source that it cites. With `gate`, only those that bear the load."""
    async with open_desk(document, options) as desk:
        record: SourcesRecord = await _run("sources", desk, {"gate": gate})
    return record


async def aprior_art(document: StrPath, **options: Unpack[DocumentOptions]) -> PriorArtRecord:
    """Searches scholarly indexes for earlier work on what the document claims to be first in."""
    async with open_desk(document, options) as desk:
        record: PriorArtRecord = await _run("prior_art", desk, {})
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
        record = await converge_text(desk, desk.document.text, brief=options.get("brief") or "")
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
    async with open_models(settings, document.root, budget, limiter, chat_model(options)) as models:
        yield Desk(document, settings, budget, models.agents, models.critic, notify)


async def converge_text(
    desk: Desk, text: str, *, brief: str = "", check: Check | None = None
) -> ConvergeRecord:
    """The rounds, on `text` as a draft of the desk's document. It writes nothing."""
    if len(brief) > MAX_BRIEF_CHARS:
        raise UsageError(f"the brief is longer than the limit of {MAX_BRIEF_CHARS:,} characters; shorten it")
    with ExitStack() as stack:
        drafts = await asyncio.to_thread(lambda: stack.enter_context(open_drafts(desk.document, desk.cited)))
        rounds = Rounds(desk, drafts, brief.encode(errors="replace").decode(), check)
        state = {"rounds": rounds, "text": text.replace("\r\n", "\n"), "drafts": []}
        record: ConvergeRecord = await _run("converge", desk, state)
    return record


async def _run(name: str, desk: Desk, state: dict[str, Any]) -> Any:
    def load() -> object:
        return getattr(importlib.import_module(f"rebut.graphs.{name}"), f"{name}_graph")()

    return (await run_graph(load, desk, state))["record"]
