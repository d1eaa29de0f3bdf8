"""Each coding agent's hook contract: what its payloads mean, and which answers it obeys."""

from __future__ import annotations

import json
import os
import re

from rebut.core.errors import UsageError
from rebut.gates.calls import Call, Decision

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from rebut.gates.calls import Kind

    Payload = dict[str, Any]

MARK = "[rebut]"
_TRANSCRIPT_HEAD, _TRANSCRIPT_TAIL = 2_000_000, 8_000_000
_MOST_PATH_CHARACTERS = 4096
_MOST_PATHS = 10_000


class Claude:
    """Claude Code. The others copied its contract, so they are told by how they differ."""

    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start", "UserPromptSubmit": "prompt", "PreToolUse": "before", "PostToolUse": "after",
        "PostToolUseFailure": "after", "Stop": "stop",
    }  # fmt: skip
    hook_files: tuple[str, ...] = (".claude/settings.json", ".claude/settings.local.json")
    """All that can switch its hooks off. `rebut init` puts them in the first."""
    can_ask = True
    """Whether it can put a tool call to the person."""
    denies_by_decision = False
    """A denial has the form of a held stop, and not of a permission."""
    notes_before_tool = True
    """Whether its model sees a note that comes before a tool call."""
    awaits_start = True
    """Whether its model sees a note that comes at the start."""
    closing_field = "last_assistant_message"
    closing_accumulates = False
    """That field holds the turn's earlier closing messages too."""

    def read(self, payload: Payload) -> Call | None:
        """None for an event that is nothing to the gates."""
        event, conversation = _string(payload, "hook_event_name"), _string(payload, "session_id")
        if event and event not in self.events:
            return None
        if not event or not conversation:
            raise UsageError("the payload has no hook_event_name or session_id; pass a hook's JSON on stdin")
        call = Call(self.events[event], conversation, _string(payload, "cwd") or os.getcwd())
        call.transcript, call.model = _string(payload, "transcript_path"), _string(payload, "model")[:100]
        if call.kind == "start":
            call.source = _string(payload, "source")
        elif call.kind == "prompt":
            call.text = _string(payload, "prompt").rpartition("</hook_context>")[2].strip()
            # A finished background job, a held stop and a subagent's brief all arrive as prompts.
            if call.text.startswith(("<task-notification>", MARK)) or payload.get("agent_id"):
                return None
        elif call.kind == "stop":
            call.text = _string(payload, self.closing_field)
        else:
            _read_request(payload, call)
            if call.kind == "after":
                self.read_result(payload, call)
        _check_paths([call.workdir, call.transcript, *call.paths])
        return call

    def parent(self, call: Call) -> str:
        """The conversation that this one was forked from, once its transcript is written and says so."""
        head = _transcript(call, _TRANSCRIPT_HEAD, from_end=False)
        names = re.findall(rb'"(?:forked_from_id|requestSessionId|sessionId)": ?"([\w-]+)"', head)
        return next((name.decode() for name in reversed(names) if name.decode() != call.conversation), "")

    def read_result(self, payload: Payload, call: Call) -> None:
        response = payload.get("tool_response")
        is_shell = call.tool in ("Bash", "PowerShell")
        if payload["hook_event_name"] == "PostToolUseFailure":
            call.text = _string(payload, "error")
            if payload.get("is_interrupt"):
                call.ending = "unfinished"
            elif is_shell and (exited := re.match(r"Exit code (\d{1,4})\s*", call.text)):
                call.status, call.text = int(exited[1]), call.text[exited.end() :]
            else:
                call.ending = "killed" if is_shell and "timed out" in call.text[:200] else "error"
        elif is_shell and isinstance(response, dict):
            call.text = text_of([response.get("stdout"), response.get("stderr")])
            if response.get("backgroundTaskId") or response.get("interrupted"):
                call.ending = "unfinished"
            elif not response.get("returnCodeInterpretation"):
                call.status = 0
        else:
            call.text = text_of(response)

    def answer(self, event: str, decision: Decision) -> Payload:
        """Only documented keys, since one that Codex does not know voids the whole answer."""
        answer: Payload = {}
        specific = {"additionalContext": _joined(decision.notes)} if decision.notes else {}
        if decision.action == "hold" or (decision.action == "deny" and self.denies_by_decision):
            answer["decision"] = "block" if decision.action == "hold" else "deny"
            answer["reason"] = _joined(decision.reasons)
        elif decision.action != "allow":
            specific["permissionDecision"] = decision.action
            specific["permissionDecisionReason"] = _joined(decision.reasons)
        if specific:
            answer["hookSpecificOutput"] = {"hookEventName": event, **specific}
        if decision.warnings:
            answer["systemMessage"] = _joined(decision.warnings)
        return answer


class Codex(Claude):
    events: ClassVar[dict[str, Kind]] = {
        name: kind for name, kind in Claude.events.items() if name != "PostToolUseFailure"
    }
    hook_files = (".codex/hooks.json", ".codex/config.toml")
    can_ask = False  # it would run the tool

    def read_result(self, payload: Payload, call: Call) -> None:
        response = payload.get("tool_response")
        call.text = text_of(response)
        if isinstance(response, dict) and response.get("isError"):
            call.ending = "error"
        if call.tool == "Bash":
            call.status = self._exit_status(call, _string(payload, "tool_use_id"))

    def _exit_status(self, call: Call, name: str) -> int | None:
        """Only the transcript has it. That format is unstable, so what cannot be read is unknown."""
        needle = json.dumps(name).encode()
        for size in (_TRANSCRIPT_TAIL // 100, _TRANSCRIPT_TAIL):
            for line in reversed(_transcript(call, size, from_end=True).split(b"\n")):
                if needle in line and b'"item_completed"' in line:
                    try:
                        item = json.loads(line)["payload"]["item"]
                        if item["id"] == name:
                            return int(item["exit_code"])
                    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
                        continue
        return None


class Gemini(Claude):
    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start", "BeforeAgent": "prompt", "BeforeTool": "before", "AfterTool": "after",
        "AfterAgent": "stop",
    }  # fmt: skip
    hook_files = (".gemini/settings.json",)
    can_ask = False  # a headless run would hang
    denies_by_decision = True
    notes_before_tool = False
    closing_field = "prompt_response"
    closing_accumulates = True

    def read_result(self, payload: Payload, call: Call) -> None:
        response = payload.get("tool_response")
        response = response if isinstance(response, dict) else {"llmContent": response}
        text = text_of(response.get("llmContent"))
        call.text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
        if response.get("error"):
            call.ending = "error"
        elif call.tool == "run_shell_command":
            self._read_command(call)

    def _read_command(self, call: Call) -> None:
        if not call.text.startswith("Output:"):
            call.ending = "killed" if "exceeded the timeout" in call.text[:200] else "unfinished"
            return
        lines, trailer = call.text.removeprefix("Output:").split("\n"), dict[str, str]()
        while (
            lines and (field := lines[-1].partition(": "))[0] in _GEMINI_TRAILER and field[0] not in trailer
        ):
            trailer[field[0]] = field[2]
            lines.pop()
        call.text = "\n".join(lines).strip().removeprefix("(empty)")
        if trailer.get("Signal", "").isdecimal():
            call.ending = "killed"
        elif re.fullmatch(r"\d{1,10}", status := trailer.get("Exit Code", "0")):
            call.status = int(status)


_GEMINI_TRAILER = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")


class Dsh(Claude):
    """DeepSeek Harness, through its bridge for Claude Code's hooks."""

    events = Codex.events
    hook_files = (".dsh/rebut-hooks.json", ".dsh/rebut-hooks.patch.yml")
    notes_before_tool = False
    awaits_start = False

    def read_result(self, payload: Payload, call: Call) -> None:
        call.text = text_of(payload.get("tool_response")).strip()
        is_shell, tail = call.tool in ("bash", "pwsh"), call.text[-400:]
        if is_shell and (call.text.startswith("started background job") or "[sandbox: " in tail):
            call.ending = "unfinished"
        elif is_shell and re.search(r"(?m)^\[(killed by signal: |timed out after )", tail):
            call.ending = "killed"
        elif is_shell and (exited := re.search(r"\s*\[exit code: (\d{1,4})\]$", tail)):
            call.status, call.text = int(exited[1]), call.text.removesuffix(exited[0])
        elif call.text.startswith("Error: "):
            call.ending = "error"
        elif is_shell:
            call.status = 0


ADAPTERS = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "dsh": Dsh()}


def text_of(value: object) -> str:
    """Every string in a JSON value."""
    strings, pending = [], [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str) and value:
            strings.append(value)
        elif isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
    return "\n".join(strings)


def _read_request(payload: Payload, call: Call) -> None:
    arguments = payload.get("tool_input")
    call.tool = _string(payload, "tool_name")
    call.arguments = arguments = arguments if isinstance(arguments, dict) else {"command": arguments}
    call.command = _string(arguments, "command", "cmd")
    call.workdir = os.path.join(call.cwd, _string(arguments, "workdir", "dir_path"))
    if call.tool == "apply_patch":
        named = re.findall(r"(?m)^[ \t]*\*\*\* (?:\w+ File|Move to): (.+)", text_of(arguments))
        call.paths = [_plain(path.strip()) for path in named]
    elif path := _string(arguments, "file_path", "notebook_path", "path", "relative_path"):
        call.paths = [path]


def _check_paths(paths: list[str]) -> None:
    if len(paths) > _MOST_PATHS or max(map(len, paths)) > _MOST_PATH_CHARACTERS:
        raise UsageError(
            f"the call names over {_MOST_PATHS:,} paths, or one of over {_MOST_PATH_CHARACTERS:,} characters"
        )


def _transcript(call: Call, size: int, *, from_end: bool) -> bytes:
    path = call.transcript
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - size) if from_end else 0)
        return file.read(size)


def _string(values: Payload, *names: str) -> str:
    return _plain(next((values[name] for name in names if isinstance(values.get(name), str)), ""))


def _plain(text: str) -> str:
    """Without what JSON can hold and a path cannot: NUL, and half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _joined(messages: list[str]) -> str:
    return "\n".join(f"{MARK} {message}" for message in messages)
