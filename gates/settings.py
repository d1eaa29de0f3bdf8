"""The `[gates]` table. A bad value is named and left at its default, so that the rest still holds."""

from __future__ import annotations

import os
import re
from zlib import crc32

from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most
from rebut.core.paths import user_settings_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

GATES = ("grill", "red", "green", "research", "verdict", "tampering", "review", "delivery")
_MOST_PROBLEMS = 10
MOST_REVIEW_WAIT = 24  # of the 30 seconds that `rebut init` gives a hook
INTENSITIES = ("remind", "warn", "block")


class Settings:
    enabled = True
    lint = False
    intensity = "remind"
    language = "en"
    spec_file = "rebut-spec.md"
    failure_threshold = 2
    verdict_holds = 6
    review_wait = 20
    test_commands: Sequence[str] = ()
    test_paths: Sequence[str] = ()
    verdict_patterns: Sequence[str] = ()
    edit_tools: Sequence[str] = ()
    shell_tools: Sequence[str] = ()
    read_tools: Sequence[str] = ()

    def __init__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)

    def level(self, gate: str) -> str:
        """`off`, or an intensity. Research stays a nudge unless it is given one of its own."""
        own = vars(self).get(gate, gate != "review")  # which spends a model's tokens
        if isinstance(own, str):
            return own
        return "off" if not own else "remind" if gate == "research" else self.intensity

    @property
    def strict(self) -> bool:
        return "block" in (self.intensity, *map(self.level, GATES))


_DEFAULTS = {name: value for name, value in vars(Settings).items() if isinstance(value, int | str | tuple)}
_NAMES = [*(name for name in _DEFAULTS if not name.startswith("_")), *GATES]


def stamp(root: str) -> list[int]:
    """Changes whenever a settings file does. Parsing them costs a whole Python start."""
    files = (os.path.join(root, "rebut.toml"), os.path.join(root, "pyproject.toml"), user_settings_name())
    return [-1 if (data := _read(file)) is None else crc32(data) for file in files]


def load(root: str) -> tuple[dict[str, Any], list[str]]:
    """The good values, the project's over the user's, and a line for each bad one. Raises for a broken file."""
    from rebut.core.settings_files import project_table, user_table

    values: dict[str, Any] = {}
    problems = []
    for source, table in (user_table(), project_table(lambda name: _read(os.path.join(root, name)))):
        for key in table.keys() & {"gate", "Gates", "intensity", *GATES}:
            problems.append(f"{key} in {source} is not read there; the gates' settings go under [gates]")
        gates = table.get("gates", {})
        if not isinstance(gates, dict):
            problems.append(f"gates in {source} must be a table, such as [gates]")
            continue
        for key, value in gates.items():
            name = key.replace("-", "_")
            value = [value] if isinstance(value, str) and _DEFAULTS.get(name) == () else value
            if fault := _fault(name, value):
                problems.append(f"gates.{ascii(key)[1:-1]} = {repr(value)[:80]} in {source}: {fault}")
            else:
                values[name] = value
    return values, problems[:_MOST_PROBLEMS]


def _fault(name: str, value: Any) -> str:
    if name not in _NAMES:
        from difflib import get_close_matches

        close = get_close_matches(name, _NAMES, n=1)
        return "unknown setting; " + (
            f"did you mean {close[0]}?" if close else f"use one of {', '.join(_NAMES)}"
        )
    if isinstance(value, bool) and name in ("enabled", "lint", *GATES):
        return ""
    choices = {"intensity": INTENSITIES, "language": ("en", "zh")} | dict.fromkeys(
        GATES, ("off", *INTENSITIES)
    )
    if name in choices:
        return "" if value in choices[name] else f"it must be one of {', '.join(choices[name])}"
    if name in ("enabled", "lint"):
        return "it must be true or false"
    if name == "spec_file":
        inside = isinstance(value, str) and re.fullmatch(r"(?!/)(?!.*\.\./)[^\0\n]+\.md", value)
        return "" if inside else "it must be a .md path inside the project"
    if isinstance(_DEFAULTS[name], int):
        most = MOST_REVIEW_WAIT if name == "review_wait" else 100
        return (
            "" if type(value) is int and 1 <= value <= most else f"it must be a whole number from 1 to {most}"
        )
    if not isinstance(value, list) or not all(isinstance(item, str) and item.strip() for item in value):
        return "it must be a list of texts, none of them empty"
    try:
        for pattern in value if name in ("test_commands", "verdict_patterns") else ():
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"it must hold regular expressions ({error})"
    return ""


def _read(path: str) -> bytes | None:
    return read_at_most(path, MAX_SETTINGS_BYTES)
