"""Codex, headless and read-only."""

import json

from rebut.core.agents.coding.dialect import Dialect, Job, Json, Launch, Said
from rebut.core.prices import Tokens

# Its read-only shell can read the whole disk, so it gets no shell and reads through our tools.
_FEATURES_OFF = (
    "hooks", "shell_tool", "shell_snapshot", "view_image", "apps", "plugins", "multi_agent", "goals",
    "image_generation", "browser_use", "computer_use", "unbounded_connection_retries",
)  # fmt: skip
_SETTINGS = {
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "web_search": "disabled",
    "agents.enabled": False,
} | {f"features.{name}": False for name in _FEATURES_OFF}


def _launch(job: Job) -> Launch:
    settings, env = _with_secrets_in_variables(job.settings)
    arguments = ["exec", "--json", "-s", "read-only", "--ephemeral", "--skip-git-repo-check"]
    arguments += ["--ignore-user-config", "--ignore-rules", *job.model_flag]
    for name, value in (settings | _SETTINGS).items():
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


def _read(output: str, _complaint: str) -> Said:
    events = [json.loads(line) for line in output.split("\n") if line.startswith("{")]
    end = [event for event in events if event["type"] in ("turn.completed", "turn.failed")][-1]
    if end["type"] == "turn.failed":
        return Said(error=end["error"]["message"] or "the turn failed")
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    texts = [item["text"] for item in items if item["type"] == "agent_message"]
    tokens = Tokens(*(end["usage"].get(f"{kind}_tokens", 0) for kind in ("input", "cached_input", "output")))
    return Said(texts[-1] if texts else "", tokens if tokens.input else None)


DIALECT = Dialect(
    "@openai/codex",
    "log in with `codex login`",
    _launch,
    _read,
    reads_files=False,
    routing="OPENAI_BASE_URL",
    settings_file=("CODEX_HOME", "~/.codex", "config.toml"),
    kept=(
        *("model", "model_reasoning_effort", "model_provider", "model_providers"),
        *("openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store"),
    ),
)
