"""Parses a PDF or HTML, whose cost its size does not bound. So it runs as a program, which can be stopped.

    python -m rebut.core.web.reader pdf|html SECONDS CHARSET < body > the pages' text as JSON

It keeps to its limits by itself, and so also ends when rebut is killed.
"""

import io
import json
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

MAX_CHARS = 2_000_000
MAX_MEMORY_BYTES = 1_000_000_000
_BLOCKS = "p div br li dt dd tr pre blockquote section article title h1 h2 h3 h4 h5 h6 jats:p jats:title"


def html_text(markup: str | bytes, charset: str | None = None) -> str:
    """Raises ValueError."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        soup = BeautifulSoup(markup, "html.parser", from_encoding=charset)
    except ParserRejectedMarkup as error:
        raise ValueError from error
    for tag in soup.find_all([*_BLOCKS.split(), "td", "th"]):
        edge = " " if tag.name in ("td", "th") else "\n"
        tag.insert(0, edge)
        tag.append(edge)
    # get_text leaves out scripts, styles, templates and comments.
    return "\n".join(line.rstrip() for line in soup.get_text().split("\n") if line.strip())


def _pdf_pages(body: bytes) -> Iterator[str]:
    from pypdf import PdfReader

    return (page.extract_text() for page in PdfReader(io.BytesIO(body)).pages)


def _main(kind: str, seconds: str, charset: str) -> None:
    signal.setitimer(signal.ITIMER_REAL, float(seconds))
    with suppress(ValueError):  # the limit is lower already, or the system has none
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    body, pages, room = sys.stdin.buffer.read(), [], MAX_CHARS + 1
    for page in _pdf_pages(body) if kind == "pdf" else [html_text(body, charset or None)]:
        pages.append(page[:room])
        if (room := room - len(page)) <= 0:
            break
    json.dump(pages, sys.stdout)


if __name__ == "__main__":
    _main(*sys.argv[1:])
