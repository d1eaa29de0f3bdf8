"""Stands in for a coding agent's executable, and prints what the real one was seen to print.

Its script is `script.json` beside the executable: for each role, the answers to give in turn.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

HOME, NAME, ARGUMENTS = Path(sys.argv[0]).parent, Path(sys.argv[0]).name, sys.argv[1:]


def file_after(flag):
    return Path(ARGUMENTS[ARGUMENTS.index(flag) + 1]).read_text() if flag in ARGUMENTS else "null"


def claude(answer, error):
    usage = {"input_tokens": 60, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 30}
    body = {
        "type": "result",
        "subtype": "success",
        "is_error": bool(error),
        "result": error or as_text(answer),
        "usage": usage | {"output_tokens": 20},
        "modelUsage": {"claude-opus-5-6": {"outputTokens": 20}},
    }
    print(json.dumps(body | ({"structured_output": answer} if isinstance(answer, dict) else {})))


def codex(answer, error):
    usage = {"input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 20}
    events = [
        {"type": "item.completed", "item": {"type": "error", "message": "Model metadata not found."}},
        {"type": "turn.started"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Let me look."}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": as_text(answer)}},
        {"type": "turn.failed", "error": {"message": error}} if error else {"type": "turn.completed", "usage": usage},
    ]  # fmt: skip
    print("\n".join(map(json.dumps, events)))


def gemini(answer, error):
    print("Ripgrep is not available. Falling back to GrepTool.", file=sys.stderr)
    tokens = {"prompt": 100, "cached": 30, "candidates": 15, "thoughts": 5}
    body = {"response": as_text(answer), "stats": {"models": {"gemini-2.5-pro": {"tokens": tokens}}}}
    body = {"session_id": "0"} | ({"error": {"message": error}} if error else body)
    print(json.dumps(body, indent=2), file=sys.stderr if error else sys.stdout)


def dsh(answer, error):
    print(error or as_text(answer), file=sys.stderr if error else sys.stdout)


def as_text(answer):
    return answer if isinstance(answer, str) else json.dumps(answer)


rows = json.loads(file_after("--patch"))
prompt = (
    next(row["config"]["task"] for row in rows if row["id"] == "headless-runner")
    if rows
    else sys.stdin.read()
)
role = "refuter" if "## The claim to refute" in prompt else "finder"
answers = json.loads((HOME / "script.json").read_text())[role]
answer = answers[min(prompt.count("## You answered"), len(answers) - 1)]
run = {
    "role": role,
    "arguments": ARGUMENTS,
    "prompt": prompt,
    "env": dict(os.environ),
    "folder": str(Path.cwd()),
    "files": {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()},
    "schema": json.loads(file_after("--output-schema")),
    "settings": json.loads(file_after("--settings")),
    "processes": [os.getpid()],
}
if answer == "HANG":
    run["processes"].append(subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"]).pid)
(HOME / f"{os.getpid()}.draft").write_text(json.dumps(run))
(HOME / f"{os.getpid()}.draft").rename(HOME / f"{time.monotonic_ns()}.run")
if answer == "HANG":
    time.sleep(60)
error = answer.pop("ERROR", "") if isinstance(answer, dict) else ""
{"claude": claude, "codex": codex, "gemini": gemini, "dsh": dsh}[NAME](answer, error)
sys.exit(bool(error))
