"""What the cluster keeps for the fleet. No review logic is here, so a new release can replay an old history."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

LEASE_SECONDS = 30
"""A worker that is silent for so long loses its audits and its slots."""
MAX_ATTEMPTS = 10
SHELF_LIFE = timedelta(days=7)
TASK_TIMEOUT = timedelta(seconds=5)
"""How long a dead worker can hold up a workflow. It has to be well inside a lease."""


@dataclass
class Ending:
    summary: str
    parts: list[str]
    """The report, as the names of its parts in the history."""


@workflow.defn(name="rebut-audit")
class Audit:
    @workflow.run
    async def run(self, job: dict[str, Any]) -> Ending:
        ending: Ending = await workflow.execute_activity(
            "audit",
            job,
            result_type=Ending,
            start_to_close_timeout=timedelta(days=1),
            heartbeat_timeout=timedelta(seconds=LEASE_SECONDS),
            retry_policy=RetryPolicy(maximum_attempts=MAX_ATTEMPTS, maximum_interval=timedelta(seconds=30)),
        )
        return ending

    @workflow.signal
    def keep(self, records: dict[str, str]) -> None:
        """The history holds the records, and is read in pages, which no limit on payloads touches."""


@workflow.defn(name="rebut-answers")
class Shelf:
    """Holds a repository's answers in its history, until it has been unused for SHELF_LIFE."""

    def __init__(self) -> None:
        self._used = False

    @workflow.run
    async def run(self) -> None:
        with suppress(TimeoutError):
            while not workflow.info().is_continue_as_new_suggested():
                self._used = False
                await workflow.wait_condition(lambda: self._used, timeout=SHELF_LIFE)
            workflow.continue_as_new()

    @workflow.signal
    def keep(self, records: dict[str, str]) -> None:
        self._used = True


@dataclass
class Claim:
    worker: str
    serial: int
    """Tells a claim that was overtaken on its way from the latest."""
    limit: int
    """For the whole fleet. With 0, the worker leaves."""
    holding: int
    """The most slots that it uses until it has an answer."""
    wanted: int
    expires: float = 0


@dataclass
class Ledger:
    """Shares out the fleet's slots. A slot is given to a worker only after another has said that it let go."""

    claims: dict[str, Claim] = field(default_factory=dict)

    def grant(self, claim: Claim, now: float) -> int:
        self.claims = {worker: old for worker, old in self.claims.items() if old.expires > now}
        if claim.worker in self.claims and self.claims[claim.worker].serial > claim.serial:
            return 0
        if not claim.limit:
            self.claims.pop(claim.worker, None)
            return 0
        self.claims[claim.worker] = claim
        limit = min(each.limit for each in self.claims.values())
        others = sum(each.holding for each in self.claims.values()) - claim.holding
        granted = max(0, min(self._shares(limit, now)[claim.worker], limit - others))
        claim.holding, claim.expires = max(claim.holding, granted), now + LEASE_SECONDS
        return granted

    def _shares(self, limit: int, now: float) -> dict[str, int]:
        """Deals the slots one at a time: to those who want more, and then to all, to have at hand."""
        claims = list(self.claims.values())
        first = int(now / LEASE_SECONDS) % len(claims)  # with more workers than slots, they take turns
        shares = {claim.worker: 0 for claim in claims[first:] + claims[:first]}
        while limit:
            wanting = [worker for worker in shares if shares[worker] < self.claims[worker].wanted]
            for worker in (wanting or list(shares))[:limit]:
                shares[worker] += 1
                limit -= 1
        return shares


@workflow.defn(name="rebut-slots")
class Slots:
    """One for each task queue, while any of its workers is busy."""

    @workflow.init
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @workflow.run
    async def run(self, ledger: Ledger) -> None:
        while True:
            with suppress(TimeoutError):
                await workflow.wait_condition(
                    workflow.info().is_continue_as_new_suggested, timeout=LEASE_SECONDS
                )
                workflow.continue_as_new(ledger)
            if all(claim.expires <= workflow.time() for claim in ledger.claims.values()):
                return

    @workflow.update
    def claim(self, claim: Claim) -> int:
        return self._ledger.grant(claim, workflow.time())
