"""Keeps records in a workflow's history: the answers that were paid for, and reports of any size."""

import asyncio
import json
from collections import UserDict
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any

from pydantic import ValidationError
from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from rebut.core.errors import GapError, UsageError
from rebut.core.schemas import Report
from rebut.core.store import FORMAT, digest, shelves
from rebut.fleet.cluster import Connection, through_outages
from rebut.fleet.workflows import TASK_TIMEOUT, Ending, Shelf

# Temporal takes 2 MB in a payload, and 50 MB in a history. Each size is of the text as JSON writes it.
MAX_REPORT_BYTES = 30_000_000
MAX_ANSWER_BYTES = 1_500_000
MAX_SHELF_BYTES = 200_000_000
_PART_CHARS = 150_000  # escaped, a character takes up to 12 bytes
_KINDS = ("answers", "transcripts")
_PATIENCE_SECONDS = 10


class _Records(UserDict[str, str]):
    """Each new record is sent to the cluster at once, in the background."""

    def __init__(self, known: dict[str, str], send: Callable[[str, str], Future[None]]) -> None:
        self.data, self._send = known, send
        self._sending: list[Future[None]] = []

    def __setitem__(self, key: str, text: str) -> None:
        if self.data.get(key) != text and len(json.dumps(text)) <= MAX_ANSWER_BYTES:
            self._sending.append(self._send(key, text))
        self.data[key] = text

    async def sent(self) -> None:
        self._sending = [sending for sending in self._sending if not sending.done()]
        if self._sending:
            await asyncio.wait(
                [asyncio.wrap_future(each) for each in self._sending], timeout=_PATIENCE_SECONDS
            )


@asynccontextmanager
async def shelved_answers(
    connection: Connection, lasting: asyncio.AbstractEventLoop, *subject: str
) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Inside, answers are kept on the cluster. It yields a wait for those so far to have arrived there.

    They are sent from the `lasting` loop, so that one which comes during an outage outlives its audit.
    """
    client, queue = connection

    async def signal(records: dict[str, str]) -> WorkflowHandle[Any, Any]:
        return await client.start_workflow(
            Shelf.run,
            id=f"rebut-answers/{digest(FORMAT, queue, *subject)[:32]}",
            task_queue=queue,
            task_timeout=TASK_TIMEOUT,
            start_signal="keep",
            start_signal_args=[records],
        )

    async def send(key: str, text: str) -> None:
        with suppress(RPCError):  # the audit itself needs no shelf
            await through_outages()(signal, {key: text})

    known = await _read(client, (await signal({})).id)
    records = _Records(known, lambda key, text: asyncio.run_coroutine_threadsafe(send(key, text), lasting))
    token = shelves.set(dict.fromkeys(_KINDS, records))
    try:
        yield records.sent
    finally:
        shelves.reset(token)
        await records.sent()


async def send_report(audit: WorkflowHandle[Any, Any], report: Report) -> Ending:
    text = report.model_dump_json()
    if len(json.dumps(text)) > MAX_REPORT_BYTES:
        raise UsageError(
            f"the report is over the limit of {MAX_REPORT_BYTES:,} bytes; audit the change by PATH"
        )
    parts = [text[start : start + _PART_CHARS] for start in range(0, len(text), _PART_CHARS)]
    for part in parts:
        await audit.signal("keep", {digest(part): part})
    return Ending(report.summary, list(map(digest, parts)))


async def read_report(client: Client, audit: WorkflowHandle[Any, Any], ending: Ending) -> Report:
    parts = await _read(client, audit.id, audit.run_id)
    try:
        return Report.model_validate_json("".join(parts[name] for name in ending.parts))
    except (ValidationError, KeyError):
        raise GapError("the worker's report cannot be read; use the same release of rebut on both") from None


async def _read(client: Client, workflow_id: str, run_id: str | None = None) -> dict[str, str]:
    """The records of a run, and then of the runs that it continues, as far as the cluster still has them."""
    records: dict[str, str] = {}
    size = 0
    while run_id != "" and size < MAX_SHELF_BYTES:
        events = client.get_workflow_handle(workflow_id, run_id=run_id).fetch_history_events()
        try:
            async for event in events:
                size += event.ByteSize()
                if event.HasField("workflow_execution_started_event_attributes"):
                    run_id = event.workflow_execution_started_event_attributes.continued_execution_run_id
                payloads = event.workflow_execution_signaled_event_attributes.input.payloads
                for kept in await client.data_converter.decode(payloads):
                    records |= kept
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            break
    return records
