"""The record of a check on a document, or of a blueprint, a build or a chain, as text and as JSON."""

from collections.abc import Callable
from functools import singledispatch

from rebut.core.building import BlueprintRecord, BuildRecord, ChainRecord
from rebut.core.documents.records import ConvergeRecord, PriorArtRecord, Record, SourcesRecord
from rebut.render.text import finding_lines, section_lines
from rebut.render.words import as_json, counted, inert, one_line, usage_line

Sections = dict[str, list[str]]


def _text(record: Record) -> str:
    lines = [f"rebut: {one_line(record.document)}"]
    for finding in record.findings:
        lines += ["", *(line.plain for line in finding_lines(finding, None))]
    for title, items in (sections(record) | {"Gaps": record.gaps}).items():
        lines += [line.plain for line in section_lines(title, items, None)] if items else []
    if isinstance(record, ConvergeRecord) and record.diff:
        lines += ["", _revision_title(record), *quoted(record.diff)]
    if isinstance(record, BlueprintRecord) and record.unsaved:
        lines += ["", "The draft, which was not saved", *quoted(record.unsaved)]
    lines += ["", one_line(record.summary)]
    if isinstance(record, BuildRecord):
        flags = f"converged: {record.converged}; dod_satisfied: {record.dod_satisfied}".lower()
        lines.append(f"{flags}; whether it is the right thing needs a person's confirmation.")
    return "\n".join([*lines, usage_line(record.usage), ""])


def quoted(text: str) -> list[str]:
    """The bar keeps a CI system or a model from obeying a line of a document."""
    return [f"│ {row}" for row in inert(text).removesuffix("\n").split("\n")]


def _revision_title(record: ConvergeRecord) -> str:
    if record.written:
        return f"The revision, written to {one_line(record.written)}"
    if record.was_cut_short:
        return "The revision so far; nothing was written"
    return (
        "A proposed revision; the document is unchanged. To keep it, run again with --to FILE or --in-place"
    )


@singledispatch
def sections(record: Record) -> Sections:
    """What was done beside the findings and the gaps, by title."""
    return {}


@sections.register
def _sources(record: SourcesRecord) -> Sections:
    return {
        "Verified": [
            f"line {claim.line}: {claim.text} ({claim.source}: {claim.quote})"
            for claim in record.claims
            if claim.verdict == "verified"
        ],
        "Read in part": list(dict.fromkeys(f"{c.source}: {c.missing}" for c in record.claims if c.missing)),
        "Not checked, as they bear no load": record.not_checked,
        "Not fetched, as no claim rests on them": [
            f"line {one.line}: {one.source} ({one.reason})" for one in record.unused_sources if one.reason
        ],
    }


@sections.register
def _prior_art(record: PriorArtRecord) -> Sections:
    return {
        f"Searched for the claim at line {claim.line} ({claim.verdict}), {number} of {len(record.claims)}": [
            f"the claim: {claim.text}",
            *(f'{s.index}, "{s.query}": {s.error or counted(s.results, "result")}' for s in claim.searches),
            *(f"close, and cited: {w.title}" for w in claim.works if w.verdict == "cited-relevant"),
        ]
        for number, claim in enumerate(record.claims, 1)
    }


@sections.register
def _converge(record: ConvergeRecord) -> Sections:
    return {
        f"Round {number}": [
            f"{counted(one.open, 'blocker')} open, {one.new} new; {counted(one.edits, 'edit')}",
            *(f"{f.state}, {f.severity}, from {', '.join(f.lenses)}: {f.title}" for f in one.findings),
            *(f"declined: {reason}" for reason in one.declined),
        ]
        for number, one in enumerate(record.rounds, 1)
    }


@sections.register
def _blueprint(record: BlueprintRecord) -> Sections:
    return {"Plan": record.items, "Revisions": record.revisions}


@sections.register
def _build(record: BuildRecord) -> Sections:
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
        "On the branch": [] if record.tests.outcome == "not_run" else [record.tests.tally, *record.failures],
        "Breakers": record.breakers,
        "Notes": record.notes,
    }


@sections.register
def _chain(record: ChainRecord) -> Sections:
    return {
        "Steps": [
            f"{link.step}, {link.status.replace('_', ' ')}"
            + (f": {link.summary}" if link.summary else "")
            + (f" → {link.output}" if link.output else "")
            for link in record.steps
        ]
    }


RECORD_FORMATS: dict[str, Callable[[Record], str]] = {
    "text": _text,
    "json": lambda record: as_json(record.model_dump_json(indent=2, ensure_ascii=True)),
}
