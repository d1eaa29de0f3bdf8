"""What `rebut init` puts into a project, as data. Files are named from the repository's root."""

from dataclasses import dataclass
from typing import Any

Keys = tuple[str, ...]


@dataclass(frozen=True)
class Setting:
    """`value` at `keys`, in JSON; in TOML, a table or a top-level value. Another value there is the user's."""

    file: str
    keys: Keys
    value: Any


@dataclass(frozen=True)
class Item:
    """A hook among the user's own, in the list at `keys` of a JSON file. Another that runs rebut-hook is theirs."""

    file: str
    keys: Keys
    item: Any


@dataclass(frozen=True)
class File:
    """A whole file. Other text there is the user's."""

    file: str
    text: str


Edit = Setting | Item | File


def place(edit: Edit) -> object:
    """Equal for two edits that cannot both stand."""
    return edit.file, () if isinstance(edit, File) else edit.keys


def label(edit: Edit) -> str:
    return edit.file if isinstance(edit, File) else f"{'.'.join(edit.keys)} in {edit.file}"
