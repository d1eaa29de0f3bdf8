"""DSH, headless and read-only."""

import json

from rebut.core.agents.coding.dialect import Dialect, Job, Json, Launch, Said

# Its tools can reach the whole disk and the network, so it gets none and reads through ours.
_TOOLS = (
    "bash", "pwsh", "jobs", "fs", "fs-search", "str-replace-editor", "web", "skill", "todo", "goal", "ralph",
    "workflow", "subagent", "subagent-fork", "subagent-control", "subagent-list-agents", "subagent-report",
)  # fmt: skip
_OFF = (*(f"tool-{name}" for name in _TOOLS), "agent-instructions", "plan-mode", "session-title-llm")


def _launch(job: Job) -> Launch:
    """It reads no standard input, so the prompt goes in a patch that replaces the task on the command line."""
    rows: list[Json] = [{"id": name, "disabled": True} for name in _OFF]
    rows.append({"id": "headless-runner", "config": {"task": job.prompt}})
    if job.model:
        rows.append(
            {"id": "agent-default-model", "config": {"provider": "deepseek-official", "model": job.model}}
        )
    arguments = ["--profile", "headless", "--patch", job.file("patch.yml", json.dumps(rows)), "review"]
    return Launch(arguments, "", {"DSH_PERMISSION_MODE": "read-only"})


DIALECT = Dialect(
    "@deepseek-ai/dsh",
    "set DEEPSEEK_API_KEY",
    _launch,
    lambda output, _: Said(output),
    reads_files=False,
    routing="DEEPSEEK_BASE_URL",
)
