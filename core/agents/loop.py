"""The one agent loop: ask, run the tools that the model calls, and check its result."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from rebut.core.agents.protocol import Answer, Reply, Task, ToolCall, Turn
from rebut.core.errors import GapError

MAX_TURNS = 16
MAX_INVALID_ANSWERS = 3
MAX_CALLS_A_TURN = 12


class Asked(NamedTuple):
    reply: Reply
    keep: Callable[[], None]
    """Puts the reply in the cache."""


Ask = Callable[[Task[Any], Sequence[Turn]], Awaitable[Asked]]


async def converse(task: Task[Answer], ask: Ask) -> Answer:
    turns: list[Turn] = []
    invalid: list[Asked] = []
    sent_back = False

    def keep(valid: Asked) -> None:
        """Invalid replies are kept only on the way to a valid one, which a re-run can then reach for free."""
        for step in (*invalid, valid):
            step.keep()

    while len(turns) < MAX_TURNS + MAX_INVALID_ANSWERS:
        asked = await ask(task, turns)
        reply = asked.reply
        if _only_uses_tools(task, reply) and len(turns) < MAX_TURNS:
            keep(asked)
            note = f"No more tools: call {task.result.tool} now." if len(turns) == MAX_TURNS - 1 else ""
            turns.append(Turn(reply, await _use_tools(task, reply.calls), note))
            continue
        try:
            answer = _answer(task, reply)
        except ValueError as error:
            invalid.append(asked)
            if len(invalid) == MAX_INVALID_ANSWERS:
                raise GapError(
                    f"the model gave no valid answer in {len(invalid)} tries (last: {error})"
                ) from None
            fault = f"That answer was not accepted: {error}. Call {task.result.tool} once, with your whole answer."
        else:
            keep(asked)
            fault = task.check(answer)
            if not fault or sent_back:
                return answer
            sent_back = True
        turns.append(Turn(reply, [fault] * len(reply.calls), "" if reply.calls else fault))
    raise GapError(f"the model gave no answer in {len(turns)} turns")


def _only_uses_tools(task: Task[Any], reply: Reply) -> bool:
    called = {call.name for call in reply.calls}
    offered = {tool.arguments.tool for tool in task.tools}
    return bool(called & offered) and task.result.tool not in called and not reply.cut_off


def _answer(task: Task[Answer], reply: Reply) -> Answer:
    results = [call for call in reply.calls if call.name == task.result.tool]
    if reply.cut_off:
        raise ValueError("it was cut off at the output limit, so it must be shorter")
    if reply.refusal:
        raise ValueError(f"the model refused: {reply.refusal[:200]}")
    if len(results) != 1:
        raise ValueError(f"{task.result.tool} was {'called more than once' if results else 'not called'}")
    return task.result.parse(results[0].arguments)


async def _use_tools(task: Task[Any], calls: Sequence[ToolCall]) -> list[str]:
    tools = {tool.arguments.tool: tool for tool in task.tools}

    async def use(call: ToolCall) -> str:
        if call.name not in tools:
            return f"error: there is no such tool; there are {', '.join([*tools, task.result.tool])}"
        try:
            return await tools[call.name].use(tools[call.name].arguments.parse(call.arguments))
        except (ValueError, GapError) as error:
            return f"error: {error}"

    results = await asyncio.gather(*map(use, calls[:MAX_CALLS_A_TURN]))
    return results + [f"error: at most {MAX_CALLS_A_TURN} calls a turn"] * (len(calls) - len(results))
