"""A review as a stream of progress events."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from typing import Unpack

from rebut.api import areview
from rebut.core.events import Event, Notify
from rebut.core.schemas import Report
from rebut.options import Options, StrPath


async def stream(
    repo: StrPath = ".", paths: Sequence[StrPath] = (), **options: Unpack[Options]
) -> AsyncGenerator[Event | Report, None]:
    """Yields events as `areview` works, and the report last. Closing the stream early cancels the review."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    review = asyncio.create_task(areview(repo, paths, **also_telling(events.put_nowait, options)))
    review.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield event
        yield review.result()
    finally:
        review.cancel()
        await asyncio.gather(review, return_exceptions=True)


def also_telling(listener: Notify, options: Options) -> Options:
    """The options, with `listener` beside any `on_event` that they have."""

    def tell(event: Event) -> None:
        listener(event)
        if other := options.get("on_event"):
            other(event)

    return options | {"on_event": tell}
