"""Replays what Claude Code 2.1.358, Codex 0.177.4 and Gemini CLI 0.72.0 sent while a scripted model drove them."""

import json
import shutil
from pathlib import Path

import pytest

from rebut.hook import answer
from support.hooks import SPEC, Reply

PAYLOADS = Path(__file__).parent / "payloads"
FILES = {"rebut-spec.md": "Spec recorded", "tests/test_fee.py": "def test_fee", "fee.py": "return n + 1"}


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_denied_spec_red_edit_green_stop(name, project, status, tmp_path):
    transcript = shutil.copy(PAYLOADS / "codex-transcript.jsonl", tmp_path)
    objections = []
    for line in (PAYLOADS / f"{name}.jsonl").read_text().splitlines():
        payload = json.loads(line.replace("/home/user/project", str(project.root)))
        if "tool_response" in payload:
            project.write({file: SPEC for file, sign in FILES.items() if sign in line})
        reply = Reply.of(answer(name, json.dumps(payload | {"transcript_path": transcript}).encode()))
        assert not reply.warning
        if reply.action != "allow":
            objections.append((reply.action, reply.reason.split()[1]))
    assert objections == [("deny", "Grill:"), ("deny", "The"), ("deny", "Red:"), ("block", "Green:")]
    assert (
        status().items() >= {"spec": "recorded", "red": True, "tests": "suite", "changed": ["fee.py"]}.items()
    )
