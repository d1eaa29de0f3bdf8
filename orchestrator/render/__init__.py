"""Turns a report into what people and programs read. Renderers read only the report."""

from collections.abc import Callable

from rebut.core.schemas import Report
from rebut.render.ci import annotations, code_quality, sarif
from rebut.render.html import html
from rebut.render.markdown import markdown
from rebut.render.text import plain_text
from rebut.render.words import as_json

FORMATS: dict[str, Callable[[Report], str]] = {
    "text": plain_text,
    "json": lambda report: as_json(report.model_dump_json(indent=2, ensure_ascii=True)),
    "markdown": markdown,
    "sarif": sarif,
    "html": html,
    "github": annotations,
    "gitlab": code_quality,
}
