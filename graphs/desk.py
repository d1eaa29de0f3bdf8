"""What the graphs on documents share."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from rebut.core.agents import Agents
from rebut.core.budget import Budget
from rebut.core.documents import Document
from rebut.core.documents.cited import Cited
from rebut.core.documents.shelf import Shelf
from rebut.core.events import Notify
from rebut.core.schemas import Citation, Finding, Severity
from rebut.core.settings import Role, Settings
from rebut.core.store import digest
from rebut.graphs.running import Steps
from rebut.lenses.critic import Critic


@dataclass(frozen=True)
class Desk(Steps):
    document: Document
    settings: Settings
    budget: Budget
    agents: Callable[[Role], Agents]
    """Raises GapError when the role has no model."""
    critic: Callable[[Agents], Critic | None]
    notify: Notify

    @cached_property
    def cited(self) -> Cited:
        return Cited(self.document)

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.document, self.settings, self.budget)

    async def start_ahead(self) -> None:
        await asyncio.to_thread(lambda: self.cited)

    async def stop(self) -> None:
        await self.shelf.close()

    def finding(
        self,
        lens: str,
        severity: Severity,
        claim: str,
        line: int,
        verdict: str,
        against: Citation,
        reason: str,
    ) -> Finding:
        """A claim, and the quote from a source that stands against it."""
        return Finding(
            id=digest(self.document.name, claim, against.file)[:10],
            lens=lens,
            title=f"{verdict.capitalize()}: {claim}",
            severity=severity,
            file=self.document.name,
            line=line,
            end_line=line,
            quote=self.document.text.split("\n")[line - 1],
            scenario=f"{against.file} says: {against.quote}",
            state="confirmed",
            evidence="cited",
            reason=reason,
            citations=[against],
        )
