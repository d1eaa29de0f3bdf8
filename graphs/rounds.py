"""One round's review of a draft: find, merge with the blockers still open, and try to refute each."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rebut.core.agents.protocol import prompt
from rebut.core.bench import Bench
from rebut.core.documents import MAX_DOCUMENT_BYTES
from rebut.core.documents.drafts import Drafts, moved
from rebut.core.documents.records import Round
from rebut.core.dossier import Shard, make_shards
from rebut.core.events import Event
from rebut.core.location import finding_at
from rebut.core.schemas import CRITIC, Finding, at_least
from rebut.core.snapshot import Snapshot
from rebut.graphs.desk import Desk
from rebut.lenses.critic import Critic
from rebut.lenses.finder import Search, lens_status, search
from rebut.verifiers.merge import merge, within_budget
from rebut.verifiers.refuter import verify

Check = Callable[[str], Sequence[str]]
"""Code that finds fault with a draft. Each message is a blocker, which no model can refute."""

_LENS, _CHECK, _EARLIER = "document", "check", "earlier round"
_ANGLES = (
    "Begin by holding each figure, name and rule against every other place that states it.",
    "Begin as someone who must act on it tomorrow: what would you have to guess?",
    "Begin with its conclusions, and trace each back to what it rests on.",
)
_STILL = "\nThis was raised on an earlier draft, and stands only if it holds of the present one."


class Draft(NamedTuple):
    text: str
    snapshot: Snapshot
    round: Round
    blockers: list[Finding]
    """Those that are open."""
    gaps: list[str]


@dataclass(frozen=True)
class Rounds:
    desk: Desk
    drafts: Drafts
    brief: str
    check: Check | None

    async def review(self, text: str, number: int, earlier: Draft | None) -> Draft:
        """Raises GapError when there is no model."""
        # With its number in the brief, a second look at the same text is never an answer from the cache.
        brief = [prompt("rebut.lenses", "document_brief.md"), self.brief, f"This is reading {number}."]
        snapshot = await asyncio.to_thread(self.drafts.snapshot, text, "\n\n".join(filter(None, brief)))
        # Whole, as a contradiction may span it. It is split only if it overflows the model.
        [shard] = await asyncio.to_thread(make_shards, snapshot, 4 * MAX_DOCUMENT_BYTES)
        critic = self.desk.critic(self.desk.agents("finder"))
        searches = await self._find(snapshot, shard, number, critic)
        carried = _carried(earlier, text, snapshot) if earlier else []
        # A disputed blocker waits for a person, and goes to no refuter again.
        disputed = [blocker for blocker in carried if blocker.state == "escalated"]
        found = [f for one in searches for f in one.findings if all(f.id != d.id for d in disputed)]
        merged = merge([*found, *(blocker for blocker in carried if blocker not in disputed)])
        queue, settled = within_budget(merged, self.desk.settings.findings_a_shard)
        bench = Bench(snapshot, self.desk.settings)
        judged = await asyncio.gather(*(self._verify(bench, shard, finding, critic) for finding in queue))
        faults = [_fault(snapshot, message) for message in (self.check(text) if self.check else ())]
        new = sum(
            self._blocks(after) and _EARLIER not in before.lenses
            for before, after in zip([*queue, *settled], [*judged, *settled], strict=True)
        )
        new += sum(not earlier or all(fault.id != b.id for b in earlier.blockers) for fault in faults)
        findings = sorted([*judged, *settled, *disputed, *faults], key=Finding.rank)
        blockers = list(filter(self._blocks, findings))
        gaps = [f"{one.lens}: {one.gap}" for one in searches if one.gap]
        if critic and (clash := critic.standing()[0]):
            gaps.append(f"{CRITIC}: {clash}")
        return Draft(text, snapshot, Round(findings=findings, new=new, open=len(blockers)), blockers, gaps)

    async def _find(
        self, snapshot: Snapshot, shard: Shard, number: int, critic: Critic | None
    ) -> list[Search]:
        name = f"round {number}"
        self.desk.notify(Event("lens", name, name, "started"))
        lens = f"{prompt('rebut.lenses', 'document.md')}\n\n{_ANGLES[(number - 1) % len(_ANGLES)]}"
        searches = [await search(self.desk.agents("finder"), snapshot, shard, _LENS, lens)]
        if critic and not searches[0].gap:
            searches.append(await critic.search(snapshot, shard))
        self.desk.notify(Event("lens", name, name, lens_status(searches)))
        return searches

    async def _verify(self, bench: Bench, shard: Shard, finding: Finding, critic: Critic | None) -> Finding:
        self.desk.notify(Event("finding", finding.title, finding.id, "started"))
        judged = await verify(
            self.desk.agents("refuter"), bench, shard, finding, critic.agents if critic else None
        )
        self.desk.notify(Event("finding", finding.title, finding.id, judged.state))
        return judged

    def _blocks(self, finding: Finding) -> bool:
        return finding.state != "refuted" and at_least(finding.severity, self.desk.settings.fail_on)


def _carried(earlier: Draft, text: str, snapshot: Snapshot) -> list[Finding]:
    """The open blockers, at their places in the new draft. Only a refuter closes one: not an edit, nor silence."""
    carried = []
    for blocker in (blocker for blocker in earlier.blockers if blocker.lens != _CHECK):
        told = blocker.model_dump(include={"title", "severity", "fix"})
        if blocker.state == "escalated":
            told |= blocker.model_dump(include={"lens", "scenario", "state", "evidence", "reason"})
        else:
            scenario = blocker.scenario.removesuffix(_STILL) + _STILL
            told |= {"lens": _EARLIER, "scenario": scenario, "evidence": "cited"}
        lines = range(blocker.line, blocker.end_line + 1)
        place = moved(lines, earlier.text, text) if blocker.file == snapshot.label else lines
        carried.append(finding_at(snapshot, blocker.file, place, **told))
    return carried


def _fault(snapshot: Snapshot, message: str) -> Finding:
    told: dict[str, Any] = {"lens": _CHECK, "title": message, "severity": "critical", "scenario": ""}
    told |= {"state": "confirmed", "evidence": "cited", "reason": "A check by code fails."}
    return finding_at(snapshot, snapshot.label, range(1, 2), subject=message, **told)
