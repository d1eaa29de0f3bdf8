"""What a task adds to a review: its tests as they stood at red, and the findings that it had before."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rebut.core.bench import Bench
from rebut.core.delivery import Disposition
from rebut.core.dossier import nearest
from rebut.core.errors import GapError
from rebut.core.schemas import CRITIC, Finding
from rebut.core.snapshot import Snapshot
from rebut.core.snapshot.changes import examine, list_changes
from rebut.core.snapshot.recorded import Recorded, recorded_tree
from rebut.core.store import Store
from rebut.delivery.task import Task
from rebut.graphs.context import Context
from rebut.options import Request
from rebut.verifiers.refuter import verify
from rebut.verifiers.reproduction import passed, run_reproduction, started

TAMPERING = "tampering"


@dataclass
class Sequel:
    findings: list[Finding] = field(default_factory=list)
    """Those that stand, and that the review itself does not have."""
    fixed: list[Disposition] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    test_first: set[str] = field(default_factory=set)
    """Escalations about tests that were rewritten before the source was, as the loop asks."""


async def follow_up(context: Context, request: Request, task: Task, fresh: Sequence[Finding]) -> Sequel:
    """`fresh` is what the review has just found, in any state."""
    sequel = Sequel()
    if TAMPERING in context.selection.probes:
        await _against_reds(context, request, task, fresh, sequel)
    # A model that does not come upon a defect again has not shown that it is gone.
    judged = {f.id for f in fresh if f.lens == TAMPERING or f.state in ("confirmed", "escalated")}
    judged |= {*request.dismissals, *(finding.id for finding in sequel.findings)}
    probed = TAMPERING in context.selection.probes and not (await context.probe(TAMPERING)).gap
    earlier = [name for name in task.state.objections if name not in judged]
    await asyncio.gather(
        *(_again(context, task, name, sequel, probed and not sequel.gaps) for name in earlier)
    )
    sequel.findings = [finding for finding in sequel.findings if finding.id not in request.dismissals]
    return sequel


async def _against_reds(
    context: Context, request: Request, task: Task, fresh: Sequence[Finding], sequel: Sequel
) -> None:
    known = {finding.id for finding in fresh}
    for red in task.reds(request):
        if red.tree is None:
            sequel.gaps.append(
                "tampering: the tree of a red run is no longer kept; name the change with --base"
            )
            continue
        since = await asyncio.to_thread(_since, context.bench, red.tree)
        if red.before_source:
            edited = {path for change in since.changes for path in (change.path, change.old_path)}
            sequel.test_first |= {
                f.id for f in fresh if f.lens == TAMPERING and f.state == "escalated" and f.file not in edited
            }
        apart = replace(context, bench=Bench(since, request.settings), _started={})
        try:
            result = await apart.probe(TAMPERING)
        finally:
            await apart.stop()
        if result.gap:
            sequel.gaps.append(f"tampering, since the red run: {result.gap}")
        for finding in result.findings:
            if finding.id not in known and finding.state != "refuted":
                known.add(finding.id)
                reason = f"{finding.reason} The base here is the tree at this task's red run."
                sequel.findings.append(finding.model_copy(update={"reason": reason}))


def _since(bench: Bench, recorded: Recorded) -> Snapshot:
    head = bench.snapshot.head
    base = recorded_tree(recorded, head)
    changes = examine(list_changes(base, head), base, head, bench.settings.exclude)
    return replace(bench.snapshot, base=base, changes=changes)


async def _again(context: Context, task: Task, name: str, sequel: Sequel, probed: bool) -> None:
    """Only a replay is cheap enough to repeat for a finding that has had its answer."""
    entry, answer = task.state.objections[name], task.state.answers.get(name, {})
    settled = answer.get("answer") if answer.get("accepted") else None
    finding = Store(context.bench.snapshot.root, "findings").get(name, Finding)
    if settled == "reject" or (settled == "fix" and not (finding and finding.reproduction)):
        return
    if finding is None:
        sequel.gaps.append(
            f"finding {name} is no longer kept, so it cannot be checked again: {entry['title']}"
        )
        return
    if finding.lens == TAMPERING and not finding.reproduction:
        is_fixed, why = probed, "tampering no longer reports it"
    else:
        is_fixed, why = await check_fix(context, finding, entry["tree"])
    if not is_fixed:
        sequel.findings.append(finding)
        if not entry["asks"]:
            sequel.test_first.add(name)
    elif settled != "fix":
        sequel.fixed.append(
            Disposition(finding=name, title=entry["title"], answer="fix", reason=why, accepted=True)
        )


async def check_fix(context: Context, finding: Finding, found_on: str) -> tuple[bool, str]:
    """Whether the defect is gone, and how that is known. `found_on` is the tree that it was last seen on."""
    bench = context.bench
    if bench.snapshot.head.id == found_on:
        return False, "nothing has changed since it was found"
    if finding.reproduction:
        try:
            run = await run_reproduction(bench, bench.snapshot.head, finding.reproduction)
        except GapError as error:
            return False, f"its reproduction cannot run: {error}"
        fate = "passes" if passed(run) else "still fails" if started(run) else "did not start"
        return passed(run), f"its reproduction {fate} (it {run.ending})"
    if not bench.snapshot.changes:
        return True, "the change was taken back"
    # The author's family does not overrule the critic's.
    judges = context.critic.agents if context.critic and CRITIC in finding.lenses else context.refuters
    if judges is None or not (shards := await context.shards()):
        return False, f"it needs a refuter, and {context.missing_model or 'none can be asked'}"
    judged = await verify(judges, bench, nearest(shards, finding.file, finding.line), finding)
    verdicts = {"refuted": "finds it gone", "confirmed": "still confirms it"}
    verdict = verdicts.get(judged.state, "gave no verdict")
    return judged.state == "refuted", f"a fresh refuter {verdict}: {judged.reason}"
