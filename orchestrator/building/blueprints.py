"""Drafts, checks, freezes and revises a blueprint."""

import asyncio
import getpass
import os
import re
from pathlib import Path
from typing import Unpack

from rebut.api import run_blocking
from rebut.core.blueprint import BLUEPRINT_FILE, faults_of, is_blueprint, parse_blueprint
from rebut.core.building import BlueprintRecord
from rebut.core.documents import Document, read_document
from rebut.core.documents.records import ConvergeRecord
from rebut.core.errors import UsageError
from rebut.core.freeze import seal_of
from rebut.core.git import Git
from rebut.core.revisions import frozen, last_frozen, remember, require_intact, split_log
from rebut.core.schemas import Usage
from rebut.documents import drafts_of, open_desk, run_on_desk
from rebut.documents.options import DocumentOptions, brief_of
from rebut.documents.saving import check_destination, replace_file
from rebut.options import MAX_BRIEF_CHARS, StrPath

_UNREVIEWED = "without review rounds"


async def ablueprint(
    source: StrPath, *, to: StrPath | None = None, **options: Unpack[DocumentOptions]
) -> BlueprintRecord:
    """From a request, a document or an unfrozen blueprint. One that does not converge is saved unfrozen."""
    given = await asyncio.to_thread(read_document, source) if _is_path(source) else None
    request = given.text if given else str(source).strip().encode(errors="replace").decode()
    if not request or len(request) > (4 if given else 1) * MAX_BRIEF_CHARS:
        raise UsageError("the request is empty or too long; say what to build, or name a shorter document")
    text = request if given and is_blueprint(request) else ""
    if given and text:
        _require_unfrozen(given)
    file = Path(to).expanduser().absolute() if to else None
    in_place = bool(given and text and (file is None or file.resolve() == given.file))
    if given and in_place:
        document = given
    else:
        file = file or (given.root if given else Path.cwd()) / BLUEPRINT_FILE
        if os.path.lexists(file):
            raise UsageError(f"{file} exists; name a new file with --to, or run rebut blueprint revise on it")
        _require_unfrozen(document := read_document(file, request))
    check_destination(document, None if in_place else file, in_place=in_place)
    text, review, usage = await _work(document, "" if text else request, text, not text, True, options)
    assert review
    if review.converged:
        text = frozen(text, "", _who(document), f"Frozen after {len(review.rounds)} review rounds")
    _save(document, text, new=not in_place)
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
    document = await asyncio.to_thread(read_document, blueprint)
    why = why.strip().encode(errors="replace").decode()
    if not 0 < len(why) <= 2000:
        raise UsageError("a revision needs its reason, of at most 2,000 characters; give it with --why")
    if not (earlier := last_frozen(document)):
        cure = (
            "restore it, and give the new text with --from" if seal_of(document.text) else "freeze it first"
        )
        raise UsageError(f"no frozen version of {document.name} is known; {cure}")
    check_destination(document, None, in_place=True)
    before, text = split_log(earlier)[0], split_log((read_document(source) if source else document).text)[0]
    wants_draft, rounds, usage = text == before and not source, None, Usage()
    if not wants_draft:
        parse_blueprint(text)
    if wants_draft or review:
        text, rounds, usage = await _work(document, why, text, wants_draft, review, options)
    if rounds and not rounds.converged:
        summary = f"Not revised: {document.name} is as it was. {rounds.summary}"
        return _record(document, text, rounds, usage).model_copy(update={"summary": summary})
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
    document = read_document(blueprint)
    _require_unfrozen(document)
    parse_blueprint(document.text)
    text = frozen(document.text, "", _who(document), f"Frozen {_UNREVIEWED}")
    _save(document, text, new=False)
    return _record(document, text, None, Usage())


def check_blueprint(blueprint: StrPath = BLUEPRINT_FILE) -> BlueprintRecord:
    """Raises UsageError unless it traces and, if it was frozen, is unchanged."""
    document = read_document(blueprint)
    if seal_of(document.text) or last_frozen(document):
        require_intact(document)
    parse_blueprint(document.text)
    return _record(document, document.text, None, Usage())


async def _work(
    document: Document, request: str, text: str, draft: bool, review: bool, options: DocumentOptions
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
        with document.file.open("xb") as file:
            file.write(text.encode())
    else:
        replace_file(document, document.as_saved(text))
    if seal_of(text):
        remember(document, text)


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
