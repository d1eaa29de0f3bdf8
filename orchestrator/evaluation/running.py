"""Runs a suite. The arms other than the plain prompt are readings of one review, so they share its calls."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from rebut.api import review_in
from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.errors import GapError, UsageError
from rebut.core.limiter import Limiter
from rebut.core.schemas import Finding, Report
from rebut.core.settings import Settings, load_settings
from rebut.core.store import Store, digest
from rebut.evaluation.alone import plain_review, shown_diff, try_comment
from rebut.evaluation.judging import judge
from rebut.evaluation.results import Arm, CaseResult, Evaluation, Reading, Spent
from rebut.evaluation.scoring import score
from rebut.evaluation.spending import Meter, added
from rebut.evaluation.suite import Case, Suite, open_change
from rebut.graphs.context import Context
from rebut.lenses.catalog import Selection, select
from rebut.models import open_models
from rebut.options import Options, make_request


async def evaluate(suite: Suite, options: Options, on_case: Callable[[CaseResult], None]) -> Evaluation:
    settings = load_settings(Path.cwd(), options, lambda _: None)
    if settings.model == "none" or not select(settings, {}).lenses:
        raise UsageError("an evaluation compares models, and runs no probe; name a model and its lenses")
    budget, limiter = Budget(settings), Limiter(settings.concurrency)
    arms: list[Arm] = ["plain", "lenses", "refuters", "reproduction"]
    async with open_models(settings, Path.cwd(), budget, limiter) as models:  # fails before any case starts
        models.agents("refuter")
        arms += ["critic"] if models.critic(models.agents("finder")) and options.get("critic") else []
    # A checkout's own settings say how its tests run, and not how it is reviewed.
    alike = settings.model_dump(include={"model", "depth", "lens", "verifiers", "shard_tokens"})
    run = _Run(options | alike | {"max_findings": settings.findings_a_shard}, settings, arms, budget, limiter)  # type: ignore[arg-type]
    open_cases = asyncio.Semaphore(settings.concurrency)

    async def one(case: Case) -> CaseResult:
        async with open_cases:
            on_case(result := await run.case(case))
            return result

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(one(case)) for case in suite.cases]
    return score([task.result() for task in tasks], arms, settings, suite.credit)


class _Sharing(Context):
    """The review with the critic takes over the verdicts on findings that the critic left as they were."""

    async def verify(self, shard: int, finding: Finding) -> Finding:
        return await self.once(self._verify, shard, finding.model_dump_json())

    async def _verify(self, shard: int, finding: str) -> Finding:
        return await super().verify(shard, Finding.model_validate_json(finding))


@dataclass(frozen=True)
class _Run:
    options: Options
    settings: Settings
    arms: list[Arm]
    budget: Budget
    limiter: Limiter

    async def case(self, case: Case) -> CaseResult:
        result = CaseResult(
            id=case.id, repo=case.repo.name, kind=case.kind, origin=case.origin, defects=case.defects, arms={}
        )
        gap = ""
        try:
            request = await asyncio.to_thread(make_request, case.repo, (), self.options)
            async with open_change(request, case.range, case.base_patch, case.head_patch) as bench:
                result.diff = await asyncio.to_thread(shown_diff, bench.snapshot)
                if not result.diff:
                    raise GapError("there is no changed text to read")
                parts = [part(bench, case, result) for part in (self._plain, self._review)]
                for ending in await asyncio.gather(*parts, return_exceptions=True):
                    if isinstance(ending, BaseException):
                        raise ending
        except (GapError, UsageError) as error:
            gap = str(error)
        result.arms = {arm: result.arms.get(arm) or Reading(gap=gap) for arm in self.arms}
        return result

    def _meter(self, bench: Bench, case: Case) -> Meter:
        records = Store(bench.snapshot.root, "spending", enabled=not self.settings.no_cache)
        settings = self.settings.model_dump(
            include={"model", "critic", "roles", "depth", "lens", "verifiers"}
        )
        return Meter(self.budget, records, digest(case.id, settings))

    async def _plain(self, bench: Bench, case: Case, result: CaseResult) -> None:
        meter = self._meter(bench, case)
        async with open_models(bench.settings, bench.snapshot.root, meter, self.limiter) as models:
            findings = await plain_review(models.agents("finder"), bench.snapshot, result.diff)
        result.arms["plain"] = await _reading(bench, case, findings, meter.stage("plain", findings), "")

    async def _review(self, bench: Bench, case: Case, result: CaseResult) -> None:
        meter, arms = self._meter(bench, case), result.arms
        async with open_models(bench.settings, bench.snapshot.root, meter, self.limiter) as models:
            context = _Sharing(
                bench=bench,
                selection=Selection(select(self.settings, {}).lenses, []),
                budget=meter,
                agents=models.agents("finder"),
                refuters=models.agents("refuter"),
                critic=None,
                missing_model="",
                notify=lambda _: None,
                dismissals={},
            )
            shards = range(len(await context.shards()))
            searches = await asyncio.gather(
                *(context.find(n, lens) for n in shards for lens in context.finders)
            )
            finding = meter.stage("lenses", [f for search in searches for f in search.findings])
            report = await review_in(context)
            spent = added(finding, meter.stage("refuters", report.findings))
            cited = [f for f in report.findings if f.evidence]
            arms["lenses"] = await _reading(bench, case, cited, finding, _unread(report))
            kept = [judged for judged in arms["lenses"].findings if judged.finding.state == "confirmed"]
            gap = _unread(report) or _unverified(report)
            arms["refuters"] = Reading(gap=gap, findings=kept, spent=spent)
            shown = [judged for judged in kept if judged.finding.evidence == "reproduced"]
            arms["reproduction"] = Reading(gap=gap or await _cannot_run(bench), findings=shown, spent=spent)
            if "critic" in self.arms:
                report = await review_in(replace(context, critic=models.critic(context.agents)))
                spent = added(spent, meter.stage("critic", report.findings))
                gap = _unread(report) or _unverified(report)
                arms["critic"] = await _reading(bench, case, report.confirmed, spent, gap)
            result.comments = await asyncio.gather(*(try_comment(context, one) for one in case.comments))


async def _reading(
    bench: Bench, case: Case, findings: list[Finding], spent: Spent | None, gap: str
) -> Reading:
    return Reading(gap=gap, findings=[await judge(bench, case, finding) for finding in findings], spent=spent)


def _unread(report: Report) -> str:
    failed = [f"{entry.lens}: {entry.reason}" for entry in report.coverage if entry.status == "failed"]
    failed += [f"{file.file} was not read: {file.reason}" for file in report.files if file.status == "unread"]
    return next(iter(failed), "")


def _unverified(report: Report) -> str:
    return next((finding.reason for finding in report.findings if finding.state == "unverified"), "")


async def _cannot_run(bench: Bench) -> str:
    try:
        await bench.equipment()
    except GapError as error:
        return str(error)
    return ""
