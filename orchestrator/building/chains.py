"""Runs the commands on a document in order. A step that passed on the same text and models is not run again."""

import asyncio
import importlib
import os
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, Unpack, get_args

from rebut.api import run_blocking
from rebut.building.blueprints import ablueprint, check_blueprint
from rebut.building.builds import abuild
from rebut.core.building import ChainRecord, Link
from rebut.core.documents import Document, read_document
from rebut.core.documents.cited import Cited
from rebut.core.documents.records import Record, outcome_of
from rebut.core.errors import GapError, UsageError
from rebut.core.files import read_at_most
from rebut.core.freeze import is_frozen_file
from rebut.core.limiter import Limiter
from rebut.core.schemas import Usage
from rebut.core.settings import Role, Settings
from rebut.core.store import Store, digest
from rebut.documents import aconverge, aprior_art, asources
from rebut.documents.options import DocumentOptions, document_settings
from rebut.documents.saving import save
from rebut.graphs.running import run_graph
from rebut.models import role_settings
from rebut.options import StrPath

STEPS = {"psv": "sources", "pas": "prior-art", "csr": "converge", "bc": "blueprint", "pd": "build"}
MAX_STAGES = 20
# For each step, the roles that work in it and the settings that decide its verdict.
_JUDGES: dict[str, tuple[list[Role], set[str]]] = {
    "sources": (["finder", "checker"], set()),
    "prior-art": (["finder", "checker"], {"indexes"}),
    "converge": (["finder", "refuter", "critic", "coder"], {"fail_on", "verifiers"}),
    "blueprint": (["finder", "refuter", "critic", "coder"], {"fail_on", "verifiers"}),
    "build": (list(get_args(Role)), {"fail_on", "verifiers", "depth", "lens", "verify", "min_coverage"}),
}
_ONLY_READ = {"sources", "prior-art"}


def chain(document: StrPath, steps: str | Sequence[str], **options: Unpack[DocumentOptions]) -> ChainRecord:
    return run_blocking(achain(document, steps, **options))


async def achain(
    document: StrPath, steps: str | Sequence[str], **options: Unpack[DocumentOptions]
) -> ChainRecord:
    """`steps` is as in "psv csr psv bc pd", with + between those that run side by side."""
    stages = stages_of(steps if isinstance(steps, str) else " ".join(steps))
    run = _Chain(await asyncio.to_thread(read_document, document), stages, options)
    start = {"stage": 0, "document": str(run.first.file), "links": []}
    wiring = await asyncio.to_thread(importlib.import_module, "rebut.graphs.chain")
    state = await run_graph(wiring.chain_graph, wiring.Chain(stages, run.run), start)
    names = [step for stage in stages for step in stage]
    links: list[Link] = state["links"] + [Link(step=step) for step in names[len(state["links"]) :]]
    failed = [link for link in links if link.status == "failed"]
    records = [Record.model_validate(link.record) for link in links if link.record]
    outcomes = {record.outcome for record in records}
    gaps = [gap for link in failed for gap in _gaps(link)]
    told = " ".join(f"Stopped at {link.step}: {link.summary}" for link in failed)
    return ChainRecord(
        outcome=outcome_of(defects="defects" in outcomes, gaps=failed, warnings="needs_review" in outcomes),
        summary=f"{told} Run it again to resume." if failed else f"Every step passed. {links[-1].summary}",
        document=run.first.name,
        findings=[finding for record in records for finding in record.findings],
        gaps=gaps,
        usage=run.usage(),
        steps=links,
    )


def stages_of(text: str) -> list[list[str]]:
    words = "+".join(part.strip() for part in text.lower().replace(",", " ").split("+")).split()
    stages = [[STEPS.get(name, name) for name in word.split("+")] for word in words]
    if not 1 <= len(stages) <= MAX_STAGES:
        raise UsageError(f"a chain has 1 to {MAX_STAGES} steps, such as psv csr psv bc pd")
    for stage in stages:
        if unknown := [name for name in stage if name not in STEPS.values()]:
            known = ", ".join(f"{name} ({short})" for short, name in STEPS.items())
            raise UsageError(f"unknown step {unknown[0][:40]!r}; use {known}")
        if len(stage) > 1 and sorted(stage) != sorted(_ONLY_READ):
            raise UsageError(f"{'+'.join(stage)} cannot run side by side; only sources+prior-art can")
    if ["build"] in stages[:-1]:
        raise UsageError("build makes a branch and no document, so it must be the last step")
    return stages


class _Chain:
    def __init__(self, first: Document, stages: list[list[str]], options: DocumentOptions) -> None:
        self.first, self.stages, self._options = first, stages, options
        self._used: list[Usage] = []
        self._settings = document_settings(first, options)
        self._links = Store(first.cached_under, "chains", enabled=not self._settings.no_cache)
        self._limiter, self._began = Limiter(self._settings.concurrency), time.monotonic()
        if ["build"] in stages and not first.git:
            raise UsageError(f"{first.file} is in no git repository; move it into the one to build in")
        if ["build"] in stages and ["blueprint"] not in stages and not is_frozen_file(str(first.file)):
            raise UsageError(f"{first.name} is no frozen blueprint; put blueprint (bc) before build")

    async def run(self, stage: int, step: str, document: str) -> Link:
        link = Link(step=step, status="failed", document=document, judged_by=_judges(step, self._settings))
        try:
            given = await asyncio.to_thread(read_document, document)
            # A gate is enough where a later step accounts for every claim.
            gate = step == "sources" and any(step in later for later in self.stages[stage + 1 :])
            basis = await asyncio.to_thread(_basis, step, given)
            key = digest(stage, step, gate, document, given.text, self._options.get("brief"), basis)
            earlier = self._links.get_or_refuse(key, Link)
            if earlier and earlier.status == "passed":
                if earlier.judged_by in (None, link.judged_by) and _still_stands(earlier, given):
                    earlier.judged_by = link.judged_by  # so that a change is seen from now on
                    self._links.put(key, earlier)
                    return earlier.model_copy(update={"status": "kept"})
                earlier = None
            record, link.output = await self._do(step, given, gate, earlier, self._share(stage, step))
        except (UsageError, GapError, OSError) as error:
            return link.model_copy(update={"summary": f"{error}."})
        self._used.append(record.usage)
        link.status = "failed" if record.exit_status else "passed"
        link.summary, link.record = record.summary, record.model_dump(mode="json")
        self._links.put(key, link)
        return link

    def usage(self) -> Usage:
        counts = ("calls", "input_tokens", "cached_tokens", "output_tokens", "cache_hits")
        costs = [usage.cost for usage in self._used]
        return Usage(
            **{name: sum(getattr(usage, name) for usage in self._used) for name in counts},
            seconds=round(time.monotonic() - self._began, 3),
            cost=None if None in costs else sum(filter(None, costs)),
        )

    async def _do(
        self, step: str, given: Document, gate: bool, earlier: Link | None, options: Any
    ) -> tuple[Record, str]:
        if step == "sources":
            return await asources(given.file, gate=gate, **options), ""
        if step == "prior-art":
            return await aprior_art(given.file, **options), ""
        if step == "converge":
            revised = await aconverge(given.file, **options)
            if revised.diff and not revised.exit_status:
                file = _beside(given, f"revised{given.file.suffix}", given.as_saved(revised.revision))
                revised = save(given, revised, file)
            return revised, revised.written or ""
        if step == "build":
            built = await abuild(given.file, **options)
            return built, built.branch or ""
        # A draft that ended in a stalemate is the user's to mend, and the chain goes on with it.
        mended = Path(earlier.output) if earlier and Path(earlier.output).is_file() else None
        source = mended or given.file
        if is_frozen_file(str(source)):
            return check_blueprint(source), str(source)
        file = mended or _beside(given, "blueprint.md")
        record = await ablueprint(source, to=file, **options)
        return record, str(file) if file.exists() else ""

    def _share(self, stage: int, step: str) -> dict[str, Any]:
        """The options, with what is left of the one budget, in equal parts for steps that run side by side."""
        used, width = self.usage(), len(self.stages[stage])
        options: dict[str, Any] = {"limiter": self._limiter} if width > 1 else {}
        options |= {name: value for name, value in self._options.items() if value is not None}
        spent = {
            "max_calls": used.calls,
            "max_tokens": used.input_tokens + used.output_tokens,
            "max_cost": used.cost or 0,
            "max_seconds": used.seconds,
        }
        for name, amount in spent.items():
            if limit := getattr(self._settings, name):
                options[name] = type(limit)((limit - amount) / (1 if name == "max_seconds" else width))
                if options[name] <= 0:
                    raise GapError(f"the budget ran out ({name} = {limit}) before {step}; raise it")
        return options


def _judges(step: str, settings: Settings) -> dict[str, object]:
    roles, names = _JUDGES[step]
    models = {str(role): role_settings(settings, role).model for role in roles}
    return models | settings.model_dump(mode="json", include=names)


def _basis(step: str, given: Document) -> object:
    """What a step's result rests on, beside the document."""
    if step == "sources":
        files = (Path(source.name) for source in Cited(given).plain if source.kind == "file")
        return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if given.holds(file)]
    return given.git.commit("HEAD") if given.git and step == "build" else None


def _still_stands(link: Link, given: Document) -> bool:
    """Raises UsageError for a blueprint that was changed after it was frozen."""
    if link.step == "blueprint":
        return Path(link.output).is_file() and check_blueprint(link.output).frozen
    if link.step == "build":
        return bool(given.git and given.git.commit(f"refs/heads/{link.output}"))
    return not link.output or Path(link.output).is_file()


def _beside(document: Document, ending: str, content: bytes | None = None) -> Path:
    """A file in the document's folder, where its relative links still hold: a new one, or one with `content`."""
    kind, dot, suffix = ending.partition(".")
    marks = (kind if number == 1 else f"{kind}-{number}" for number in count(1))
    files = (document.file.with_name(f"{document.file.stem}.{mark}{dot}{suffix}") for mark in marks)
    for file in files:
        if not os.path.lexists(file):
            break
        if content and not file.is_symlink() and read_at_most(file, len(content)) == content:
            break
    return file


def _gaps(link: Link) -> list[str]:
    told = Record.model_validate(link.record).gaps if link.record else [link.summary]
    return [f"{link.step}: {gap}" for gap in told]
