"""Gemini CLI, headless and read-only."""

import json
import os
import re

from rebut.core.agents.coding.dialect import Dialect, Job, Launch, Said
from rebut.core.prices import Tokens

_POLICY = """
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "grep_search", "glob", "list_directory"]
decision = "allow"
priority = 950
"""
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"fileName": "GEMINI.md", "fileFiltering": {"enableRecursiveFileSearch": False}},
    "general": {"enableAutoUpdate": False},
}


def _launch(job: Job) -> Launch:
    def as_text(mention: re.Match[str]) -> str:
        """An @ before the name of a file would attach it, and space out every other @ in the prompt."""
        return "\\@" if os.path.lexists(job.copy / mention[1].rstrip(".")) else "@"

    arguments = ["-p", "", "-o", "json", "--skip-trust", "-e", "none", "--allowed-mcp-server-names", "none"]
    arguments += ["--approval-mode", "default", "--policy", job.file("read-only.toml", _POLICY)]
    prompt = re.sub(r'(?<!\\)@(?="?([\w.-]+))', as_text, job.prompt)
    return Launch([*arguments, *job.model_flag], prompt, {"GEMINI_CLI_TRUST_WORKSPACE": "true"})


def _read(output: str, complaint: str) -> Said:
    body = json.loads(output.strip() or complaint[complaint.rindex('{\n  "') :])
    if error := body.get("error"):
        return Said(error=error["message"] or str(error))
    models = {name: used["tokens"] for name, used in body.get("stats", {}).get("models", {}).items()}

    def total(*kinds: str) -> int:
        return sum(tokens.get(kind, 0) for tokens in models.values() for kind in kinds)

    tokens = Tokens(total("prompt"), total("cached"), total("candidates", "thoughts"))
    main = max(models, key=lambda name: models[name]["prompt"], default="")
    return Said(body["response"], tokens if tokens.input else None, main)


DIALECT = Dialect(
    "@google/gemini-cli",
    "start `gemini` once and log in, or set GEMINI_API_KEY",
    _launch,
    _read,
    reads_files=True,
    routing=r"GEMINI_MODEL|GOOGLE_\w+_BASE_URL",
    own_files={".gemini/settings.json": json.dumps(_SETTINGS)},
)
