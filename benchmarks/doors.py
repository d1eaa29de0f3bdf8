"""Time and peak memory of each door, whole process, against an endpoint that answers at once.

    python benchmarks/doors.py [--pr-agent VENV] [--rounds N] [CASE...]

Each round runs every door once, so that a busy machine slows all alike. Figures are medians.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from schedule import Model, make_change, script  # isort: split

from support.model import checked

BIN = Path(sys.executable).parent
# Changed files, changed lines in each, and other files in the repository.
CASES = {
    "10": (1, 10, 0),
    "1000": (10, 100, 0),
    "5000": (25, 200, 0),
    "50000": (250, 200, 0),
    "wide": (1, 10, 50_000),
}
DIMENSIONS = ("Goal", "Scope", "Acceptance criteria", "Failure modes", "Priorities", "Non-goals")
PEER_ANSWER = "```yaml\nreview:\n  key_issues_to_review: []\n  security_concerns: No\n```"
MCP_CALL = [
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
    {
        "id": 2,
        "method": "tools/call",
        "params": {"name": "review", "arguments": {"target": "Subtract", "base": "main"}},
    },
]


def measure(command, cwd, env, messages=(), until=None):
    """Seconds, and peak memory in MiB. The input stays open until the process prints `until`."""
    started = time.monotonic()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=cwd, env=env, text=True, **pipes)
    process.stdin.write("".join(json.dumps(message) + "\n" for message in messages))
    process.stdin.flush()
    if until:
        next(line for line in process.stdout if until in line)
    process.stdin.close()
    process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return time.monotonic() - started, usage.ru_maxrss / 1024


def doors(folder, model, peer):
    own = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OPENAI_BASE_URL": model.url,
        "REBUT_MODEL": "gpt-4o",
        "REBUT_NO_CACHE": "1",
    }
    edit = {
        "session_id": "a",
        "cwd": str(folder / "repo"),
        "hook_event_name": "PreToolUse",
        "tool_name": "Write",
        "tool_input": {"file_path": "pkg/m0.py"},
    }
    yield "CLI", [BIN / "rebut", "review", "--base=main"], own
    yield "library", [sys.executable, "-c", "import rebut; rebut.review(base='main')"], own
    yield (
        "MCP",
        [BIN / "rebut", "mcp"],
        own,
        [{"jsonrpc": "2.0", **message} for message in MCP_CALL],
        '"id":2',
    )
    yield "audit", [BIN / "rebut", "audit", "--base=main"], own
    yield "report", [BIN / "rebut", "report", "--base=main", f"--spec={folder}/spec.md"], own
    yield "hook", [BIN / "rebut-hook", "claude"], own, [edit]
    if peer:
        settings = {
            "OPENAI__KEY": "made-up",
            "OPENAI__API_BASE": model.url,
            "CONFIG__MODEL": "gpt-4o",
            "CONFIG__FALLBACK_MODELS": "[]",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "TIKTOKEN_CACHE_DIR": str(
                next(peer.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
            ),
        }
        yield (
            "PR-Agent",
            [peer / "bin/pr-agent", "--diff-file", folder / "change.diff", "review"],
            own | settings,
        )


def run_case(name, peer, rounds):
    with tempfile.TemporaryDirectory() as scratch, Model() as model:
        folder = Path(scratch)
        repo = make_change(folder / "repo", *CASES[name])
        repo.git("diff", f"--output={folder}/change.diff")
        (folder / "spec.md").write_text("".join(f"## {dimension}\nSubtract.\n" for dimension in DIMENSIONS))
        repo.git("checkout", "-qb", "topic")
        repo.commit()
        script(model)
        model.checker, model.peer = checked("fail"), PEER_ANSWER
        taken = defaultdict(list)
        for _ in range(1 + rounds):
            for door, command, *given in doors(folder, model, peer):
                model.requests = []
                taken[door].append(measure(command, repo.root, *given))
                assert model.requests or door == "hook", f"{door} called no model"
        return {
            door: [statistics.median(column) for column in zip(*runs[1:], strict=True)]
            for door, runs in taken.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pr-agent", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    for number, name in enumerate(arguments.cases):
        results = run_case(name, arguments.pr_agent, arguments.rounds)
        if number == 0:
            print(f"| Case | {' | '.join(results)} |\n|{'-|' * (len(results) + 1)}")
        print(
            f"| {name} | {' | '.join(f'{s:.2f} s, {m:.0f} MiB' for s, m in results.values())} |", flush=True
        )


if __name__ == "__main__":
    main()
