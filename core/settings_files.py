"""Finds and parses the settings files, for the engine and the gates alike."""

import os
import tomllib
from collections.abc import Callable
from typing import Any

from rebut.core.errors import UsageError
from rebut.core.paths import user_settings_name

ReadFile = Callable[[str], bytes | None]


def user_table() -> tuple[str, dict[str, Any]]:
    """The name of the user's own file, and what it holds."""
    name = user_settings_name()
    if not os.path.isfile(name):
        return name, {}
    with open(name, "rb") as file:
        return name, _parse(file.read(), name)


def project_table(read: ReadFile) -> tuple[str, dict[str, Any]]:
    """Where the project's settings are, and what they hold. `read` gives its files by name."""
    if (data := read("rebut.toml")) is not None:
        values = _parse(data, "rebut.toml")
        return "rebut.toml", _own_table(values.pop("tool", {}), "rebut.toml") | values
    source = "[tool.rebut] of pyproject.toml"
    if b"rebut" in (data := read("pyproject.toml") or b""):
        return source, _own_table(_parse(data, "pyproject.toml").get("tool", {}), source)
    return source, {}


def _own_table(tools: object, source: str) -> dict[str, Any]:
    if isinstance(tools, dict) and isinstance(table := tools.get("rebut", {}), dict):
        return table
    raise UsageError(f"{source} must be a table of settings")


def _parse(data: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{source} is not valid TOML in UTF-8 ({error}); correct the file") from None
