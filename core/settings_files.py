"""Finds and parses the settings files, for the engine and the gates alike."""

import re
import tomllib
from collections.abc import Callable
from typing import Any

from rebut.core.errors import UsageError
from rebut.core.files import MAX_SETTINGS_BYTES as MAX_SETTINGS_BYTES
from rebut.core.files import read_at_most
from rebut.core.paths import user_settings_name

ReadFile = Callable[[str], bytes | None]
_MOST_KEY_PARTS = 32  # tomllib's memory is quadratic in them
_KEY_PART = r"""(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""


def user_table() -> tuple[str, dict[str, Any]]:
    """The name of the user's own file, and what it holds."""
    name = user_settings_name()
    return name, parse_toml(read_at_most(name, MAX_SETTINGS_BYTES) or b"", name)


def project_table(read: ReadFile) -> tuple[str, dict[str, Any]]:
    """Where the project's settings are, and what they hold. `read` gives its files by name."""
    if (data := read("rebut.toml")) is not None:
        values = parse_toml(data, "rebut.toml")
        return "rebut.toml", _own_table(values.pop("tool", {}), "rebut.toml") | values
    source = "[tool.rebut] of pyproject.toml"
    data = read("pyproject.toml") or b""
    if b"rebut" in data or len(data) > MAX_SETTINGS_BYTES:
        return source, _own_table(parse_toml(data, "pyproject.toml").get("tool", {}), source)
    return source, {}


def _own_table(tools: object, source: str) -> dict[str, Any]:
    if isinstance(tools, dict) and isinstance(table := tools.get("rebut", {}), dict):
        return table
    raise UsageError(f"{source} must be a table of settings")


def parse_toml(data: bytes, source: str) -> dict[str, Any]:
    if len(data) > MAX_SETTINGS_BYTES:
        raise UsageError(f"{source} is over {MAX_SETTINGS_BYTES:,} bytes; shorten the file")
    try:
        text = data.decode("utf-8-sig")
        if re.search(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{_MOST_KEY_PARTS}}}", text):
            raise ValueError(f"a key has over {_MOST_KEY_PARTS} parts")
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UsageError(f"{source} is not valid TOML in UTF-8 ({cause}); correct the file") from None
