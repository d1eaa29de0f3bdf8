"""Builds a frozen blueprint on top of HEAD. Only the finished branch goes into the repository."""

import asyncio
import importlib
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

from rebut.api import open_review, run_blocking
from rebut.building.blueprints import read_blueprint
from rebut.building.branches import Branch
from rebut.core.bench.bench import to_the_end
from rebut.core.blueprint import Blueprint, parse_blueprint
from rebut.core.building import BuildRecord, ItemRecord
from rebut.core.delivery import Tests
from rebut.core.documents import Document, read_document
from rebut.core.documents.records import outcome_of
from rebut.core.errors import UsageError
from rebut.core.freeze import BLUEPRINT_FILE, seal_of
from rebut.core.revisions import require_intact
from rebut.core.snapshot import Target, UnreadableError
from rebut.core.snapshot.history import History, with_file
from rebut.graphs.running import run_graph
from rebut.graphs.site import Site
from rebut.lenses.catalog import probes_at
from rebut.options import Options, Request, StrPath, make_request

_MOST_AT_FULL_WIDTH = 4


def build(
    blueprint: StrPath = BLUEPRINT_FILE, *, branch: str | None = None, **options: Unpack[Options]
) -> BuildRecord:
    return run_blocking(abuild(blueprint, branch=branch, **options))


async def abuild(
    blueprint: StrPath = BLUEPRINT_FILE, *, branch: str | None = None, **options: Unpack[Options]
) -> BuildRecord:
    """Builds each item test-first, through both rings, and commits those that converge to a new branch."""
    document = await asyncio.to_thread(read_blueprint, blueprint)
    plan, request = await asyncio.to_thread(_prepare, document, options)
    destination = await asyncio.to_thread(Branch, request.git, document, branch)
    async with open_review(request, options) as (review, models):
        for role in ("finder", "refuter"):
            models.agents(role)  # raises now what a review would report only after the coders were paid
        coders, checkers = models.agents("coder"), models.agents("checker")
        critic = models.critic(coders)
        risky = [item.id for item in plan.items if item.high_risk]
        if risky and not critic and request.settings.critic != "none":
            raise UsageError(
                f"{', '.join(risky)} is high-risk, so a model of another family must review it; "
                "name one with --critic MODEL, or waive that with --critic none"
            )
        snapshot = review.bench.snapshot
        history = History(snapshot.head.objects, snapshot.commits.partition("..")[0])
        await asyncio.to_thread(_commit_blueprint, history, document)
        items = {item.id: ItemRecord(id=item.id, title=item.title) for item in plan.items}
        site = Site(plan, history, replace(review, critic=critic), coders, checkers, items)
        state = await run_graph(
            lambda: importlib.import_module("rebut.graphs.build").build_graph(), site, {"gap": ""}
        )
        published = None
        if any(item.commit for item in items.values()):
            unfinished = bool(_gaps(site, state))
            published = await to_the_end(lambda: destination.publish(history, unfinished=unfinished))
    notes = _notes(request, document, waived=[] if critic else risky)
    return _record(site, state, document, published, notes)


def _prepare(document: Document, options: Options) -> tuple[Blueprint, Request]:
    if not document.git:
        raise UsageError(f"{document.file} is in no git repository; move it into the one to build in")
    plan = parse_blueprint(document.text)
    require_intact(document)
    if not (start := document.git.commit("HEAD")):
        raise UsageError("the repository has no commit to build on; make one first")
    request = make_request(document.root, (), options)
    settings = request.settings.without_test_budget()
    if settings.model == "none":
        raise UsageError("a build needs a model, and the model is none; name a model")
    if settings.verify == "none":
        raise UsageError("without checkers, drift from the blueprint would go unseen; pass --verify single")
    if not request.selection.lenses:
        raise UsageError("a build needs a review by a model; add a lens such as --lens correctness")
    if "concurrency" not in settings.model_fields_set:
        width = settings.concurrency * min(len(plan.items), _MOST_AT_FULL_WIDTH)
        settings = settings.model_copy(update={"concurrency": width})
    probes = list(dict.fromkeys([*probes_at(settings.depth), *request.selection.probes]))
    selection, target = request.selection._replace(probes=probes), Target(range=f"{start}..{start}")
    return plan, request._replace(target=target, settings=settings, selection=selection)


def _commit_blueprint(history: History, document: Document) -> None:
    """So that the branch says what it was built from."""
    with suppress(UnreadableError):
        if history.tree.text(document.name) == document.text:
            return
    tree = with_file(history.tree, document.name, document.text.encode())
    history.add(history.tree, tree, f"Freeze the blueprint {document.name}\n")


def _notes(request: Request, document: Document, waived: list[str]) -> list[str]:
    notes = [f"the critic was waived for {', '.join(waived)}"] if waived else []
    if not request.settings.checks:
        notes.append("no lint, type or architecture check is configured; rebut init sets up those in use")
    if request.git.run("status", "--porcelain", "--", ".", f":(exclude,literal){document.name}"):
        notes.append("it was built on HEAD, without your uncommitted changes")
    return notes


def _tests(state: dict[str, Any]) -> Tests:
    return state.get("tests") or Tests(outcome="not_run", reason=state.get("gap") or "nothing was built")


def _gaps(site: Site, state: dict[str, Any]) -> list[str]:
    gaps = [f"{item.id}: {item.reason}" for item in site.items.values() if item.status == "incomplete"]
    tests = _tests(state)
    done = any(item.status == "converged" for item in site.items.values())
    if done and tests.outcome == "not_run" and not state.get("gap"):
        gaps.append(f"the suite did not run in full on the branch: {tests.reason}")
    return [*gaps, *filter(None, [state.get("gap"), site.review.budget.spent])]


def _record(
    site: Site, state: dict[str, Any], document: Document, branch: str | None, notes: list[str]
) -> BuildRecord:
    items, budget = list(site.items.values()), site.review.budget
    done = [item for item in items if item.status == "converged"]
    tests = _tests(state)
    failures = [*state.get("failures", []), *tests.failing]
    gaps = _gaps(site, state)
    if not _is_unchanged(document):
        gaps.append(
            f"{document.name} was changed during the build, which followed the version before; build again"
        )
    stopped = [item for item in items if item.status in ("escalated", "given_up", "conflict")]
    converged = len(done) == len(items)
    satisfied = converged and tests.outcome == "passed" and not (failures or gaps)
    findings = [finding for item in done for finding in item.findings]
    ending = "Built" if satisfied else "Not done"
    where = f", on the branch {branch}" if branch else "; no branch was made"
    red = " The branch is not green." if failures else ""
    return BuildRecord(
        outcome=outcome_of(defects=stopped or failures, gaps=not satisfied, warnings=findings),
        summary=f"{ending}: {len(done)} of {len(items)} items converged{where}.{red}",
        document=document.name,
        findings=findings,
        gaps=gaps,
        usage=budget.usage(),
        sha256=seal_of(document.text),
        base=site.history.start,
        branch=branch,
        converged=converged,
        dod_satisfied=satisfied,
        items=items,
        tests=tests,
        failures=failures,
        breakers=[*site.breakers, *filter(None, [budget.spent])],
        notes=notes,
    )


def _is_unchanged(document: Document) -> bool:
    with suppress(UsageError):
        return read_document(document.file).text == document.text
    return False
