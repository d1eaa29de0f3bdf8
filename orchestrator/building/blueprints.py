"""Drafts, checks, freezes and revises a blueprint."""

import asyncio
import getpass
import os
import re
from pathlib import Path
from typing import Unpack

from rebut.api import run_blocking
from rebut.core.blueprint import faults_of, is_blueprint, parse_blueprint, require_bare_log
from rebut.core.building import BlueprintRecord
from rebut.core.documents import Document, read_document
from rebut.core.documents.records import ConvergeRecord
from rebut.core.errors import UsageError
from rebut.core.freeze import BLUEPRINT_FILE, require_known_format, seal_of
from rebut.core.git import Git
from rebut.core.revisions import frozen, last_frozen, remember, require_intact, split_log
from rebut.core.schemas import Usage
from rebut.documents import drafts_of, open_desk, run_on_desk
from rebut.documents.options import DocumentOptions
from rebut.documents.saving import check_destination, write_whole
from rebut.options import MAX_BRIEF_CHARS, StrPath, brief_of

_UNREVIEWED = "without review rounds"


async def ablueprint(
    source: StrPath, *, to: StrPath | None = None, **options: Unpack[DocumentOptions]
) -> BlueprintRecord:
    """From a request, a document or an unfrozen blueprint. At a stalemate it is saved unfrozen."""
    given = await asyncio.to_thread(read_blueprint, source) if _is_path(source) else None
    request = given.text if given else str(source).strip().encode(errors="replace").decode()
    if not request or len(request) > (4 if given else 1) * MAX_BRIEF_CHARS:
        raise UsageError("the request is empty or too long; say what to build, or name a shorter document")
    text = request if given and is_blueprint(request) else ""
    if given and text:
        _require_unfrozen(given)
    document, is_new = _destination(given, request, to, is_draft=bool(text))
    text, review, usage = await _work(document, "" if text else request, text, options, draft=not text)
    assert review
    if review.was_cut_short:
        return _unsaved(_record(document, text, review, usage), text, f"Not written. {review.summary}")
    if review.converged:
        text = frozen(text, "", _who(document), f"Frozen after {len(review.rounds)} review rounds")
    _save(document, text, new=is_new)
    return _record(document, text, review, usage)


async def arevise(
    blueprint: StrPath = BLUEPRINT_FILE,
    *,
    why: str,
    source: StrPath | None = None,
    by: str | None = None,
    review: bool = True,
    **options: Unpack[DocumentOptions],
) -> BlueprintRecord:
    """The new text is `source`, or the file's own if that was edited, or else a model's answer to `why`."""
    document = await asyncio.to_thread(read_blueprint, blueprint)
    why = why.strip().encode(errors="replace").decode()
    if not 0 < len(why) <= 2000:
        raise UsageError("a revision needs its reason, of at most 2,000 characters; give it with --why")
    if not (earlier := last_frozen(document)):
        cure = (
            "restore it, and give the new text with --from" if seal_of(document.text) else "freeze it first"
        )
        raise UsageError(f"no frozen version of {document.name} is known; {cure}")
    check_destination(document, None, in_place=True)
    edited = (read_blueprint(source) if source else document).text
    require_bare_log(edited)
    before, text = split_log(earlier)[0], split_log(edited)[0]
    wants_draft, rounds, usage = text == before and not source, None, Usage()
    if not wants_draft:
        parse_blueprint(text)
    if wants_draft or review:
        text, rounds, usage = await _work(document, why, text, options, draft=wants_draft, review=review)
    if rounds and not rounds.converged:
        summary = f"Not revised: {document.name} is as it was. {rounds.summary}"
        return _unsaved(_record(document, text, rounds, usage), text, summary)
    if split_log(text)[0] == before:
        raise UsageError(f"the revision changes nothing in {document.name}; say what to change in --why")
    parse_blueprint(text)
    text = frozen(text, earlier, by or _who(document), why if review else f"{why} ({_UNREVIEWED})")
    _save(document, text, new=False)
    return _record(document, text, rounds, usage)


def blueprint(
    source: StrPath, *, to: StrPath | None = None, **options: Unpack[DocumentOptions]
) -> BlueprintRecord:
    return run_blocking(ablueprint(source, to=to, **options))


def revise(
    blueprint: StrPath = BLUEPRINT_FILE,
    *,
    why: str,
    source: StrPath | None = None,
    by: str | None = None,
    review: bool = True,
    **options: Unpack[DocumentOptions],
) -> BlueprintRecord:
    return run_blocking(arevise(blueprint, why=why, source=source, by=by, review=review, **options))


def freeze(blueprint: StrPath = BLUEPRINT_FILE) -> BlueprintRecord:
    """Freezes a blueprint that traces, with no model. Its log says that it was not reviewed."""
    document = read_blueprint(blueprint)
    _require_unfrozen(document)
    parse_blueprint(document.text)
    text = frozen(document.text, "", _who(document), f"Frozen {_UNREVIEWED}")
    _save(document, text, new=False)
    return _record(document, text, None, Usage())


def check_blueprint(blueprint: StrPath = BLUEPRINT_FILE) -> BlueprintRecord:
    """Raises UsageError unless it traces and, if it was frozen, is unchanged."""
    document = read_blueprint(blueprint)
    if seal_of(document.text) or last_frozen(document):
        require_intact(document)
    parse_blueprint(document.text)
    return _record(document, document.text, None, Usage())


def read_blueprint(path: StrPath) -> Document:
    document = read_document(path)
    require_known_format(document.text, document.name)
    return document


def _destination(
    given: Document | None, request: str, to: StrPath | None, *, is_draft: bool
) -> tuple[Document, bool]:
    """Where the blueprint goes, and whether that file is new. A draft is worked on in place."""
    file = Path(to).expanduser().absolute() if to else None
    if given and is_draft and (file is None or file.resolve() == given.file):
        check_destination(given, None, in_place=True)
        return given, False
    file = file or (given.root if given else Path.cwd()) / BLUEPRINT_FILE
    if os.path.lexists(file):
        raise UsageError(f"{file} exists; name a new file with --to, or run rebut blueprint revise on it")
    _require_unfrozen(document := read_document(file, request))
    check_destination(document, file, in_place=False)
    return document, True


async def _work(
    document: Document, request: str, text: str, options: DocumentOptions, *, draft: bool, review: bool = True
) -> tuple[str, ConvergeRecord | None, Usage]:
    request = "\n\n".join(filter(None, [request, brief_of(options)]))
    start = {"request": request, "text": text, "wants_draft": draft, "wants_review": review}
    async with open_desk(document.file, options, document.text) as desk, drafts_of(desk) as drafts:
        state = await run_on_desk("blueprint", desk, {**start, "drafts": drafts})
    return state["text"], state.get("record"), desk.budget.usage()


def _is_path(source: StrPath) -> bool:
    """One word with a slash or a suffix is a file's name, so that a mistyped one is not taken for a request."""
    if not isinstance(source, str):
        return True
    is_file = os.path.isfile(source)  # noqa: PTH113 (no name makes it raise)
    return "\n" not in source and (is_file or bool(re.fullmatch(r"\S*(/\S*|\.\w+)", source[:4096])))


def _require_unfrozen(document: Document) -> None:
    if seal_of(document.text) or last_frozen(document):
        raise UsageError(
            f"{document.name} has been frozen; change it with rebut blueprint revise, or name a new file"
        )


def _who(document: Document) -> str:
    git = document.git or Git(document.root)
    return git.text("config", "user.name", ok=(0, 1)) or getpass.getuser()


def _save(document: Document, text: str, *, new: bool) -> None:
    if new:
        write_whole(document.file, text.encode())
    else:
        write_whole(document.file, document.as_saved(text), replacing=document.saved)
    if seal_of(text):
        remember(document, text)


def _unsaved(record: BlueprintRecord, text: str, summary: str) -> BlueprintRecord:
    return record.model_copy(update={"summary": summary, "unsaved": text})


def _record(document: Document, text: str, review: ConvergeRecord | None, usage: Usage) -> BlueprintRecord:
    items = [] if faults_of(text) else parse_blueprint(text).items
    log, name = split_log(text)[1], document.name
    if seal_of(text):
        summary = f"Frozen: {name}, version {len(log)}. Build it with: rebut build {name}"
    elif review:
        summary = f"Not frozen. {review.summary} Mend the draft in {name}, then run: rebut blueprint {name}"
    else:
        summary = f"{name} traces, and is not frozen."
    return BlueprintRecord(
        outcome=review.outcome if review else "clean",
        summary=summary,
        document=name,
        findings=review.findings if review else [],
        gaps=review.gaps if review else [],
        usage=usage,
        frozen=bool(seal_of(text)),
        sha256=seal_of(text),
        items=[f"{i.id}: {i.title}" + (f" (after {', '.join(i.after)})" if i.after else "") for i in items],
        revisions=log,
        rounds=review.rounds if review else [],
    )
