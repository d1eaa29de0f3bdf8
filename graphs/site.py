"""What the items of one build share: the blueprint, the models, and the history that they add to."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field, replace

from rebut.core.agents import Agents
from rebut.core.bench import Bench
from rebut.core.blueprint import Blueprint, Item
from rebut.core.building import ItemRecord
from rebut.core.delivery import Tests
from rebut.core.git import GitError
from rebut.core.snapshot import Tree
from rebut.core.snapshot.changes import examine, list_changes
from rebut.core.snapshot.history import History
from rebut.graphs.context import Context
from rebut.graphs.running import Steps


@dataclass
class Site(Steps):
    blueprint: Blueprint
    history: History
    review: Context
    """Each review of an item is a copy of this, on a bench of its own."""
    coders: Agents
    checkers: Agents
    items: dict[str, ItemRecord]
    breakers: list[str] = field(default_factory=list)
    tested: dict[str, Tests] = field(default_factory=dict)
    """The suite on each tree that passed the checks, by its id."""
    ended: dict[str, asyncio.Event] = field(default_factory=lambda: defaultdict(asyncio.Event))
    _landed: dict[str, tuple[Tree, Tree]] = field(default_factory=dict)
    _merging: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self._outset = self.history.tip

    async def bench(self, label: str, base: Tree, head: Tree, brief: str = "") -> Bench:
        settings = self.review.bench.settings
        changes = await asyncio.to_thread(
            lambda: examine(list_changes(base, head), base, head, settings.exclude)
        )
        sides = replace(self.review.bench.snapshot, label=label, base=base, head=head)
        return Bench(replace(sides, changes=changes, brief=brief), settings)

    async def turn_of(self, item: Item) -> str:
        """Waits for the items before it. Returns why it cannot start."""
        for other in self.blueprint.before(item):
            await self.ended[other.id].wait()
        failed = [name for name in item.after if self.items[name].status != "converged"]
        return f"it depends on {', '.join(failed)}, which did not converge" if failed else ""

    def base_of(self, item: Item) -> Tree:
        """Without what other items happen to have landed, so that a resumed build asks the same questions."""
        history = History(self.history.tree.objects, self._outset)
        try:
            for other in self.blueprint.before(item):
                if other.id in self._landed:
                    history.add(*self._landed[other.id], other.title)
        except GitError:  # they merged only in the order in which they landed
            return self.history.tree
        return history.tree

    async def land(self, item: Item, base: Tree, head: Tree, summary: str) -> None:
        """Commits a converged item, or names what it conflicts with."""
        record = self.items[item.id]
        changes = await asyncio.to_thread(list_changes, base, head)
        record.files = sorted({path for change in changes for path in (change.path, change.old_path)})
        message = (
            f"{item.title}\n\n{summary.strip()}\n\nBlueprint item {item.id}: {', '.join(item.criteria)}\n"
        )
        async with self._merging:
            try:
                record.commit = await asyncio.to_thread(self.history.add, base, head, message)
                self._landed[item.id] = base, head
            except GitError as error:
                meanwhile = {change.path for change in list_changes(base, self.history.tree)}
                shared = meanwhile.intersection(record.files)
                rivals = [o.id for o in self.items.values() if o.commit and shared.intersection(o.files)]
                record.status = "conflict"
                record.reason = (
                    f"{item.id} conflicts with {', '.join(rivals) or 'another item'} in "
                    f"{', '.join(sorted(shared)) or error}; name that in the Files of both, or put one After the other"
                )
