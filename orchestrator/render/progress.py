"""The live view of a review: a row for each lens, probe and finding."""

from collections import defaultdict

from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from rebut.core.events import Event
from rebut.render.text import COLOURS
from rebut.render.words import one_line

_MOST_ROWS = 20


class Progress:
    def __init__(self) -> None:
        self._latest: dict[str, Event] = {}
        self._spinner = Spinner("dots")

    def update(self, event: Event) -> None:
        self._latest[event.key] = event

    def __rich__(self) -> Table:
        rows: dict[tuple[str, str], list[str]] = defaultdict(list)
        for event in list(self._latest.values()):  # a copy, as the review's thread adds to it
            rows[event.kind, event.name].append(event.status)
        table = Table.grid(padding=(0, 1))
        if not rows:
            table.add_row(self._spinner, "reading the change")
        findings = [row for row in rows if row[0] == "finding"]
        scrolled_off = findings[: max(0, len(rows) - _MOST_ROWS)]
        for (kind, name), statuses in rows.items():
            if (kind, name) not in scrolled_off:
                mark = self._spinner if "started" in statuses else "·"
                table.add_row(
                    mark, _status(kind, statuses), Text(one_line(name), no_wrap=True, overflow="ellipsis")
                )
        return table


def _status(kind: str, statuses: list[str]) -> Text:
    if running := statuses.count("started"):
        verb = {"lens": "reading", "probe": "running", "finding": "refuting"}[kind]
        return Text(f"{verb} {len(statuses) - running}/{len(statuses)}" if len(statuses) > 1 else verb, "dim")
    worst = next((status for status in ("failed", "found") if status in statuses), statuses[0])
    return Text(worst, COLOURS.get(worst, ""))
