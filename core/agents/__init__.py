"""Runs agents on one model, under the limiter and the budget, with retries and a cache."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import tenacity

from rebut.core.agents.loop import Asked, converse
from rebut.core.agents.protocol import (
    Answer,
    FatalError,
    PassingError,
    RateLimitError,
    Reply,
    Task,
    TooLongError,
    Transport,
    Turn,
    UnreachableError,
)
from rebut.core.budget import Budget
from rebut.core.errors import GapError
from rebut.core.limiter import Limiter
from rebut.core.prices import Tokens, estimate_tokens
from rebut.core.settings import coding_agent
from rebut.core.store import Store, digest

_backoff = tenacity.wait_exponential_jitter(multiplier=0.25, max=16, jitter=0.25)
_inside_agent: ContextVar[bool] = ContextVar("inside_agent", default=False)


class Agents:
    def __init__(self, transport: Transport, limiter: Limiter, budget: Budget, cache: Store) -> None:
        named = coding_agent(transport.model)
        self._priced_as = (named and named[1]) or transport.model
        budget.require_price(self._priced_as)
        self._transport, self._limiter, self.budget, self._cache = transport, limiter, budget, cache
        self.model = transport.model
        self.reported_models: set[str] = set()
        """The names that the replies so far gave for their model, cached replies included."""
        self._halted = asyncio.Event()
        self._halt_reason = ""
        self._answers = 0

    async def run(self, task: Task[Answer]) -> Answer:
        """Raises GapError when there is no valid answer to be had."""
        if _inside_agent.get():
            raise GapError("an agent cannot start agents")
        async with self.budget.deadline(), self._limiter.slot():
            token = _inside_agent.set(True)
            try:
                with self.budget.span(task.label):
                    return await asyncio.wait_for(converse(task, self._ask), task.seconds)
            except TimeoutError:
                raise GapError(f"it gave no answer within its time limit of {task.seconds} s") from None
            finally:
                _inside_agent.reset(token)

    async def _ask(self, task: Task[Any], turns: Sequence[Turn]) -> Asked:
        # Tool results are in the key, so an answer that rested on a file outside the dossier expires with it.
        history = [(turn.reply.echo, turn.results, turn.note) for turn in turns]
        request = [task.system, task.dossier, task.request, str(task.tool_schemas), str(history)]
        key = digest(self._transport.identity, self._transport.sees(task), request)
        if cached := self._cache.get(key, Reply):
            self.budget.cache_hits += 1
            self.reported_models |= {cached.model} - {""}
            return Asked(cached, lambda: None)
        try:
            reply: Reply = await self._retrying()(self._send, task, turns, estimate_tokens("".join(request)))
        except (FatalError, UnreachableError) as error:
            if isinstance(error, FatalError) or not self._answers:
                self._halt_reason = self._halt_reason or str(error)
                self._halted.set()
            raise
        self.reported_models |= {reply.model} - {""}
        return Asked(reply, lambda: self._cache.put(key, reply))

    def _retrying(self) -> tenacity.AsyncRetrying:
        failures: list[PassingError] = []
        answers = self._answers

        def stop(state: tenacity.RetryCallState) -> bool:
            nonlocal answers
            # While other calls get through, a rate-limited one is only waiting its turn.
            if isinstance(_error(state), RateLimitError) and self._answers > answers:
                failures.clear()
            answers = self._answers
            failures.append(_error(state))
            return len(failures) >= failures[-1].attempts

        return tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            stop=stop,
            wait=lambda state: max(_error(state).wait or 0, _backoff(state)),
            sleep=lambda seconds: self._pause(seconds, failures[-1]),
            reraise=True,
        )

    async def _send(self, task: Task[Any], turns: Sequence[Turn], size: int) -> Reply:
        model = self._priced_as
        self._require_running()
        async with self.budget.call(model, size, sum(turn.reply.cut_off for turn in turns)) as most:
            self._require_running()
            reply = await self._transport.send(replace(task, most_tokens=most), turns)
        self._answers += 1
        self._limiter.recover()
        tokens = reply.tokens or Tokens(size, 0, estimate_tokens(str(reply.echo)))
        self.budget.charge(model, tokens)
        if _cut_silently(task, tokens.input, size):
            raise TooLongError(
                f"the endpoint read {tokens.input} of about {size} prompt tokens; "
                "give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
            )
        return reply

    def _require_running(self) -> None:
        if self._halted.is_set():
            raise FatalError(self._halt_reason)

    async def _pause(self, seconds: float, cause: PassingError) -> None:
        sleep = self._sleep(seconds)
        await (self._limiter.back_off(sleep) if isinstance(cause, RateLimitError) else sleep)

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._halted.wait(), seconds)


def _error(state: tenacity.RetryCallState) -> PassingError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, PassingError)
    return error


def _cut_silently(task: Task[Any], read: int, estimate: int) -> bool:
    """Some servers drop what does not fit and answer as if all was well. Only their token count shows it."""
    if read < 2000 or read > 0.9 * estimate:
        return False
    fills_a_context = any(abs(read - 2**power) <= 8 for power in range(11, 19))
    return fills_a_context or read < len(task.dossier.split())
