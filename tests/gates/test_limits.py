"""Past each limit there is a quick refusal, in a process that could not hold the input."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import rebut
from support.hooks import HOOK, SPEC, TASK, Player, log_file


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (400_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


CAPPED = {"preexec_fn": capped}


def enlarge(path):
    """To 2 GB, which take no room on the disk."""
    with path.open("ab") as file:
        file.truncate(2_000_000_000)


def test_an_endless_payload():
    with Path("/dev/zero").open() as endless:
        done = subprocess.run([HOOK, "claude"], stdin=endless, capture_output=True, check=True, **CAPPED)
    assert "over 32,000,000 bytes" in json.loads(done.stdout)["systemMessage"]


def test_a_payload_that_is_nested_too_deeply():
    done = subprocess.run([HOOK, "claude"], input=b"[" * 100_000, capture_output=True, check=True, **CAPPED)
    assert "not JSON" in json.loads(done.stdout)["systemMessage"]


@pytest.mark.parametrize(
    ("tool", "arguments", "action", "warning"),
    [
        ("Write", {"file_path": "fee.py", "content": "x = 1\n" * 4_000_000}, "deny", ""),
        ("Write", {"file_path": "a/" * 100_000}, "allow", "4,096 characters"),
        ("apply_patch", {"command": "\n" * 1_000_000 + "*** Add File: a.py"}, "deny", ""),
        ("apply_patch", {"command": "*** Add File: a.py\n" * 20_000}, "allow", "10,000 paths"),
        ("Bash", {"command": "touch fee.py; " + "$(" * 5_000_000}, "deny", ""),
        ("Bash", {"command": "".join(f"cd a{n}; touch b{n}.py; " for n in range(5000))}, "deny", ""),
    ],
    ids=["content", "path", "blank-patch", "wide-patch", "nesting", "many-folders"],
)
def test_a_large_call(claude, tool, arguments, action, warning):
    reply = claude.send_apart("PreToolUse", CAPPED, tool_name=tool, tool_input=arguments)
    assert (reply.action, warning in reply.warning, bool(reply.warning)) == (action, True, bool(warning))


def test_only_the_ends_of_a_transcript_are_read(project, status):
    codex = Player("codex", project.root)
    enlarge(codex.transcript)
    with codex.transcript.open("a") as file:
        item = {"type": "item_completed", "item": {"id": "one", "exit_code": 1}}
        print(f"\n{json.dumps({'payload': item})}", file=file)
    run = {"tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_use_id": "one"}
    assert codex.send_apart("SessionStart", CAPPED, source="fork").warning == ""
    assert codex.send_apart("PostToolUse", CAPPED, **run).warning == ""
    assert status()["red"]


@pytest.mark.parametrize("name", ["rebut.toml", "pyproject.toml"])
def test_a_huge_settings_file(claude, project, name):
    enlarge(project.write({"rebut.toml": None}).root / name)
    assert "over 1,000,000 bytes" in claude.send_apart("UserPromptSubmit", CAPPED, prompt=TASK).warning


@pytest.mark.parametrize("text", ["a." * 200_000 + "a = 1", "a = " + "[" * 5000], ids=["dots", "lists"])
def test_settings_that_are_nested_too_deeply(claude, project, text):
    project.write({"rebut.toml": text})
    assert "not valid TOML" in claude.send_apart("UserPromptSubmit", CAPPED, prompt=TASK).warning


@pytest.mark.parametrize(
    "text", ["- " + " " * 190_000 + "a: b", "# a\n" * 45_000], ids=["spaces", "headings"]
)
def test_a_spec_at_its_limit_is_read(text):
    script = "import sys; from rebut.core.spec import *; print(len(criteria(parse_spec(sys.stdin.read()))))"
    spec = SPEC.replace("- fee(1) is 2", f"{text}\n## Acceptance criteria\n- c").encode()
    assert int(subprocess.check_output([sys.executable, "-P", "-c", script], input=spec, **CAPPED)) > 0


def test_a_huge_log(edited):
    enlarge(log_file())
    reply = edited.send_apart("Stop", CAPPED)
    assert (reply.action, "delete the file" in reply.warning) == ("allow", True)


@pytest.mark.parametrize("arguments", [["spec", "-"], ["explain"]], ids=["spec", "explain"])
def test_endless_input_to_a_command(project, arguments):
    with Path("/dev/zero").open() as endless:
        done = rebut(project.root, *arguments, stdin=endless, **CAPPED)
    assert (done.returncode, "bytes; shorten" in done.stderr) == (2, True)
