"""For each coding agent: how to start it headless and read-only, and how to read what it prints."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rebut.core.errors import UsageError
from rebut.core.prices import Tokens

Json = dict[str, Any]


class Job(NamedTuple):
    prompt: str
    schema: Json
    model: str
    """Empty for the agent's default."""
    settings: Json
    copy: Path
    folder: Path
    """This run's own, outside the copy. Only the user can read it."""

    def file(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, encoding="utf-8", errors="replace")
        return str(self.folder / name)

    @property
    def model_flag(self) -> list[str]:
        return ["--model", self.model] if self.model else []


class Launch(NamedTuple):
    arguments: list[str]
    stdin: str
    env: Mapping[str, str]


class Said(NamedTuple):
    text: str = ""
    tokens: Tokens | None = None
    model: str = ""
    error: str = ""


@dataclass(frozen=True)
class Dialect:
    package: str
    login: str
    launch: Callable[[Job], Launch]
    read: Callable[[str, str], Said]
    """From the run's standard output and standard error."""
    reads_files: bool
    """Whether its own reading tools stay on, which they do only where it confines them to the copy."""
    routing: str
    """Matches the variables that choose its model or provider."""
    settings_file: tuple[str, str, str] | None = None
    """The variable that names the user's folder for this agent, the default for it, and the file in it."""
    kept: Sequence[str] = ()
    """The settings there that choose the model, provider and login. The rest, such as hooks, stay out."""
    own_files: Mapping[str, str] = field(default_factory=dict)
    """Settings of ours that go in the copy."""


def own_settings(dialect: Dialect) -> Json:
    if not dialect.settings_file:
        return {}
    variable, default, name = dialect.settings_file
    file = Path(os.environ.get(variable) or default).expanduser() / name
    try:
        text = file.read_text(encoding="utf-8-sig").strip() if file.is_file() else ""
        values = (tomllib.loads if name.endswith(".toml") else json.loads)(text) if text else {}
        return {key: values[key] for key in dialect.kept if key in values}
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"{file} cannot be read ({error}); correct the file") from None


def _launch_claude(job: Job) -> Launch:
    arguments = ["-p", "--restricted", "--strict-mcp-config", "--disable-slash-commands"]
    arguments += ["--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk", "--no-session-persistence"]
    arguments += ["--settings", job.file("settings.json", json.dumps(job.settings)), *job.model_flag]
    arguments += ["--output-format", "json", "--json-schema", json.dumps(job.schema)]
    # Otherwise an @name in the code would attach the file of that name, and a bad key be tried for minutes.
    env = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "3"}
    return Launch(arguments, job.prompt, env)


def _read_claude(output: str, _complaint: str) -> Said:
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


# Its read-only shell can read the whole disk, so it gets no shell and reads through our tools.
_CODEX_FEATURES_OFF = (
    "hooks", "shell_tool", "shell_snapshot", "view_image", "apps", "plugins", "multi_agent", "goals",
    "image_generation", "browser_use", "computer_use", "unbounded_connection_retries",
)  # fmt: skip
_CODEX_SETTINGS = {
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "web_search": "disabled",
    "agents.enabled": False,
} | {f"features.{name}": False for name in _CODEX_FEATURES_OFF}


def _launch_codex(job: Job) -> Launch:
    settings, env = _with_secrets_in_variables(job.settings)
    arguments = ["exec", "--json", "-s", "read-only", "--ephemeral", "--skip-git-repo-check"]
    arguments += ["--ignore-user-config", "--ignore-rules", *job.model_flag]
    for name, value in (settings | _CODEX_SETTINGS).items():
        arguments += ["-c", f"{name}={_toml(value)}"]
    arguments += ["--output-schema", job.file("schema.json", json.dumps(_strict(job.schema))), "-"]
    return Launch(arguments, job.prompt, env)


def _with_secrets_in_variables(settings: Json) -> tuple[Json, dict[str, str]]:
    """Settings go on the command line, which other users of the machine can read."""
    name = settings.get("model_provider")
    provider, env = dict(settings.get("model_providers", {}).get(name, {})), {}
    if token := provider.pop("experimental_bearer_token", None):
        provider["env_key"], env["CODEX_PROVIDER_KEY"] = "CODEX_PROVIDER_KEY", token
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        env[variable := f"CODEX_PROVIDER_HEADER_{number}"] = value
        provider["env_http_headers"] = provider.get("env_http_headers", {}) | {header: variable}
    return settings | {"model_providers": {name: provider} if provider else {}}, env


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


def _strict(schema: Json) -> Json:
    """OpenAI's strict form, in which every property is required and an optional one may be null."""
    strict: Json = {key: schema[key] for key in ("type", "enum", "description") if key in schema}
    if "anyOf" in schema:
        strict["anyOf"] = list(map(_strict, schema["anyOf"]))
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "properties" in schema:
        properties = {
            name: _strict(
                inner if name in schema.get("required", ()) else {"anyOf": [inner, {"type": "null"}]}
            )
            for name, inner in schema["properties"].items()
        }
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict


def _read_codex(output: str, _complaint: str) -> Said:
    events = [json.loads(line) for line in output.split("\n") if line.startswith("{")]
    end = [event for event in events if event["type"] in ("turn.completed", "turn.failed")][-1]
    if end["type"] == "turn.failed":
        return Said(error=end["error"]["message"])
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    texts = [item["text"] for item in items if item["type"] == "agent_message"]
    tokens = Tokens(*(end["usage"].get(f"{kind}_tokens", 0) for kind in ("input", "cached_input", "output")))
    return Said(texts[-1] if texts else "", tokens if tokens.input else None)


_GEMINI_POLICY = """
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "grep_search", "glob", "list_directory"]
decision = "allow"
priority = 950
"""
_GEMINI_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"fileName": "GEMINI.md", "fileFiltering": {"enableRecursiveFileSearch": False}},
    "general": {"enableAutoUpdate": False},
}


def _launch_gemini(job: Job) -> Launch:
    def as_text(mention: re.Match[str]) -> str:
        """An @ before the name of a file would attach it, and space out every other @ in the prompt."""
        return "\\@" if os.path.lexists(job.copy / mention[1].rstrip(".")) else "@"

    arguments = ["-p", "", "-o", "json", "--skip-trust", "-e", "none", "--allowed-mcp-server-names", "none"]
    arguments += ["--approval-mode", "default", "--policy", job.file("read-only.toml", _GEMINI_POLICY)]
    prompt = re.sub(r'(?<!\\)@(?="?([\w.-]+))', as_text, job.prompt)
    return Launch([*arguments, *job.model_flag], prompt, {"GEMINI_CLI_TRUST_WORKSPACE": "true"})


def _read_gemini(output: str, complaint: str) -> Said:
    body = json.loads(output.strip() or complaint[complaint.rindex('{\n  "') :])
    if error := body.get("error"):
        return Said(error=error["message"])
    models = {name: used["tokens"] for name, used in body.get("stats", {}).get("models", {}).items()}

    def total(*kinds: str) -> int:
        return sum(tokens.get(kind, 0) for tokens in models.values() for kind in kinds)

    tokens = Tokens(total("prompt"), total("cached"), total("candidates", "thoughts"))
    main = max(models, key=lambda name: models[name]["prompt"], default="")
    return Said(body["response"], tokens if tokens.input else None, main)


# Its tools can reach the whole disk and the network, so it gets none and reads through ours.
_DSH_TOOLS = (
    "bash", "pwsh", "jobs", "fs", "fs-search", "str-replace-editor", "web", "skill", "todo", "goal", "ralph",
    "workflow", "subagent", "subagent-fork", "subagent-control", "subagent-list-agents", "subagent-report",
)  # fmt: skip
_DSH_OFF = (*(f"tool-{name}" for name in _DSH_TOOLS), "agent-instructions", "plan-mode", "session-title-llm")


def _launch_dsh(job: Job) -> Launch:
    """It reads no standard input, so the prompt goes in a patch that replaces the task on the command line."""
    rows: list[Json] = [{"id": name, "disabled": True} for name in _DSH_OFF]
    rows.append({"id": "headless-runner", "config": {"task": job.prompt}})
    if job.model:
        rows.append(
            {"id": "agent-default-model", "config": {"provider": "deepseek-official", "model": job.model}}
        )
    arguments = ["--profile", "headless", "--patch", job.file("patch.yml", json.dumps(rows)), "review"]
    return Launch(arguments, "", {"DSH_PERMISSION_MODE": "read-only"})


DIALECTS = {
    "claude": Dialect(
        "@anthropic-ai/claude-code",
        "log in with `claude auth login`",
        _launch_claude,
        _read_claude,
        reads_files=True,
        routing=r"ANTHROPIC_\w*(MODEL|URL)|CLAUDE_CODE_USE_\w+",
        settings_file=("CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"),
        kept=("model", "effortLevel", "env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"),
    ),
    "codex": Dialect(
        "@openai/codex",
        "log in with `codex login`",
        _launch_codex,
        _read_codex,
        reads_files=False,
        routing="OPENAI_BASE_URL",
        settings_file=("CODEX_HOME", "~/.codex", "config.toml"),
        kept=(
            *("model", "model_reasoning_effort", "model_provider", "model_providers"),
            *("openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
        ),
    ),
    "gemini": Dialect(
        "@google/gemini-cli",
        "start `gemini` once and log in, or set GEMINI_API_KEY",
        _launch_gemini,
        _read_gemini,
        reads_files=True,
        routing=r"GEMINI_MODEL|GOOGLE_\w+_BASE_URL",
        own_files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
    ),
    "dsh": Dialect(
        "@deepseek-ai/dsh",
        "set DEEPSEEK_API_KEY",
        _launch_dsh,
        lambda output, _: Said(output),
        reads_files=False,
        routing="DEEPSEEK_BASE_URL",
    ),
}
