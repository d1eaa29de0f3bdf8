"""OpenAI's two request formats, Chat Completions and Responses, written and read."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json, to_json

from rebut.core.agents.arguments import is_broken
from rebut.core.agents.protocol import Reply, Task, ToolCall, Turn
from rebut.core.prices import Tokens
from rebut.core.store import digest

Json = dict[str, Any]
_LONGEST_ECHO = 4000
_MOST_TOKENS = 100_000_000


def cache_mark(model: str) -> Json:
    """What must be on the dossier's block for this model's provider to cache up to there."""
    version = re.search(r"gpt-(\d+)(?:\.(\d+))?(?![\do])", model)
    if version and (5, 6) <= (int(version[1]), int(version[2] or 0)) < (35, 0):  # Azure spells 3.5 as 35
        return {"prompt_cache_breakpoint": {"mode": "explicit"}}
    if model.startswith("anthropic/"):
        return {"cache_control": {"type": "ephemeral"}}
    return {}


def chat_request(task: Task[Any], turns: Sequence[Turn], mark: Json) -> Json:
    messages: list[Json] = [{"role": "system", "content": task.system}, _opening(task, "text", mark)]
    for reply, results, note in turns:
        messages += reply.echo
        for call, result in zip(reply.calls, results, strict=True):
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        messages += [{"role": "user", "content": note}] if note else []
    tools = [{"type": "function", "function": schema} for schema in task.tool_schemas]
    return {"messages": messages, "tools": tools} | _cache_key(task, mark)


def chat_reply(body: Json) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = {key: value for key, value in choice["message"].items() if value is not None}
    calls = [_call(call.get("id"), call["function"]) for call in message.get("tool_calls", [])]
    if not calls:
        message.pop("tool_calls", None)
        message["content"] = str(message.get("content") or "(no answer)")[:_LONGEST_ECHO]
    filtered = "content filter" if choice.get("finish_reason") == "content_filter" else ""
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    return Reply(
        calls=calls,
        cut_off=choice.get("finish_reason") == "length",
        refusal=message.get("refusal") or filtered,
        tokens=_tokens(usage.get("prompt_tokens"), cached, usage.get("completion_tokens")),
        model=str(body.get("model") or ""),
        echo=_storable([message | {"role": "assistant"}]),
    )


def responses_request(task: Task[Any], turns: Sequence[Turn], mark: Json) -> Json:
    items: list[Json] = [_opening(task, "input_text", mark)]
    for reply, results, note in turns:
        items += reply.echo
        for call, result in zip(reply.calls, results, strict=True):
            items.append({"type": "function_call_output", "call_id": call.id, "output": result})
        items += [{"role": "user", "content": note}] if note else []
    return {
        "instructions": task.system,
        "input": items,
        "tools": [{"type": "function", "strict": False, **schema} for schema in task.tool_schemas],
        # The user's code is not left with the provider, so reasoning has to travel with each turn.
        "store": False,
        "include": ["reasoning.encrypted_content"],
    } | _cache_key(task, mark)


def responses_reply(body: Json) -> Reply:
    output, usage = list(body["output"]), body.get("usage") or {}
    while output and output[-1]["type"] == "reasoning":  # refused as input unless what it led to follows
        output.pop()
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    stopped_by = (body.get("incomplete_details") or {}).get("reason")
    refusal = "".join(part.get("refusal") or "" for part in parts)
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
    return Reply(
        calls=[_call(item["call_id"], item) for item in output if item["type"] == "function_call"],
        cut_off=body.get("status") == "incomplete" and stopped_by != "content_filter",
        refusal=refusal or ("content filter" if stopped_by == "content_filter" else ""),
        tokens=_tokens(usage.get("input_tokens"), cached, usage.get("output_tokens")),
        model=str(body.get("model") or ""),
        echo=_storable(output),
    )


def _opening(task: Task[Any], kind: str, mark: Json) -> Json:
    """One message, as some chat templates refuse two from the user in a row."""
    parts = [{"type": kind, "text": task.dossier, **mark}, {"type": kind, "text": task.request}]
    return {"role": "user", "content": parts if mark else f"{task.dossier}\n\n{task.request}"}


def _cache_key(task: Task[Any], mark: Json) -> Json:
    if "prompt_cache_breakpoint" not in mark:
        return {}
    return {"prompt_cache_key": digest(task.system, task.dossier)[:32]}


def _call(call_id: str | None, function: Json) -> ToolCall:
    """Also blanks broken arguments in the echo: providers refuse a history that holds them, and models copy them."""
    if isinstance(function.get("arguments"), dict):
        function["arguments"] = json.dumps(function["arguments"])
    call = ToolCall(call_id or "", function["name"], function.get("arguments") or "{}")
    function["arguments"] = "{}" if is_broken(call.arguments) else call.arguments
    return call


def _storable(echo: list[Json]) -> list[Json]:
    """Raises ValueError for one that is nested too deeply for the cache to read back."""
    from_json(to_json([echo]))
    return echo


def _tokens(*counts: object) -> Tokens | None:
    """None where the count of the prompt is absent or absurd, so that rebut estimates it."""
    sane = (int(n) if isinstance(n, int | float) and 0 < n < _MOST_TOKENS else 0 for n in counts)
    tokens = Tokens(*sane)
    return tokens if tokens.input else None
