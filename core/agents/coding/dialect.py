"""What differs among coding agents: how each is started, and how its output is read."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from rebut.core.errors import UsageError
from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most
from rebut.core.prices import Tokens
from rebut.core.settings_files import parse_toml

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


_SAID = TypeAdapter(Said)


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

    def understand(self, output: str, complaint: str) -> Said:
        """Output in any other shape than `read` expects is the run's error."""
        try:
            said = _SAID.validate_python(self.read(output, complaint))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Said(error=complaint or output or "it printed nothing")
        return said._replace(tokens=None) if said.tokens and min(said.tokens) < 0 else said


def own_settings(dialect: Dialect) -> Json:
    if not dialect.settings_file:
        return {}
    variable, default, name = dialect.settings_file
    file = Path(os.environ.get(variable) or default).expanduser() / name
    try:
        data = read_at_most(file, MAX_SETTINGS_BYTES) or b""
        if len(data) > MAX_SETTINGS_BYTES:
            raise ValueError(f"it is over {MAX_SETTINGS_BYTES:,} bytes")
        text = data.decode("utf-8-sig").strip()
        values = parse_toml(data, str(file)) if name.endswith(".toml") else json.loads(text or "{}")
        return {key: values[key] for key in dialect.kept if key in values}
    except UsageError:
        raise
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{file} cannot be read ({error}); correct the file") from None
