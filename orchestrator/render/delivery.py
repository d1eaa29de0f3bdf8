"""A delivery report as text, JSON, Markdown and HTML."""

import time
from collections.abc import Callable

from rich.text import Text

from rebut.core.delivery import Delivery, Proof
from rebut.core.spec import heading
from rebut.render.html import page
from rebut.render.markdown import escape, finding_section, list_section
from rebut.render.text import finding_lines, section_lines
from rebut.render.words import as_json, sections, usage_line

_MOST_EDITS = 40
_RIGHTNESS = "Whether the spec is the right one needs a person's confirmation."


def delivery_sections(delivery: Delivery) -> dict[str, list[str]]:
    """All but the review's findings, as lists by title."""
    tests, more = delivery.tests, len(delivery.edits) - _MOST_EDITS
    listed = {
        "Spec": [f"{heading(name)}: {text}" for name, text in (delivery.spec or {}).items()],
        "Edits": delivery.edits[:_MOST_EDITS] + ([f"and {more} more"] if more > 0 else []),
        "Red and green": [
            f"{time.strftime('%H:%M:%S', time.localtime(step.time))} {step.outcome}"
            f"{'' if step.whole_suite else ' (part of the suite)'}: {step.command}"
            for step in delivery.timeline
        ],
        "Suite": [] if tests.outcome == "not_run" else [tests.tally, *tests.failing],
        "Checks": [
            line
            for check in delivery.checks
            for line in (
                _proof(heading(check.dimension), check),
                *(_proof(f"Criterion {n} ({part.text})", part) for n, part in enumerate(check.criteria, 1)),
            )
        ],
        "Dispositions": [
            f"{entry.title} ({entry.finding}): {entry.answer}, {'accepted' if entry.accepted else 'not accepted'}"
            f"{'. ' + entry.reason if entry.reason else ''}"
            for entry in delivery.dispositions
        ],
        "Objections": delivery.objections,
        "Gaps": delivery.gaps,
    }
    return {title: items for title, items in listed.items() if items}


def _proof(subject: str, proof: Proof) -> str:
    evidence = ", ".join([*(f"{quote.file}:{quote.line}" for quote in proof.citations), *proof.tests])
    return f"{proof.verdict.upper()} {subject}: {proof.reason}" + (f" [{evidence}]" if evidence else "")


def _all_sections(delivery: Delivery) -> dict[str, list[str]]:
    reviewed = sections(delivery.review) if delivery.review else {}
    reviewed.pop("Gaps", None)  # the delivery's own hold them
    return reviewed | delivery_sections(delivery)


def _text(delivery: Delivery) -> str:
    lines = [Text(f"rebut report on tree {delivery.tree[:12]}")]
    for finding in delivery.review.standing if delivery.review else ():
        lines += [Text(), *finding_lines(finding, None)]
    for title, items in _all_sections(delivery).items():
        lines += section_lines(title, items, None)
    usage = [usage_line(delivery.review.usage)] if delivery.review else []
    return "\n".join([*(line.plain for line in lines), "", delivery.summary, _RIGHTNESS, *usage, ""])


def _markdown(delivery: Delivery) -> str:
    findings = map(finding_section, delivery.review.standing if delivery.review else ())
    lists = (list_section(title, items) for title, items in _all_sections(delivery).items())
    top = [f"## rebut report on tree `{delivery.tree[:12]}`", f"**{escape(delivery.summary)}** {_RIGHTNESS}"]
    return "\n\n".join([*top, *findings, *lists]) + "\n"


DELIVERY_FORMATS: dict[str, Callable[[Delivery], str]] = {
    "text": _text,
    "json": lambda delivery: as_json(delivery.model_dump_json(indent=2, ensure_ascii=True)),
    "markdown": _markdown,
    "html": lambda delivery: page("delivery.html", delivery=delivery, lists=delivery_sections(delivery)),
}
