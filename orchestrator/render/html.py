"""The report as one page that needs no script, font or network."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rebut.core.schemas import Report
from rebut.render.words import inert, place, usage_line

if TYPE_CHECKING:
    import jinja2

MOST_FILE_ROWS = 500
MOST_TIMELINE_ROWS = 400


class _Bar(NamedTuple):
    kind: str
    label: str
    left: float
    width: float
    seconds: float


def html(report: Report) -> str:
    return page("review.html", report=report)


def page(template: str, **values: object) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rebut.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: inert(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "place": place,
        "usage_line": usage_line,
        "funnel": _funnel,
        "bars": _bars,
        "readers": _readers,
    }
    templates.globals |= {"most_files": MOST_FILE_ROWS, "most_bars": MOST_TIMELINE_ROWS}
    return templates


def _funnel(report: Report) -> dict[str, int]:
    cited = [finding for finding in report.findings if finding.evidence]
    return {
        "Proposed": sum(len(finding.accounts()) for finding in report.findings),
        "Cited": sum(len(finding.accounts()) for finding in cited),
        "Distinct": len(cited),
        "Confirmed": len(report.confirmed),
        "Reproduced": sum(finding.evidence == "reproduced" for finding in report.confirmed),
    }


def _readers(report: Report) -> list[str]:
    return list(dict.fromkeys(lens for file in report.files for lens in file.lenses))


def _bars(report: Report) -> list[_Bar]:
    titles = {finding.id: finding.title for finding in report.findings}
    whole = max([report.usage.seconds, 0.01, *(span.end for span in report.timeline)])
    bars = []
    for span in report.timeline:
        kind, subject, *_ = [*span.label.split("/"), ""]
        seconds = span.end - span.start
        bars.append(
            _Bar(kind, titles.get(subject, subject), 100 * span.start / whole, 100 * seconds / whole, seconds)
        )
    return bars
