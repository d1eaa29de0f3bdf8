"""What a probe is: a lens that needs no model, because it runs the project's tests."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rebut.core.bench import Bench
from rebut.core.bench.workspace import mask
from rebut.core.schemas import Coverage, Finding

MOST_SHOWN_OUTPUT = 4000
"""The characters that a finding keeps of its reproduction's output."""
MOST_QUOTED_LINES = 12


@dataclass(frozen=True)
class ProbeResult:
    findings: list[Finding]
    note: str = ""
    """What ran and what was left out, for the report's coverage."""
    gap: str = ""
    """What applied and could not run, with the cure. It makes the probe `failed`; findings still stand."""
    skipped: bool = False
    """The probe does not apply to this change; `note` says why."""

    def coverage(self, name: str) -> Coverage:
        if self.gap:
            return Coverage(lens=name, status="failed", reason=self.gap)
        if self.findings:
            return Coverage(lens=name, status="found", reason=self.note)
        return Coverage(lens=name, status="skipped" if self.skipped else "clean", reason=self.note)


Probe = Callable[[Bench], Awaitable[ProbeResult]]


def masked(probe: Probe) -> Probe:
    """It gives each finding once, and no granted value in its words: a test's name can hold one."""

    async def run(bench: Bench) -> ProbeResult:
        def hidden(holder: object, *names: str) -> dict[str, str]:
            return {name: mask(getattr(holder, name), bench.settings) for name in names}

        result = await probe(bench)
        unique = {finding.id: finding for finding in result.findings}.values()
        findings = [f.model_copy(update=hidden(f, "title", "scenario", "reason")) for f in unique]
        return ProbeResult(findings, **hidden(result, "note", "gap"), skipped=result.skipped)

    return run
