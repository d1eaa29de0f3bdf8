"""The door for coding agents: an MCP server on standard input and output."""

import asyncio
import os
import signal

from rebut.mcp import building, delivery, documents, gates, review
from rebut.mcp.server import Server

_TOOLS = (review, gates, delivery, documents, building)


def make_server(patience: float) -> Server:
    server = Server(patience)
    for module in _TOOLS:
        module.register(server)
    return server


async def serve(patience: float) -> None:
    """Until standard input closes. No job, and no process of one, outlives it."""
    server = make_server(patience)
    signalled: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signalled.put_nowait, number)
    serving, interrupted = asyncio.create_task(server.run_stdio_async()), asyncio.create_task(signalled.get())
    await asyncio.wait([serving, interrupted], return_when=asyncio.FIRST_COMPLETED)
    await server.jobs.close()
    if interrupted.done():
        os._exit(128 + interrupted.result())  # an orderly exit would wait for the thread that reads stdin
    await serving
