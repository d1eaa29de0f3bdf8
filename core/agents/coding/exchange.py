"""A conversation as one prompt, and an agent's last message as tool calls.

A coding agent takes no tools from us, so it ends with one JSON object: the result, or the calls that it wants made.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rebut.core.agents.protocol import Reply, Task, ToolCall, Turn
from rebut.core.agents.protocol import prompt as packaged

_USE = "use_"
_LONGEST_ECHO = 20_000


def schema(task: Task[Any]) -> dict[str, Any]:
    """Nothing is required at the top, where either kind of answer may stand. The loop checks the result."""
    *tools, result = task.tool_schemas
    calls = {
        _USE + tool["name"]: {
            "type": "array",
            "description": tool["description"],
            "items": tool["parameters"],
        }
        for tool in tools
    }
    return {"type": "object", "properties": result["parameters"]["properties"] | calls}


def prompt(task: Task[Any], turns: Sequence[Turn], *, reads_files: bool) -> str:
    *tools, result = task.tool_schemas
    answering, calling, reading = packaged(__package__, "answering.md").split("\n\n")
    parts = [task.system, task.dossier, task.request, "## How to answer"]
    parts.append(answering.format(name=result["name"], schema=json.dumps(result["parameters"])))
    if tools:
        parts.append(calling)
        parts += [f"{_USE}{t['name']}: {t['description']} {json.dumps(t['parameters'])}" for t in tools]
    parts += [reading] * (reads_files and task.tree is not None)
    for reply, results, note in turns:
        parts.append(f"## You answered\n\n{reply.echo[0]['text']}")
        parts += [
            f"## Result of {call.name}\n\n{text}" for call, text in zip(reply.calls, results, strict=True)
        ]
        parts += [f"## Note\n\n{note}"] * bool(note)
    return "\n\n".join(parts)


def reply(task: Task[Any], text: str) -> Reply:
    answer = _json_object(text)
    calls = []
    for tool in task.tools:
        name = tool.arguments.tool
        wanted = (answer or {}).get(_USE + name) or []
        each = wanted if isinstance(wanted, list) else [wanted]
        calls += [ToolCall("", name, json.dumps(arguments)) for arguments in each]
    if answer is not None and not calls:
        calls = [ToolCall("", task.result.tool, json.dumps(answer))]
    return Reply(calls=calls, echo=[{"text": text[:_LONGEST_ECHO].encode(errors="replace").decode()}])


def _json_object(text: str) -> dict[str, Any] | None:
    """The whole message, or else the fenced block that ends it. No line of JSON can look like a fence."""
    if (text := text.strip()).endswith("\n```"):
        text = f"\n{text[:-4]}".rpartition("\n```")[2].removeprefix("json")
    with suppress(ValueError, RecursionError):
        answer = json.loads(text)
        return answer if isinstance(answer, dict) else None
    return None
