"""Turns a report into what people and programs read. Renderers read only the report."""

from collections.abc import Callable

from rebut.core.schemas import Report
from rebut.render.markdown import markdown
from rebut.render.text import plain_text

FORMATS: dict[str, Callable[[Report], str]] = {
    "text": plain_text,
    "json": lambda report: report.model_dump_json(indent=2, ensure_ascii=True) + "\n",
    "markdown": markdown,
}
