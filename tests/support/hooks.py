"""Plays a coding agent to the hook, in that agent's own payloads."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rebut.core.paths import cache_folder
from rebut.hook import answer

AGENTS = ["claude", "codex", "gemini", "dsh"]
HOOK = str(Path(sys.executable).with_name("rebut-hook"))
TASK = "Make fee() in fee.py return 2 when n is 1"
SPEC = """\
# Fees
## Goal
Round fees up.
## Scope
fee.py
## Acceptance criteria
- fee(1) is 2
## Failure modes
Negative amounts.
## Priorities
Correctness.
## Non-goals
Currencies.
"""
FAILED = "FAILED tests/test_fee.py::test_fee - assert 1 == 2\n1 failed, 2 passed in 0.03s"
PASSED = "...\n3 passed in 0.02s"
_GEMINI = {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
}


def log_file(conversation="*"):
    [file] = cache_folder().rglob(f"conversation-{conversation}-*.jsonl")
    return file


class Reply(NamedTuple):
    action: str
    reason: str
    note: str
    warning: str

    @classmethod
    def of(cls, reply):
        specific = reply.get("hookSpecificOutput", {})
        return cls(
            reply.get("decision") or specific.get("permissionDecision", "allow"),
            reply.get("reason") or specific.get("permissionDecisionReason", ""),
            specific.get("additionalContext", ""),
            reply.get("systemMessage", ""),
        )


SILENT = Reply("allow", "", "", "")


class Player:
    def __init__(self, name, root, conversation="one"):
        self.name, self.root, self.conversation = name, root, conversation
        self.cwd, self.calls, self.said = root, 0, ""
        self.transcript = root.parent / f"{conversation}.jsonl"

    def payload(self, event, **fields):
        event = _GEMINI.get(event, event) if self.name == "gemini" else event
        common = {
            "session_id": self.conversation,
            "transcript_path": str(self.transcript),
            "cwd": str(self.cwd),
        }
        return json.dumps({**common, "hook_event_name": event, **fields}).encode()

    def send(self, event, **fields):
        return Reply.of(answer(self.name, self.payload(event, **fields)))

    def send_apart(self, event, options=None, **fields):
        """To the real command, in a process of its own."""
        payload = self.payload(event, **fields)
        done = subprocess.run(
            [HOOK, self.name], input=payload, capture_output=True, check=True, **options or {}
        )
        return Reply.of(json.loads(done.stdout or "{}"))

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text):
        self.said = ""
        return self.send("UserPromptSubmit", prompt=text)

    def stop(self, text="That is all from me."):
        if self.name == "gemini":
            self.said = f"{self.said}\n{text}".lstrip()
            reply = self.send("Stop", prompt_response=self.said)
            if reply.action == "block":
                self.send("UserPromptSubmit", prompt=reply.reason)
            return reply
        return self.send("Stop", **({} if self.name == "dsh" else {"last_assistant_message": text}))

    def tool(self, name, arguments, result, effect=None, event="PostToolUse", approve=False):
        """Runs the tool unless it is stopped. The reply is that of both hooks together."""
        self.calls += 1
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"call_{self.calls}"}
        first = self.send("PreToolUse", **call)
        if first.action != "allow" and not (approve and first.action == "ask"):
            return first
        if effect:
            effect()
        second = self.send(event, **call, **result)
        return first._replace(note=first.note + second.note, warning=first.warning or second.warning)

    def read(self, path):
        text = (self.root / path).read_text()
        if self.name == "codex":
            return self.shell(f"cat {path}", text)
        tool = {"claude": "Read", "gemini": "read_file", "dsh": "read"}[self.name]
        response = {"llmContent": text} if self.name == "gemini" else text
        return self.tool(tool, {"file_path": str(self.root / path)}, {"tool_response": response})

    def writes(self, path, text):
        def write():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

        return write

    def edit(self, path, text="x = 1\n", **more):
        tool = {"claude": "Write", "codex": "apply_patch", "gemini": "write_file", "dsh": "write"}[self.name]
        arguments = {"file_path": str(self.root / path), "content": text}
        if self.name == "codex":
            arguments = {"command": f"*** Begin Patch\n*** Update File: {path}\n+{text}\n*** End Patch"}
        return self.tool(tool, arguments, {"tool_response": "ok"}, self.writes(path, text), **more)

    def shell(self, command, output="", status=0, effect=None):
        tool, event, response = "Bash", "PostToolUse", output
        if self.name == "claude" and status:
            error = {"error": f"Exit code {status}\n{output}"}
            return self.tool(tool, {"command": command}, error, effect, "PostToolUseFailure")
        if self.name == "claude":
            response = {"stdout": output, "stderr": "", "interrupted": False}
        elif self.name == "codex":
            item = {"id": f"call_{self.calls + 1}", "exit_code": status}
            with self.transcript.open("a") as file:
                print(json.dumps({"payload": {"type": "item_completed", "item": item}}), file=file)
        elif self.name == "gemini":
            code = f"\nExit Code: {status}" if status else ""
            text = f"Output: {output or '(empty)'}{code}\nProcess Group PGID: 7"
            tool, response = (
                "run_shell_command",
                {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"},
            )
        else:
            tool, response = "bash", output + (f"\n[exit code: {status}]" if status else "")
        return self.tool(tool, {"command": command}, {"tool_response": response}, effect, event)

    def red(self):
        return self.shell("pytest", FAILED, 1)

    def green(self):
        return self.shell("pytest", PASSED)
