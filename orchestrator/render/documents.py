"""The record of a check on a document, as text and as JSON."""

from collections.abc import Callable

from rebut.core.documents.records import ConvergeRecord, PriorArtRecord, Record, SourcesRecord
from rebut.render.text import finding_lines, section_lines
from rebut.render.words import as_json, counted, inert, one_line, usage_line


def document_text(record: Record) -> str:
    lines = [f"rebut: {one_line(record.document)}"]
    for finding in record.findings:
        lines += ["", *(line.plain for line in finding_lines(finding, None))]
    for title, items in (sections(record) | {"Gaps": record.gaps}).items():
        lines += [line.plain for line in section_lines(title, items, None)] if items else []
    if isinstance(record, ConvergeRecord) and record.diff:
        # The bar keeps a CI system from obeying a line of the document.
        rows = [f"│ {row}" for row in inert(record.diff).removesuffix("\n").split("\n")]
        lines += ["", revision_line(record), *rows]
    return "\n".join([*lines, "", record.summary, usage_line(record.usage), ""])


def revision_line(record: ConvergeRecord) -> str:
    if record.written:
        return f"The revision, written to {one_line(record.written)}"
    return (
        "A proposed revision; the document is unchanged. To keep it, run again with --to FILE or --in-place"
    )


def sections(record: Record) -> dict[str, list[str]]:
    """What was done beside the findings and the gaps, by title."""
    if isinstance(record, SourcesRecord):
        return {
            "Verified": [
                f"line {claim.line}: {claim.text} ({claim.source}: {claim.quote})"
                for claim in record.claims
                if claim.verdict == "verified"
            ],
            "Read in part": list(
                dict.fromkeys(f"{c.source}: {c.missing}" for c in record.claims if c.missing)
            ),
            "Not checked, as they bear no load": record.not_checked,
            "Not fetched, as no claim rests on them": [
                f"line {one.line}: {one.source} ({one.reason})" for one in record.unused_sources if one.reason
            ],
        }
    if isinstance(record, PriorArtRecord):
        return {
            f"Searched for the claim at line {claim.line} ({claim.verdict}), {number} of {len(record.claims)}": [
                f"the claim: {claim.text}",
                *(
                    f'{s.index}, "{s.query}": {s.error or counted(s.results, "result")}'
                    for s in claim.searches
                ),
                *(f"close, and cited: {w.title}" for w in claim.works if w.verdict == "cited-relevant"),
            ]
            for number, claim in enumerate(record.claims, 1)
        }
    assert isinstance(record, ConvergeRecord)
    return {
        f"Round {number}": [
            f"{counted(one.open, 'blocker')} open, {one.new} new; {counted(one.edits, 'edit')}",
            *(f"{f.state}, {f.severity}, from {', '.join(f.lenses)}: {f.title}" for f in one.findings),
            *(f"declined: {reason}" for reason in one.declined),
        ]
        for number, one in enumerate(record.rounds, 1)
    }


DOCUMENT_FORMATS: dict[str, Callable[[Record], str]] = {
    "text": document_text,
    "json": lambda record: as_json(record.model_dump_json(indent=2, ensure_ascii=True)),
}
