"""Joins findings that quote different lines for one defect. Their reproductions decide, and no model."""

import asyncio
from collections.abc import Sequence
from itertools import combinations

from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.errors import GapError
from rebut.core.schemas import Finding
from rebut.verifiers.reproduction import passed, run_reproduction, with_patch

_NEAR_LINES = 40
_MOST_PAIRS = 6


async def one_for_each_cause(bench: Bench, budget: Budget, findings: Sequence[Finding]) -> list[Finding]:
    """Two findings are one when each one's patch mends the other. One way alone may be a wide patch."""
    ranked = sorted(findings, key=Finding.rank)
    pairs = [(a, b) for a, b in combinations(range(len(ranked)), 2) if _may_be_one(ranked[a], ranked[b])]
    pairs = pairs[:_MOST_PAIRS]
    if not pairs:
        return ranked
    try:
        async with budget.deadline():
            alike = await asyncio.gather(*(_mend_each_other(bench, ranked[a], ranked[b]) for a, b in pairs))
    except GapError:
        return ranked
    left = dict(enumerate(ranked))
    for (lead, other), is_one in zip(pairs, alike, strict=True):
        if is_one and lead in left and other in left:
            merged = [*left[lead].merged, *left.pop(other).accounts()]
            left[lead] = left[lead].model_copy(update={"merged": merged})
    return list(left.values())


def _may_be_one(one: Finding, other: Finding) -> bool:
    return (
        bool(one.patch and other.patch)
        and (one.file, one.side) == (other.file, other.side)
        and abs(one.line - other.line) <= _NEAR_LINES
    )


async def _mend_each_other(bench: Bench, one: Finding, other: Finding) -> bool:
    return all(await asyncio.gather(_mends(bench, one.patch, other), _mends(bench, other.patch, one)))


async def _mends(bench: Bench, patch: str, finding: Finding) -> bool:
    patched = await asyncio.to_thread(with_patch, bench.snapshot, patch)
    assert patched and finding.reproduction, (
        "a patch is kept only when it applied, and its reproduction passed"
    )
    try:
        return passed(await run_reproduction(bench, patched, finding.reproduction))
    except GapError:
        return False
