"""One of the user's files, while edits are made in it."""

import codecs
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from rebut.core.errors import UsageError
from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most, replace_file
from rebut.core.settings_files import parse_toml
from rebut.install import json_text, toml_text
from rebut.install.edits import Edit, File, Item, Keys, Setting

Standing = Literal["absent", "present", "different"]


class Found(BaseModel):
    """What removal could not tell from what rebut made: the parts of a file that were there, but empty."""

    blank: str | None = None
    containers: json_text.FoundEmpty = {}


class Document:
    """Every method raises UsageError for a file that it does not understand, and leaves that as it is."""

    def __init__(self, path: Path, name: str, found: Found) -> None:
        self._path, self._name, self._found = Path(os.path.realpath(path)), name, found
        self._is_toml = name.endswith(".toml")
        data = self._read()
        self._encoding = "utf-8-sig" if (data or b"").startswith(codecs.BOM_UTF8) else "utf-8"
        try:
            self._saved = None if data is None else data.decode(self._encoding)
        except UnicodeDecodeError:
            raise UsageError(f"{name} is not UTF-8; save it as that") from None
        self.text = self._saved or ""

    @property
    def changed(self) -> bool:
        return self.text != (self._saved or "")

    def standing(self, edit: Edit) -> Standing:
        if isinstance(edit, File):
            same = self.text.replace("\r\n", "\n") == edit.text
            return "present" if same else "different" if self.text or self._saved == "" else "absent"
        reached, value = self.reach(edit.keys)
        if reached != edit.keys:
            return "absent"
        if isinstance(edit, Setting):
            return "present" if value == edit.value else "different"
        if not isinstance(value, list):
            raise UsageError(f"{'.'.join(edit.keys)} in {self._name} is not a list; correct the file")
        return "present" if edit.item in value else "different" if "rebut-hook" in str(value) else "absent"

    def reach(self, keys: Keys) -> tuple[Keys, Any]:
        """As many of `keys` as the file has, and what is there."""
        value = self._parse()
        for depth, key in enumerate(keys):
            if not isinstance(value, dict):
                where = ".".join(keys[:depth]) or "the top level"
                raise UsageError(f"{where} in {self._name} does not hold named settings; correct the file")
            if key not in value:
                return keys[:depth], value
            value = value[key]
        return keys, value

    def add(self, edit: Edit) -> None:
        if self._saved is not None and not self._saved.strip():
            self._found.blank = self._saved
        if isinstance(edit, File):
            self.text = edit.text
        elif self._is_toml and isinstance(edit, Setting):
            self.text = toml_text.add(self.text, edit.keys, edit.value)
        else:
            reached = self.reach(edit.keys)[0]
            value = [edit.item] if isinstance(edit, Item) else edit.value
            key, *below = edit.keys[len(reached) :] or (None,)
            for name in reversed(below):
                value = {name: value}
            self.text = json_text.add(
                self.text, reached, key, value[0] if key is None else value, self._found.containers
            )
        if self.standing(edit) != "present":
            raise UsageError(f"{self._name} is written in a way that rebut cannot add to; edit it by hand")

    def remove(self, edit: Edit) -> None:
        if isinstance(edit, File):
            self.text = ""
        elif self._is_toml:
            self.text = toml_text.remove(self.text, edit.keys)
        else:
            index = [self.reach(edit.keys)[1].index(edit.item)] if isinstance(edit, Item) else []
            self.text = json_text.remove(self.text, [*edit.keys, *index], self._found.containers)
        if self.standing(edit) == "present":
            raise UsageError(f"{self._name} has rebut's entry in more than one place; remove it by hand")

    def save(self) -> None:
        if self._saved is not None and not self._path.stat().st_mode & 0o200:
            raise UsageError(f"{self._name} is read-only; make it writable")
        text = self.text if self.text.strip() else self._found.blank
        if text is None:
            self._path.unlink()
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self._path, text.encode(self._encoding))

    def _parse(self) -> Any:
        if self._is_toml:
            return parse_toml(self.text.encode(), self._name)
        try:
            return json_text.parse(self.text)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{self._name} is not valid JSON ({error}); correct the file") from None

    def _read(self) -> bytes | None:
        if not os.path.lexists(self._path):
            return None
        data = read_at_most(self._path, MAX_SETTINGS_BYTES)
        if data is None or len(data) > MAX_SETTINGS_BYTES:
            raise UsageError(
                f"{self._name} is not a file of at most {MAX_SETTINGS_BYTES:,} bytes; move it away"
            )
        return data
