"""Claude Code, headless and read-only."""

import json

from rebut.core.agents.coding.dialect import Dialect, Job, Launch, Said
from rebut.core.prices import Tokens


def _launch(job: Job) -> Launch:
    arguments = ["-p", "--restricted", "--strict-mcp-config", "--disable-slash-commands"]
    arguments += ["--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk", "--no-session-persistence"]
    arguments += ["--settings", job.file("settings.json", json.dumps(job.settings)), *job.model_flag]
    arguments += ["--output-format", "json", "--json-schema", json.dumps(job.schema)]
    # Otherwise an @name in the code would attach the file of that name, and a bad key be tried for minutes.
    env = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "3"}
    return Launch(arguments, job.prompt, env)


def _read(output: str, _complaint: str) -> Said:
    body = json.loads(output)
    if body.get("is_error") and "structured_output" not in body.get("subtype", ""):
        return Said(error=str(body.get("result") or body.get("errors") or body["subtype"]))
    usage, answer = body.get("usage") or {}, body.get("structured_output")
    cached = usage.get("cache_read_input_tokens", 0)
    read = usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0) + cached
    models = {name: used.get("outputTokens", 0) for name, used in (body.get("modelUsage") or {}).items()}
    return Said(
        body.get("result") or "" if answer is None else json.dumps(answer),
        Tokens(read, cached, usage.get("output_tokens", 0)) if read else None,
        max(models, key=models.__getitem__, default=""),
    )


DIALECT = Dialect(
    "@anthropic-ai/claude-code",
    "log in with `claude auth login`",
    _launch,
    _read,
    reads_files=True,
    routing=r"ANTHROPIC_\w*(MODEL|URL)|CLAUDE_CODE_USE_\w+",
    settings_file=("CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"),
    kept=("model", "effortLevel", "env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"),
)
