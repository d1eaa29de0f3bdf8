"""What a caller may ask of a review, and how that becomes a target, settings and lenses."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

from rebut.core.agents.protocol import ChatModel
from rebut.core.baseline import read_baseline
from rebut.core.errors import UsageError
from rebut.core.events import Notify
from rebut.core.files import MAX_SETTINGS_BYTES
from rebut.core.git import Git, file_name
from rebut.core.limiter import Limiter
from rebut.core.paths import BASELINE
from rebut.core.schemas import Dismissal, Severity
from rebut.core.settings import Role, Settings, load_settings
from rebut.core.settings_files import ReadFile
from rebut.core.snapshot import Target
from rebut.core.snapshot.target import MAX_PATCH_BYTES
from rebut.core.spec import read_spec
from rebut.lenses.catalog import Selection, select
from rebut.project import Project

StrPath = str | os.PathLike[str]
MAX_NAME_CHARS = 1000
MAX_BRIEF_CHARS = 50_000


class Options(TypedDict, total=False):
    """The names follow the flags of `rebut review`, and the settings. None means not given."""

    base: str | None
    staged: bool | None
    range: str | None
    diff: StrPath | bytes | None
    """A file that holds a unified diff, or the diff's bytes."""
    brief: str | None
    spec: StrPath | None
    """A Markdown file with a heading for each of the six dimensions."""

    model: str | ChatModel | None
    depth: Literal["quick", "full"] | None
    lens: Sequence[str] | None
    max_findings: int | None
    verifiers: int | None
    concurrency: int | None
    fail_on: Severity | None
    exclude: Sequence[str] | None
    no_cache: bool | None
    no_sandbox: bool | None

    critic: str | None
    critic_seconds: float | None
    critic_findings: int | None
    author: str | None
    families: Mapping[str, str] | None
    verify: Literal["all", "single", "none"] | None
    min_coverage: float | None

    max_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    max_seconds: float | None
    call_seconds: float | None
    shard_tokens: int | None

    python: str | None
    setup: str | None
    test_args: Sequence[str] | None
    test_command: str | None
    junit_xml: str | None
    test_seconds: float | None
    mutation_seconds: float | None

    base_url: str | None
    api_key: str | None
    api: Literal["auto", "chat", "responses"] | None
    roles: Mapping[Role, Mapping[str, str]] | None
    """A role's own `model`, `base_url`, `api_key_env` and `api`."""

    lenses: Mapping[str, str] | None
    """More lenses: the text of each, by name."""
    limiter: Limiter | None
    on_event: Notify | None
    own_files: Sequence[os.stat_result] | None
    """Untracked files that are no part of the change, such as the one that the report will go to."""


class Request(NamedTuple):
    git: Git
    target: Target
    settings: Settings
    selection: Selection
    dismissals: Mapping[str, Dismissal]


_NOT_SETTINGS = Options.__annotations__.keys() - Settings.model_fields.keys()


def make_request(
    repo: StrPath,
    paths: Sequence[StrPath],
    options: Options,
    project: Project | None = None,
    config: StrPath | None = None,
) -> Request:
    """`project` is the working tree unless given. `config` names a file to take its settings from instead."""
    folder = Path(repo).expanduser().resolve()
    project = project or Project(Git.discover(folder))
    git = project.git
    settings = load_settings(git.root, setting_flags(options), named_file(config) if config else project.read)
    lenses = project.lenses() | dict(options.get("lenses") or {})
    selection = select(settings, lenses)
    if settings.model == "none" and not selection.probes:
        raise UsageError(
            "the chosen lenses need a model, and the model is none; name a model, or choose a probe"
        )
    if settings.model == "none" and options.get("critic") not in (None, "none"):
        raise UsageError(
            "a critic's findings need a refuter, and the model is none; name a model, or leave out --critic"
        )
    return Request(
        git, _target(git, folder, paths, options), settings, selection, read_baseline(project.read(BASELINE))
    )


def setting_flags(options: Options) -> dict[str, Any]:
    """The options that are settings. A LangChain model is given by its name."""
    flags: dict[str, Any] = {name: value for name, value in options.items() if name not in _NOT_SETTINGS}
    if chat := chat_model(options):
        names = (getattr(chat, field, None) for field in ("model_name", "model", "model_id"))
        flags["model"] = next((name for name in names if name and isinstance(name, str)), type(chat).__name__)
    return flags


def brief_of(options: Options) -> str:
    brief = (options.get("brief") or "").strip()
    if len(brief) > MAX_BRIEF_CHARS:
        raise UsageError(f"the brief is longer than the limit of {MAX_BRIEF_CHARS:,} characters; shorten it")
    return brief.encode(errors="replace").decode()


def chat_model(options: Options) -> ChatModel | None:
    """The caller's own LangChain model, if `model` is one."""
    model = options.get("model")
    if model is None or isinstance(model, str):
        return None
    if not hasattr(model, "bind_tools"):
        raise UsageError(f"model is a {type(model).__name__}; give a model's name, or a LangChain chat model")
    return model


def working_settings(git: Git, flags: Mapping[str, object]) -> Settings:
    return load_settings(git.root, flags, Project(git).read)


def named_file(config: StrPath) -> ReadFile:
    data = read_named(config, MAX_SETTINGS_BYTES, "--config")
    return {"pyproject.toml" if Path(config).name == "pyproject.toml" else "rebut.toml": data}.get


def read_named(file: StrPath, limit: int, what: str) -> bytes:
    """A file or pipe that the user named. Raises UsageError past `limit` bytes, having read no further."""
    try:
        with Path(file).open("rb") as reading:
            data = reading.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(
            f"cannot read {what} {str(file)[:200]!r} ({cause}); name a file that exists"
        ) from None
    if len(data) > limit:
        raise UsageError(f"{what} {file} is larger than the limit of {limit:,} bytes; name a smaller file")
    return data


def _target(git: Git, folder: Path, paths: Sequence[StrPath], options: Options) -> Target:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    for word in map(str, (*paths, options.get("base"), options.get("range"))):
        if "\0" in word or len(word) > MAX_NAME_CHARS:
            raise UsageError(f"{word[:60]!r} cannot be a path or a ref; name one that exists")
    diff = options.get("diff")
    return Target(
        paths=[_from_root(git.root, folder, path) for path in paths],
        base=options.get("base"),
        staged=bool(options.get("staged")),
        range=options.get("range"),
        diff=diff
        if diff is None or isinstance(diff, bytes)
        else read_named(diff, MAX_PATCH_BYTES, "the diff"),
        brief=brief_of(options),
        spec=read_spec(str(spec)) if (spec := options.get("spec")) else None,
        folder=os.path.relpath(folder, git.root),
        own_files=options.get("own_files") or (),
    )


def _from_root(root: Path, folder: Path, path: StrPath) -> str:
    given = Path(os.path.normpath(folder / path))
    for candidate in (given, Path(os.path.realpath(given))):
        if candidate.is_relative_to(root):
            return file_name(os.fsencode(candidate.relative_to(root)))
    raise UsageError(f"{path} is outside the repository {root}; name paths inside it")
