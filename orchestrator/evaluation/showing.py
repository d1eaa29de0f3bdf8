"""An evaluation as a table, as JSON, and as a page with a plot."""

from collections.abc import Callable

from rebut.evaluation.results import Evaluation, Figure
from rebut.render.html import page
from rebut.render.table import columns
from rebut.render.words import as_json, one_line

# Each figure's heading, and how its numbers are written.
_QUALITY = {
    "precision": ("precision", "{:.0%}"),
    "recall": ("recall", "{:.0%}"),
    "recall_by_place": ("recall, by place alone", "{:.0%}"),
    "false_alarms": ("false alarms a clean change", "{:.2f}"),
}
_EFFORT = {
    "tokens": ("tokens a case", "{:,.0f}"),
    "cost": ("cost a case", "${:.4f}"),
    "seconds": ("seconds a case", "{:.1f}"),
}


def _cell(figure: Figure | None, form: str, name: str = "") -> str:
    if figure is None:
        return "unknown" if name in _EFFORT else "-"
    value, low, high = map(form.format, (figure.value, figure.low, figure.high))
    sample = f"n={figure.of}" if name in _EFFORT else f"{figure.total:.0f}/{figure.of}"
    return f"{value} ({low} to {high}) {sample}"


def _table(evaluation: Evaluation, figures: dict[str, tuple[str, str]]) -> list[str]:
    rows = [["arm", *(heading for heading, _ in figures.values())]]
    for arm, score in evaluation.arms.items():
        rows.append([arm, *(_cell(getattr(score, name), form, name) for name, (_, form) in figures.items())])
    return [*columns(rows), ""]


def _shares(evaluation: Evaluation) -> list[str]:
    return [f"{name.capitalize()}: {_cell(figure, '{:.0%}')}" for name, figure in evaluation.shares.items()]


def text(evaluation: Evaluation) -> str:
    heading = f"{evaluation.summary} Model {evaluation.model}, depth {evaluation.depth}; intervals are 95%."
    notes = [*_shares(evaluation), *evaluation.gaps, *filter(None, [evaluation.credit])]
    lines = [one_line(heading), "", *_table(evaluation, _QUALITY), *_table(evaluation, _EFFORT)]
    return "\n".join([*lines, *map(one_line, notes)]).rstrip() + "\n"


def html(evaluation: Evaluation) -> str:
    panels = []
    for name, (heading, form) in (_QUALITY | _EFFORT).items():
        figures = {arm: getattr(score, name) for arm, score in evaluation.arms.items()}
        highest = max((figure.high for figure in figures.values() if figure), default=0)
        top = 1 if "%" in form else highest or 1
        rows = [(arm, figure, _cell(figure, form, name)) for arm, figure in figures.items()]
        panels.append(
            {"heading": heading, "top": top, "ends": (form.format(0), form.format(top)), "rows": rows}
        )
    return page("evaluation.html", evaluation=evaluation, panels=panels, shares=_shares(evaluation))


FORMATS: dict[str, Callable[[Evaluation], str]] = {
    "text": text,
    "json": lambda evaluation: as_json(evaluation.model_dump_json(indent=1)),
    "html": html,
}
