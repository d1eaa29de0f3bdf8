"""Runs a graph apart from its caller, and leaves no work behind."""

import asyncio
from collections.abc import Callable
from typing import Any


class Steps:
    """What a graph's nodes share."""

    async def start_ahead(self) -> None:
        """Starts what needs no graph, if anything."""

    async def stop(self) -> None:
        """Ends what is still under way, if anything."""


async def run_graph(load: Callable[[], Any], steps: Steps, state: dict[str, Any]) -> dict[str, Any]:
    """`load` imports the graph. That takes a second, which passes while models think and tests run."""
    try:
        await steps.start_ahead()
        graph = await asyncio.to_thread(load)
        from langchain_core.runnables.config import set_config_context
        from langsmith import tracing_context

        # An inherited LANGSMITH_TRACING would send the user's code to a third party.
        # And inside a caller's graph, ours must not take on its checkpointer, limits or stream.
        with tracing_context(enabled=False), set_config_context({}) as apart:
            final: dict[str, Any] = await asyncio.create_task(
                graph.ainvoke(state, context=steps), context=apart
            )
        return final
    finally:
        await steps.stop()
