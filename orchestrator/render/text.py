"""The report for a terminal."""

import textwrap
from collections.abc import Iterator

from rich.text import Text

from rebut.core.schemas import Finding, Report
from rebut.render.words import counted, inert, one_line, output_tail, place, sections, usage_line

COLOURS = {
    **dict.fromkeys(("critical", "major", "confirmed", "defects"), "red"),
    **dict.fromkeys(
        ("minor", "escalated", "unverified", "dropped", "failed", "incomplete", "needs_review"), "yellow"
    ),
    **dict.fromkeys(("clean", "refuted"), "green"),
}
_LABEL_WIDTH = 12
_OUTPUT_LINES = 8


def plain_text(report: Report) -> str:
    return styled_text(report, width=None).plain + "\n"


def styled_text(report: Report, width: int | None) -> Text:
    return Text("\n").join(_lines(report, width))


def _lines(report: Report, width: int | None) -> Iterator[Text]:
    yield Text(f"rebut: {one_line(report.target)}, {counted(len(report.files), 'file')}", "dim")
    for finding in report.standing:
        yield Text()
        yield from finding_lines(finding, width)
    for title, items in sections(report).items():
        yield from section_lines(title, items, width)
    yield Text()
    yield Text(report.summary, f"bold {COLOURS[report.outcome]}")
    yield Text(usage_line(report.usage), "dim")


def finding_lines(finding: Finding, width: int | None) -> Iterator[Text]:
    badge = finding.severity.upper() + (" · ESCALATED" if finding.state == "escalated" else "")
    yield Text.assemble((badge, f"bold {COLOURS[finding.severity]}"), " ", (one_line(finding.title), "bold"))
    about = one_line(f"{', '.join(finding.lenses)} · {finding.id}")
    yield Text.assemble("  at ", (one_line(place(finding)), "cyan"), (f" · {about}", "dim"))
    for row in finding.diff:
        style = {"+": "green", "-": "red"}.get(row.mark, "") + (" bold" if row.cited else " dim")
        yield Text(
            f"  {'>' if row.cited else ' '} {row.number:>5} {row.mark} {inert(row.text)}".rstrip(),
            style.strip(),
        )
    yield from _field("Scenario", finding.scenario, width)
    for title in finding.other_titles:
        yield from _field("Also", title, width)
    yield from _field("Fix", finding.fix, width)
    yield from _field("Evidence", f"{finding.evidence}: {finding.reason}", width)
    if finding.reproduction:
        transcript = f"$ {finding.reproduction.command}\n{output_tail(finding, _OUTPUT_LINES)}"
        for line in inert(transcript).split("\n"):
            yield Text(f"{'':{_LABEL_WIDTH}}│ {line}".rstrip(), "dim")
        yield from _field("Replay", f"rebut replay {finding.id}", width)


def _field(label: str, text: str, width: int | None) -> Iterator[Text]:
    # Later lines get a bar: CI systems obey a line that starts with a command, however far it is indented.
    lines = [
        line
        for paragraph in inert(text).strip().split("\n")
        for line in _wrapped(paragraph, width, _LABEL_WIDTH)
    ]
    for number, line in enumerate(lines if text.strip() else []):
        guard = "│ " if number and line.lstrip().startswith("::") else ""
        yield Text.assemble((f"  {'' if number else label}".ljust(_LABEL_WIDTH), "bold"), guard + line)


def section_lines(title: str, items: list[str], width: int | None) -> Iterator[Text]:
    yield Text()
    yield Text(title, "bold")
    for item in items:
        yield Text("  - " + "\n    ".join(_wrapped(one_line(item), width, 4)))


def _wrapped(text: str, width: int | None, indent: int) -> list[str]:
    if not width:
        return [text]
    return textwrap.wrap(text, max(20, width - indent), break_on_hyphens=False) or [""]
