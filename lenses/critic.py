"""The critic: one more finder, whose model is of another family than the author's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from rebut.core.agents import Agents
from rebut.core.agents.protocol import prompt
from rebut.core.dossier import Shard
from rebut.core.errors import UsageError
from rebut.core.families import family_of
from rebut.core.schemas import CRITIC, Finding, SecondOpinion
from rebut.core.settings import Settings
from rebut.core.snapshot import Snapshot
from rebut.lenses.finder import Search, search


@dataclass(frozen=True)
class Critic:
    model: str
    settings: Settings
    agents: Agents | None
    missing: str
    """Why it has no agents."""
    authors: Agents | None
    """The run's own model, whose replies may name it better than the settings do."""

    def __post_init__(self) -> None:
        if clash := self._clash():
            raise UsageError(clash)

    async def search(self, snapshot: Snapshot, shard: Shard) -> Search:
        if self.agents is None:
            return Search(CRITIC, gap=self.missing, unread=frozenset(shard.paths))
        text, limit = prompt(__package__, "critic.md"), self.settings.critic_findings
        found = await search(self.agents, snapshot, shard, CRITIC, text, self.settings.critic_seconds)
        ranked = sorted(found.findings, key=Finding.rank)
        past = "; ".join(finding.title for finding in ranked[limit:])
        return replace(
            found, findings=ranked[:limit], note=past and f"past its cap, and not examined: {past}"
        )

    def opinion(self) -> SecondOpinion:
        own, authors = self._own_families(), self._author_families()
        known = len(own) == 1 and None not in own | authors
        return SecondOpinion(
            model=self.model,
            family=next(iter(own)) if len(own) == 1 else None,
            author_families=sorted(filter(None, authors)),
            out_of_family=False if self._clash() else True if known else None,
        )

    def standing(self) -> tuple[str, str]:
        """A gap, or else a word on its family. Replies can show what the names did not."""
        if clash := self._clash():
            return clash, ""
        opinion = self.opinion()
        if opinion.out_of_family:
            return "", f"{self.model} is of the {opinion.family} family, which is not the author's"
        whose = "the author's model" if opinion.family else self.model
        return "", f"the family of {whose} is unknown, so they may be kin; declare it under [families]"

    def _clash(self) -> str:
        shared = sorted(filter(None, self._own_families() & self._author_families()))
        own, authors = self._names(self.model, self.agents), self._names(self.settings.model, self.authors)
        kin = (
            f"of the author's family ({shared[0]})"
            if shared
            else "the author's own model"
            if own & authors
            else ""
        )
        return (
            kin
            and f"the critic {self.model} is {kin}, so it is no second opinion; name a model of another family"
        )

    def _own_families(self) -> set[str | None]:
        return _families(
            self.model, self.agents.reported_models if self.agents else (), self.settings.families
        )

    def _author_families(self) -> set[str | None]:
        declared, reported = self.settings.families, self.authors.reported_models if self.authors else ()
        agent = {family_of(self.settings.author, declared)} if self.settings.author else set()
        return _families(self.settings.model or "", reported, declared) | agent

    @staticmethod
    def _names(asked: str | None, agents: Agents | None) -> set[str]:
        return {asked or "", *(agents.reported_models if agents else ())}


def _families(asked: str, reported: Iterable[str], declared: Mapping[str, str]) -> set[str | None]:
    """An alias says nothing, and an endpoint may serve another model than the one asked for."""
    return set(filter(None, (family_of(name, declared) for name in (asked, *reported)))) or {None}
