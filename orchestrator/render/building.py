"""The record of a blueprint, a build or a chain, as text and as JSON."""

from collections.abc import Callable

from rebut.core.building import BlueprintRecord, BuildRecord, ChainRecord
from rebut.core.documents.records import Record
from rebut.render.documents import DOCUMENT_FORMATS
from rebut.render.text import finding_lines, section_lines
from rebut.render.words import counted, one_line, usage_line


def building_text(record: Record) -> str:
    lines = [f"rebut: {one_line(record.document)}"]
    for finding in record.findings:
        lines += ["", *(line.plain for line in finding_lines(finding, None))]
    for title, items in (sections(record) | {"Gaps": record.gaps}).items():
        lines += [line.plain for line in section_lines(title, items, None)] if items else []
    lines += ["", one_line(record.summary)]
    if isinstance(record, BuildRecord):
        flags = f"converged: {record.converged}; dod_satisfied: {record.dod_satisfied}".lower()
        lines.append(f"{flags}; whether it is the right thing needs a person's confirmation.")
    return "\n".join([*lines, usage_line(record.usage), ""])


def sections(record: Record) -> dict[str, list[str]]:
    """What was done beside the findings and the gaps, by title."""
    if isinstance(record, BlueprintRecord):
        return {"Plan": record.items, "Revisions": record.revisions}
    if isinstance(record, ChainRecord):
        return {
            "Steps": [
                f"{link.step}, {link.status.replace('_', ' ')}"
                + (f": {link.summary}" if link.summary else "")
                + (f" → {link.output}" if link.output else "")
                for link in record.steps
            ]
        }
    assert isinstance(record, BuildRecord)
    tests = record.tests
    tally = f"{tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped"
    return {
        "Items": [
            f"{item.id} ({item.title}): {item.status.replace('_', ' ')}, {counted(len(item.rounds), 'round')}"
            + (f", commit {item.commit[:10]}" if item.commit else "")
            + (f": {item.reason}" if item.reason else "")
            for item in record.items
        ],
        "Dispositions": [
            f"{item.id}, {entry.title}: {entry.answer}, {'accepted' if entry.accepted else 'not accepted'}"
            for item in record.items
            for entry in item.dispositions
        ],
        "On the branch": [] if tests.outcome == "not_run" else [tally, *record.failures],
        "Breakers": record.breakers,
        "Notes": record.notes,
    }


BUILDING_FORMATS: dict[str, Callable[[Record], str]] = DOCUMENT_FORMATS | {"text": building_text}
