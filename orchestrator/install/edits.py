"""What `rebut init` puts into a project, as data. Files are named from the repository's root."""

from dataclasses import dataclass
from typing import Any

Keys = tuple[str, ...]


@dataclass(frozen=True)
class Setting:
    """`value` at `keys`, in a JSON file or as a table of a TOML file. Another value there is the user's."""

    file: str
    keys: Keys
    value: Any


@dataclass(frozen=True)
class Item:
    """`item` among the user's own, in the list at `keys` of a JSON file."""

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
    if isinstance(edit, Item):
        return edit
    return edit.file, edit.keys if isinstance(edit, Setting) else ()


def label(edit: Edit) -> str:
    return edit.file if isinstance(edit, File) else f"{'.'.join(edit.keys)} in {edit.file}"
