"""Turns a page, a PDF or a file into the text that a model reads and a quote is matched to."""

import asyncio
import json
import signal
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from rebut.core.errors import GapError
from rebut.core.web.fetch import Page
from rebut.core.web.reader import MAX_CHARS

_MAX_HTML_BYTES = 5_000_000
_UNREADABLE = {
    "pdf": "the PDF is damaged, encrypted, or too large once decompressed",
    "html": "its HTML cannot be parsed, or not within the limit on memory",
}


class Text(NamedTuple):
    text: str
    missing: str = ""
    """What of the source is not in `text`."""


async def page_text(page: Page, seconds: float) -> Text:
    """Raises GapError."""
    if page.body.startswith(b"%PDF-"):
        read = await _parsed("pdf", page, seconds)
    elif page.media_type in ("text/html", "application/xhtml+xml"):
        if len(page.body) > _MAX_HTML_BYTES:
            raise GapError(f"it is larger than the limit of {_MAX_HTML_BYTES:,} bytes of HTML")
        read = await _parsed("html", page, seconds)
    else:
        read = Text(_decoded(page))
    if len(read.text) > MAX_CHARS:
        raise GapError(f"its text is longer than the limit of {MAX_CHARS:,} characters; cite a part of it")
    if not read.text.strip():
        raise GapError("it has no text; it may be a scan, or a page that scripts fill in")
    return read._replace(text=read.text.replace("\r\n", "\n").encode(errors="replace").decode())


def _decoded(page: Page) -> str:
    try:
        text = page.body.decode(page.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise GapError(f"its encoding, {page.charset}, is unknown") from None
    if "\0" in text:
        raise GapError("it is not text, HTML or PDF")
    return text


async def _parsed(kind: str, page: Page, seconds: float) -> Text:
    charset = page.charset if page.charset and page.charset.isprintable() else ""
    command = [sys.executable, "-P", "-m", "rebut.core.web.reader", kind, str(seconds), charset]
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        output, _ = await process.communicate(page.body)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode == -signal.SIGALRM:
        raise GapError(f"reading the {kind.upper()} took longer than {seconds:g} s; raise fetch_seconds")
    if process.returncode:
        raise GapError(_UNREADABLE[kind])
    pages: list[str] = json.loads(output)
    blank = sum(not text.strip() for text in pages)
    return Text("\n".join(pages), f"{blank} of its {len(pages)} pages have no text" if blank else "")
