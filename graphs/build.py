"""The build graph.

    prepare ─▶ item × n ─▶ together          item:  code ─▶ inner ─▶ outer ─▶ count
                                                     ▲────────────────────────┘

All items start in one step and each waits for its own dependencies, so none waits for an unrelated one.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from rebut.core.blueprint import Item
from rebut.core.delivery import Tests
from rebut.core.errors import GapError
from rebut.core.snapshot import Tree
from rebut.graphs.attempt import Attempt
from rebut.graphs.site import Site
from rebut.verifiers.checks import require_checks, run_checks
from rebut.verifiers.suite import run_suite


class State(TypedDict, total=False):
    item: Item
    attempt: Attempt
    gap: str
    tests: Tests
    failures: list[str]


async def _prepare(state: State, runtime: Runtime[Site]) -> State:
    site = runtime.context
    try:
        async with site.review.budget.deadline():
            await site.review.bench.equipment()
            await require_checks(site.review.bench, site.history.tree)
    except GapError as error:
        return {"gap": str(error)}
    return {}


def _to_items(state: State, runtime: Runtime[Site]) -> list[Send] | str:
    if state.get("gap"):
        return END
    return [Send("item", {"item": item}) for item in runtime.context.blueprint.items]


async def _item(state: State, runtime: Runtime[Site]) -> State:
    site, item = runtime.context, state["item"]
    record = site.items[item.id]
    record.reason = await site.turn_of(item) or site.review.budget.spent
    if not record.reason:
        base = await asyncio.to_thread(site.base_of, item)
        attempts = [await _attempt(site, item, item, base)]
        if attempts[0].status == "given_up" and len(item.criteria) > 1:
            site.breakers.append(f"{item.id} was split in two by its criteria")
            first, second = item.halves()
            attempts = [await _attempt(site, first, item, base)]
            if attempts[0].status == "converged":
                attempts.append(await _attempt(site, second, item, attempts[0].worktree.tree))
        record.status, record.reason = attempts[-1].status or "incomplete", attempts[-1].reason
        if record.status == "converged":
            await site.land(item, base, attempts[-1].worktree.tree, "\n\n".join(a.summary for a in attempts))
    site.ended[item.id].set()
    return {}


async def _attempt(site: Site, item: Item, whole: Item, base: Tree) -> Attempt:
    attempt = Attempt(site, item, whole, base)
    await item_graph().ainvoke({"attempt": attempt}, context=site)
    return attempt


async def _together(state: State, runtime: Runtime[Site]) -> State:
    """Items that pass apart may fail together."""
    site = runtime.context
    start, tree = site.review.bench.snapshot.base, site.history.tree
    if not any(item.commit for item in site.items.values()):
        return {}
    if tree.id in site.tested:
        return {"tests": site.tested[tree.id]}
    try:
        async with site.review.budget.deadline():
            bench = await site.bench("the branch", start, tree)
            failed = await run_checks(bench, tree, bench.snapshot.by_path, whole=True)
            tests = (await run_suite(bench)).tests
    except GapError as error:
        return {"gap": f"the items were not tested together: {error}"}
    return {"tests": tests, "failures": [f"check {name}: {output}" for name, output in failed.items()]}


def _step(work: Callable[[Attempt], Awaitable[None]]) -> Any:
    """A gap ends one item, where an exception would cancel them all."""

    async def node(state: State) -> State:
        try:
            await work(state["attempt"])
        except GapError as error:
            state["attempt"].end("incomplete", str(error))
        return {}

    return node


async def _count(state: State) -> State:
    state["attempt"].count()
    return {}


def _after_code(state: State) -> str:
    return "count" if state["attempt"].status else "inner"


def _after_inner(state: State) -> str:
    return "outer" if state["attempt"].is_reviewable else "count"


def _after_count(state: State) -> str:
    return END if state["attempt"].status else "code"


@cache
def item_graph() -> CompiledStateGraph[Any, Site, Any, Any]:
    graph = StateGraph(State, Site)
    for name, work in {"code": Attempt.code, "inner": Attempt.inner, "outer": Attempt.outer}.items():
        graph.add_node(name, _step(work))
    graph.add_node("count", _count).add_edge(START, "code").add_edge("outer", "count")
    graph.add_conditional_edges("code", _after_code, ["count", "inner"])
    graph.add_conditional_edges("inner", _after_inner, ["outer", "count"])
    graph.add_conditional_edges("count", _after_count, [END, "code"])
    return graph.compile(checkpointer=False, name="item")


@cache
def build_graph() -> CompiledStateGraph[Any, Site, Any, Any]:
    graph = StateGraph(State, Site)
    graph.add_node("prepare", _prepare).add_node("item", _item).add_node("together", _together)
    graph.add_edge(START, "prepare").add_conditional_edges("prepare", _to_items, ["item", END])
    graph.add_edge("item", "together")
    return graph.compile(checkpointer=False, name="build")
