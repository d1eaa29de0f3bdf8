"""Times `rebut-hook` against a bare start of the same Python, with 10,000 events in the log.

usage: python benchmarks/hooks.py [FILES [ROUNDS]]

Figures are medians of CPU time, children included. Every round runs each case once, so that a busy machine
slows all alike. Run it from an ordinary install: an editable one slows the bare start, which flatters the hook.
`tampering` is off, so that no stop starts a review.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HOOK = [str(Path(sys.executable).with_name("rebut-hook")), "claude"]
EVENTS = 10_000
SOURCE = "".join(f"def fee_{n}(amount, key=None):\n    return amount * {n}\n\n" for n in range(200))
CLOSING = "I changed `fee.py` so that it rounds up. All tests pass:\n```\n3 passed in 0.02s\n```"


def cpu(command: list[str], stdin: bytes = b"") -> float:
    with tempfile.TemporaryFile() as file:
        file.write(stdin)
        file.seek(0)
        child = subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE)
        assert child.stdout
        output = child.stdout.read()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0 and (b"systemMessage" not in output or b"no report" in output), output
    return (usage.ru_utime + usage.ru_stime) * 1000


def hook(event: str, **fields: object) -> float:
    payload = {"session_id": "one", "cwd": str(Path.cwd()), "hook_event_name": event, **fields}
    return cpu(HOOK, json.dumps(payload).encode())


def tool(name: str, tool: str, arguments: object, response: object, writes: str = "") -> dict[str, float]:
    before = hook("PreToolUse", tool_name=tool, tool_input=arguments)
    if writes:
        Path("fee.py").write_text(writes)
    after = hook("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response)
    return {f"{name}, before": before, f"{name}, after": after}


def one_round(number: int) -> dict[str, float]:
    times = {"bare Python": cpu([sys.executable, "-c", "pass"])}
    times["git status"] = cpu(["git", "status", "--porcelain", "--untracked-files=all"])
    times["prompt"] = hook("UserPromptSubmit", prompt="Make fee() in fee.py round up to the next cent")
    times |= tool("read 10 kB", "Read", {"file_path": "fee.py"}, {"file": {"content": SOURCE}})
    times |= tool("shell look-up", "Bash", {"command": "grep -rn fee . | head"}, {"stdout": "fee.py:1:fee"})
    times |= tool("failing tests", "Bash", {"command": "pytest | tail"}, {"stdout": "1 failed in 0.02s"})
    times |= tool("edit", "Write", {"file_path": "fee.py", "content": SOURCE}, {}, f"{SOURCE}# {number}")
    times |= tool(
        "passing tests", "Bash", {"command": "python -m pytest -q"}, {"stdout": "3 passed in 0.02s"}
    )
    times["stop"] = hook("Stop", last_assistant_message=CLOSING)
    return times


def main(files: int = 10, rounds: int = 21) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"REBUT_CACHE_DIR": f"{scratch}/cache", "XDG_CONFIG_HOME": scratch}
        for number in range(files):
            file = Path(scratch, "project", f"part{number // 100}", f"module{number}.py")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"x = {number}\n")
        os.chdir(f"{scratch}/project")
        Path("rebut.toml").write_text('[gates]\nintensity = "block"\ntampering = "off"\n')
        identity = "-c user.name=test -c user.email=test@example.invalid -c gc.auto=0"
        subprocess.run(
            f"git init -q && sleep 1 && git add -A && git {identity} commit -qm all", shell=True, check=True
        )
        one_round(-1)
        [log] = Path(scratch).glob("cache/**/conversation-*.jsonl")
        lines = log.read_bytes().splitlines(keepends=True)
        log.write_bytes(b"".join(lines * (EVENTS // len(lines) + 1)))
        samples = defaultdict(list)
        for number in range(rounds):
            for name, time in one_round(number).items():
                samples[name].append(time)
    medians = {name: statistics.median(times) for name, times in samples.items()}
    for name, median in medians.items():
        print(f"{name:24}{median:7.1f} ms{median / medians['bare Python']:6.1f} ×")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
