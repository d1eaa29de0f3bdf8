"""What all the tools share: jobs, the engine's loading, and errors that a model can act on."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp_types import CallToolResult, InputRequiredResult, TextContent, Tool, ToolAnnotations
from pydantic import Field, ValidationError

from rebut import __version__
from rebut.core.errors import GapError, UsageError
from rebut.mcp.jobs import Jobs
from rebut.render.agent import Answer, clipped
from rebut.render.words import one_line

READ_ONLY = ToolAnnotations(read_only_hint=True)
"""Of the project. Clients ask for approval of each call to a tool that does not say so."""

_ENGINE = ("rebut.api", "rebut.core.agents.endpoint", "rebut.graphs.review", "genai_prices.data")
_WARM_AFTER_SECONDS = 0.5
_JobId = Annotated[str, Field(description="The id from a result whose outcome was `running`")]


class Server(MCPServer[None]):
    def __init__(self, patience: float) -> None:
        super().__init__("rebut", version=__version__, log_level=None, middleware=[self._hear])
        self.jobs = Jobs(patience)
        self._warming: asyncio.Task[None] | None = None
        self.offer(self.wait)
        self.offer(self.cancel)

    def offer(
        self, tool: Callable[..., Awaitable[CallToolResult]], annotations: ToolAnnotations = READ_ONLY
    ) -> None:
        self.add_tool(tool, description=one_line(tool.__doc__ or ""), annotations=annotations)

    async def wait(self, ctx: Context, id: _JobId) -> CallToolResult:
        """Waits for the result of a rebut call that answered `running`. If it answers so too, call it again."""
        return reply(await self.jobs.wait(ctx, id))

    async def cancel(self, ctx: Context, id: _JobId) -> CallToolResult:
        """Stops a rebut call that answered `running`, and its spending."""
        return reply(await self.jobs.cancel(ctx, id))

    async def list_tools(self) -> list[Tool]:
        self._warming = self._warming or asyncio.create_task(_warm())
        return await super().list_tools()

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        tools = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name not in tools:
            raise _error(f"there is no tool {name[:40]!r}; use one of {', '.join(tools)}")
        # The SDK would drop a misspelt argument, and something else would be reviewed.
        if unknown := arguments.keys() - tools[name].keys():
            raise _error(f"{name} has no argument {min(unknown)[:40]!r}; it takes {', '.join(tools[name])}")
        if self._warming:
            self._warming.cancel()  # from here the engine loads what it needs, in its own best order
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            cause = error.__cause__
            if isinstance(cause, UsageError | GapError | OSError):
                raise _error(str(cause)) from None
            if isinstance(error, UnexpectedToolError):
                raise UnexpectedToolError(
                    f"a bug in rebut ({type(cause).__name__}) left no verdict"
                ) from cause
            if isinstance(cause, ValidationError):
                faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in cause.errors())
                raise _error(f"{'; '.join(faults)}; correct the arguments and call {name} again") from None
            raise

    async def _hear(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.method == "notifications/cancelled" and ctx.params:
            self.jobs.abandoned(str(ctx.params.get("requestId")), str(ctx.params.get("reason")))
        return await call_next(ctx)


def reply(answer: Answer) -> CallToolResult:
    text = TextContent(type="text", text="\n".join(answer.lines()))
    return CallToolResult(content=[text], structured_content=answer.model_dump(exclude_none=True))


def _error(message: str) -> ToolError:
    return ToolError(f"rebut gave no verdict: {clipped(one_line(message), 600)}")


async def _warm() -> None:
    """Loads the engine while the agent thinks, once the client has had its lists."""
    await asyncio.sleep(_WARM_AFTER_SECONDS)
    for name in _ENGINE:
        await asyncio.to_thread(importlib.import_module, name)
