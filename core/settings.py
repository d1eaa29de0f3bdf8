"""Settings, resolved once: flags beat the environment, then the project's file, then the user's."""

import difflib
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from rebut.core.errors import UsageError
from rebut.core.paths import user_settings_name
from rebut.core.schemas import Severity
from rebut.core.settings_files import ReadFile, project_table, user_table

_MOST_QUOTED = 200

Name = Annotated[str, Field(pattern=r"^[^\x00]+$")]
"""A name or a command, which a process could not be given with a NUL in it."""
Words = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Argument = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Split = BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)
Url = Annotated[str, Field(pattern=r"^https?://([^/\s]*@)?([\w.-]+|\[[\w:.]+\])(:\d{1,5})?([/?]\S*)?$")]
Commas = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)
Host = Annotated[str, Field(pattern=r"^([\w.-]+|\[[\w:.]+\])(:\d{1,5})?$")]
Index = Literal["arxiv", "crossref", "openalex"]
Api = Literal["auto", "chat", "responses"]
Role = Literal["finder", "refuter", "critic", "checker", "coder"]


def _inside_the_project(pattern: str) -> str:
    parts = Path(pattern).parts
    if not parts or "\0" in pattern or any(p in ("/", "..") or ("**" in p and p != "**") for p in parts):
        raise ValueError("it must be a path or glob from the repository's root, such as build/*.xml")
    return pattern


def _plain_key(key: SecretStr) -> SecretStr:
    if not (key.get_secret_value().isascii() and key.get_secret_value().isprintable()):
        raise ValueError("it holds a character that no key has; paste it again")
    return key


Key = Annotated[SecretStr, AfterValidator(_plain_key)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Grants(_Table):
    """What one project's tests may reach from the sandbox."""

    env: Words = []
    ports: list[Annotated[int, Field(ge=1, le=65535)]] = []
    sockets: list[Path] = []


class RoleSettings(_Table):
    """A role's own model and endpoint. What is left out is the run's."""

    model: Name | None = None
    base_url: Url | None = None
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$")
    api: Api | None = None


class CheckSettings(_Table):
    """A command of the inner ring. With {files} in it, it is given the edited files that match `files`."""

    run: Name
    files: Words = ["*"]

    @property
    def is_fast(self) -> bool:
        return "{files}" in self.run


class _ProjectSettings(_Table):
    """What a repository may set. It is untrusted, so nothing here says where code or keys go."""

    model: Name | None = None
    depth: Literal["quick", "full"] = "full"
    lens: Words = []
    max_findings: int | None = Field(default=None, ge=1, le=1000)
    verifiers: int = Field(default=1, ge=1, le=9)
    concurrency: int = Field(default=8, ge=1, le=1024)
    fail_on: Severity = "major"
    exclude: Words = []
    no_cache: bool = False

    critic_seconds: float = Field(default=120, gt=0)
    critic_findings: int = Field(default=5, ge=1, le=20)
    verify: Literal["all", "single", "none"] = "all"
    min_coverage: float | None = Field(default=None, ge=0, le=100)

    max_calls: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_cost: float | None = Field(default=None, gt=0)
    max_seconds: float | None = Field(default=None, gt=0)
    call_seconds: float = Field(default=600, gt=0)
    shard_tokens: int = Field(default=24_000, ge=1000, le=10_000_000)

    python: Name | None = None
    setup: Name | None = None
    test_args: Annotated[list[Argument], Split] = []
    test_command: Name | None = None
    junit_xml: Annotated[str, AfterValidator(_inside_the_project)] | None = None
    test_seconds: float | None = Field(default=120, gt=0)
    mutation_seconds: float = Field(default=60, gt=0)
    checks: dict[str, CheckSettings] = {}

    max_rounds: int = Field(default=6, ge=2, le=20)
    fetch_seconds: float = Field(default=30, gt=0, le=600)

    gates: dict[str, Any] = {}
    """Read and checked by the gates themselves."""


class Settings(_ProjectSettings):
    """With what only the user may set."""

    base_url: Url | None = None
    api_key: Key | None = None
    api: Api = "auto"
    roles: dict[Role, RoleSettings] = {}
    critic: Name | None = None
    author: str | None = None
    """The model, family or coding agent that wrote the change."""
    families: dict[str, str] = {}

    cache_megabytes: int = Field(default=1000, ge=1)
    no_sandbox: bool = False
    grants: Grants = Grants()

    allow_hosts: Annotated[list[Host], Commas] = []
    indexes: Annotated[list[Index], Commas] = []
    arxiv_url: Url = "https://export.arxiv.org"
    crossref_url: Url = "https://api.crossref.org"
    doi_url: Url = "https://doi.org"
    openalex_url: Url = "https://api.openalex.org"
    openalex_api_key: Key | None = None

    def without_test_budget(self) -> "Settings":
        """For audits and reports, which run every test unless a limit was asked for."""
        if "test_seconds" in self.model_fields_set:
            return self
        return self.model_copy(update={"test_seconds": None})

    @property
    def findings_a_shard(self) -> int:
        return self.max_findings or (4 if self.depth == "quick" else 12)


BUDGETS = ("max_calls", "max_tokens", "max_cost", "max_seconds")
_NEVER_FROM_A_PROJECT = {"projects", *Settings.model_fields} - {*_ProjectSettings.model_fields}
_VARIABLES = {"OPENAI_BASE_URL": "base_url", "OPENAI_API_KEY": "api_key"} | {
    f"REBUT_{name.upper()}": name
    for name in Settings.model_fields
    if name not in ("lens", "exclude", "test_args", "gates", "grants", "roles", "families", "checks")
}


def load_settings(root: Path, flags: Mapping[str, object], read: ReadFile) -> Settings:
    """`read` gives the project's files by name, from whichever revision the caller trusts."""
    user, project = _user_settings(root), _project_settings(read)
    for name in BUDGETS:
        if name in user and name in project:
            project[name] = min(user[name], project[name])
    environment: dict[str, Any] = {}
    for variable, name in _VARIABLES.items():
        if value := os.environ.get(variable, "").strip():
            environment |= _checked({name: value}, variable)
    given = _checked({name: value for name, value in flags.items() if value is not None}, "the options")
    given["roles"] = user.get("roles", {}) | given.get("roles", {})
    settings = Settings(**(user | project | environment | given))
    if bool(settings.test_command) != bool(settings.junit_xml):
        raise UsageError(
            "test_command and junit_xml go together: set the command, and the file that it writes"
        )
    return settings


def coding_agent(model: str | None) -> tuple[str, str] | None:
    """The agent and its model, for a name such as `claude:` or `codex:gpt-6`. `llama3:8b` is an ordinary name."""
    agent, colon, name = (model or "").partition(":")
    return (agent, name) if colon and agent in ("claude", "codex", "gemini", "dsh") else None


def user_settings_file() -> Path:
    return Path(user_settings_name())


def _user_settings(root: Path) -> dict[str, Any]:
    file, values = user_table()
    projects = values.pop("projects", {})
    if not isinstance(projects, dict):
        raise UsageError(f'projects in {file} must be tables, such as [projects."{root}"]')
    for folder, grants in projects.items():
        if "\0" not in folder and os.path.realpath(os.path.expanduser(folder)) == str(root):  # noqa: PTH111
            values["grants"] = grants
    return _checked(values, file)


def _project_settings(read: ReadFile) -> dict[str, Any]:
    source, values = project_table(read)
    for name, value in values.items():
        if name in ("model", "critic") and coding_agent(str(value)):
            raise UsageError(
                f"a repository cannot choose a coding agent as its {name}; "
                f"move that from {source} to {user_settings_file()}, or pass --{name}"
            )
        if _field_name(name) in _NEVER_FROM_A_PROJECT:
            raise UsageError(
                f"{name} cannot be set by a repository; move it from {source} to {user_settings_file()}"
            )
    return _checked(values, source)


def _field_name(key: str) -> str:
    return "lens" if key == "lenses" else key.replace("-", "_")


def _checked(values: Mapping[str, object], source: str) -> dict[str, Any]:
    try:
        settings = Settings.model_validate({_field_name(key): value for key, value in values.items()})
    except ValidationError as error:
        raise UsageError(_complaint(error.errors()[0], source)) from None
    return {name: getattr(settings, name) for name in settings.model_fields_set}


def _complaint(problem: ErrorDetails, source: str) -> str:
    name = ".".join(map(str, problem["loc"])).removesuffix(".[key]")[:_MOST_QUOTED]
    if problem["type"] == "extra_forbidden":
        tables: dict[object, type[BaseModel]] = {
            "roles": RoleSettings,
            "checks": CheckSettings,
            "grants": Grants,
        }
        known = tables.get(problem["loc"][0], Settings).model_fields
        close = difflib.get_close_matches(name.rpartition(".")[2], known, n=1)
        cure = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"
        return f"unknown setting {name} in {source}; {cure}"
    cure = problem["msg"].replace("Input should", "it must")
    if problem["type"] == "string_pattern_mismatch" and name.endswith("_url"):
        cure = "it must be an address such as http://localhost:8080/v1"
    elif problem["type"] == "string_pattern_mismatch" and "x00" in cure:
        cure = "it must be text, and not empty"
    shown = "" if "api_key" in name else f" = {repr(problem['input'])[:_MOST_QUOTED]}"
    flag = f" (--{name.replace('_', '-')})" if source == "the options" and "_" in name else ""
    return f"{name}{flag}{shown} in {source}: {cure}"
