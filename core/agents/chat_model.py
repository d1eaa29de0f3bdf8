"""The transport for a caller's own LangChain chat model."""

import asyncio
import contextvars
import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel
from langchain_core.load import dumps
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic_core import to_jsonable_python

from rebut.core.agents.protocol import (
    ChatModel,
    FatalError,
    PassingError,
    Reply,
    Task,
    ToolCall,
    TooLongError,
    Turn,
)
from rebut.core.errors import GapError
from rebut.core.prices import Tokens
from rebut.core.store import digest

_FATAL = (
    exceptions.ModelAuthenticationError,
    exceptions.ModelPermissionDeniedError,
    exceptions.ModelNotFoundError,
)


class LangChainModel:
    def __init__(self, chat: ChatModel, name: str, seconds: float) -> None:
        self.model, self.identity = name, _identity(chat)
        self._chat, self._seconds = chat, seconds
        # Calls run where the caller stood, so they inherit its callbacks and its choice about tracing.
        self._callers_context = contextvars.copy_context()

    async def close(self) -> None:
        """The model is the caller's."""

    def sees(self, task: Task[Any]) -> str:
        return ""

    async def send(self, task: Task[Any], turns: Sequence[Turn]) -> Reply:
        tools = [{"type": "function", "function": schema} for schema in task.tool_schemas]
        try:
            call = self._chat.bind_tools(tools).ainvoke(_messages(task, turns), {"run_name": task.label})
            async with asyncio.timeout(self._seconds):
                message = await asyncio.create_task(call, context=self._callers_context.copy())
        except Exception as error:  # each provider's package has errors of its own
            raise self._fault(error) from None
        return _reply(message)

    def _fault(self, error: Exception) -> GapError:
        said = f"{self.model} raised {type(error).__name__}: {' '.join(str(error).split())[:300]}"
        status = getattr(error, "status_code", None)
        if isinstance(error, NotImplementedError):
            return FatalError(f"{self.model} cannot call tools; pass a chat model that has bind_tools")
        if isinstance(error, TimeoutError):
            return PassingError(f"no answer in {self._seconds:g} s; raise call_seconds", attempts=2)
        if isinstance(error, exceptions.ContextOverflowError):
            return TooLongError(f"{said}; use a model with a larger context")
        if isinstance(error, _FATAL) or status in (401, 402, 403, 404):
            return FatalError(f"{said}; check the model's name and key")
        if getattr(error, "is_retryable", False) or status in (408, 429, 500, 502, 503, 504, 529):
            return PassingError(said, attempts=3)
        return GapError(said)


def _identity(chat: ChatModel) -> str:
    """Its class and whole configuration. A model that cannot be written down in full shares with no other run."""
    if isinstance(chat, BaseChatModel) and "<locals>" not in (kind := repr(type(chat))):
        fields = {name: value for name, value in vars(chat).items() if name not in BaseChatModel.model_fields}
        with suppress(TypeError, ValueError):
            if not chat.is_lc_serializable():
                return digest(kind, json.dumps([fields, chat.__pydantic_private__, chat.__pydantic_extra__]))
            if '"not_implemented"' not in (written := dumps(chat)):
                plain = {name: v for name, v in fields.items() if isinstance(v, str | int | float)}
                return digest(kind, written, plain)
    return uuid.uuid4().hex


def _messages(task: Task[Any], turns: Sequence[Turn]) -> list[BaseMessage]:
    messages: list[BaseMessage] = [
        SystemMessage(task.system),
        HumanMessage(f"{task.dossier}\n\n{task.request}"),
    ]
    for reply, results, note in turns:
        messages.append(AIMessage(**reply.echo[0]))
        messages += [
            ToolMessage(result, tool_call_id=call.id, name=call.name)
            for call, result in zip(reply.calls, results, strict=True)
        ]
        messages += [HumanMessage(note)] if note else []
    return messages


def _reply(message: AIMessage) -> Reply:
    calls = [ToolCall(c["id"] or "", c["name"], json.dumps(c["args"])) for c in message.tool_calls]
    calls += [ToolCall(c["id"] or "", c["name"] or "", c["args"] or "") for c in message.invalid_tool_calls]
    about, usage = message.response_metadata, message.usage_metadata
    stopped_by = str(about.get("finish_reason") or about.get("stop_reason")).lower()
    echo = to_jsonable_python(message.model_dump(), bytes_mode="base64", fallback=str)
    cached = (usage.get("input_token_details") or {}).get("cache_read") if usage else 0
    return Reply(
        calls=calls,
        cut_off=stopped_by in ("length", "max_tokens"),
        refusal=message.additional_kwargs.get("refusal") or "",
        tokens=Tokens(usage["input_tokens"], cached or 0, usage["output_tokens"]) if usage else None,
        model=str(about.get("model_name") or about.get("model") or ""),
        echo=[echo if calls or message.content else echo | {"content": "(no answer)"}],
    )
