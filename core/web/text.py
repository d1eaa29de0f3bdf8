"""Turns a page, a PDF or a file into the text that a model reads and a quote is matched to."""

import asyncio
import json
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from rebut.core.errors import GapError
from rebut.core.web.fetch import Page

MAX_CHARS = 2_000_000
_MAX_HTML_BYTES = 5_000_000
_BLOCKS = "p div br li dt dd tr pre blockquote section article title h1 h2 h3 h4 h5 h6 jats:p jats:title"


class Text(NamedTuple):
    text: str
    missing: str = ""
    """What of the source is not in `text`."""


async def page_text(page: Page, seconds: float) -> Text:
    """Raises GapError."""
    if page.body.startswith(b"%PDF-"):
        read = await _pdf(page.body, seconds)
    elif page.media_type in ("text/html", "application/xhtml+xml"):
        if len(page.body) > _MAX_HTML_BYTES:
            raise GapError(f"it is larger than the limit of {_MAX_HTML_BYTES:,} bytes of HTML")
        read = Text(await asyncio.to_thread(html_text, page.body, page.charset))
    else:
        read = Text(_decoded(page))
    if len(read.text) > MAX_CHARS:
        raise GapError(f"its text is longer than the limit of {MAX_CHARS:,} characters; cite a part of it")
    if not read.text.strip():
        raise GapError("it has no text; it may be a scan, or a page that scripts fill in")
    return read._replace(text=read.text.replace("\r\n", "\n").encode(errors="replace").decode())


def html_text(markup: str | bytes, charset: str | None = None) -> str:
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        soup = BeautifulSoup(markup, "html.parser", from_encoding=charset)
    except ParserRejectedMarkup:
        raise GapError("its HTML cannot be parsed") from None
    for tag in soup.find_all([*_BLOCKS.split(), "td", "th"]):
        edge = " " if tag.name in ("td", "th") else "\n"
        tag.insert(0, edge)
        tag.append(edge)
    # get_text leaves out scripts, styles, templates and comments.
    return "\n".join(line.rstrip() for line in soup.get_text().split("\n") if line.strip())


def _decoded(page: Page) -> str:
    try:
        text = page.body.decode(page.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise GapError(f"its encoding, {page.charset}, is unknown") from None
    if "\0" in text:
        raise GapError("it is not text, HTML or PDF")
    return text


async def _pdf(data: bytes, seconds: float) -> Text:
    """In a process of its own, which unlike a thread can be stopped."""
    command = [sys.executable, "-P", "-m", "rebut.core.web.pdf", str(MAX_CHARS)]
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        output, _ = await asyncio.wait_for(process.communicate(data), seconds)
    except TimeoutError:
        raise GapError(f"reading the PDF took longer than {seconds:g} s; raise fetch_seconds") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise GapError("the PDF is damaged, encrypted, or too large once decompressed")
    pages: list[str] = json.loads(output)
    blank = sum(not page.strip() for page in pages)
    return Text("\n".join(pages), f"{blank} of its {len(pages)} pages have no text" if blank else "")
