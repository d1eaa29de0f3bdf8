"""The baseline: findings that a person has dismissed, in a file that is committed."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rebut.core.errors import UsageError, newer_format
from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most, replace_file
from rebut.core.paths import BASELINE
from rebut.core.schemas import Dismissal, at_least
from rebut.core.settings_files import parse_toml

VERSION = 1


class _Baseline(BaseModel, extra="forbid"):
    version: int = VERSION
    dismissed: list[Dismissal] = []


def read_baseline(data: bytes | None) -> dict[str, Dismissal]:
    table = parse_toml(data or b"", BASELINE)
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise newer_format(BASELINE, version)
    try:
        return {entry.id: entry for entry in _Baseline.model_validate(table).dismissed}
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{where} in {BASELINE}: {problem['msg']}; correct the file") from None


def add_dismissal(root: Path, dismissal: Dismissal) -> bool:
    """Appends, so that comments stay and branches merge. False when the finding was dismissed already."""
    file = root / BASELINE
    if file.is_symlink() or file.parent.is_symlink():
        raise UsageError(f"{BASELINE} is behind a symbolic link; make it a plain file")
    file.parent.mkdir(exist_ok=True)
    while True:
        with suppress(_OvertakenError):
            return _append(file, dismissal)


class _OvertakenError(Exception):
    """Another command wrote the file first."""


def _append(file: Path, dismissal: Dismissal) -> bool:
    def require_unchanged() -> None:
        if (read_at_most(file, MAX_SETTINGS_BYTES) or b"") != before:
            raise _OvertakenError

    before = read_at_most(file, MAX_SETTINGS_BYTES) or b""
    earlier = read_baseline(before).get(dismissal.id)
    if earlier and at_least(earlier.severity, dismissal.severity):
        return False
    # A JSON string is a TOML string too, but for DEL.
    fields = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in dismissal]
    entry = "\n".join([f"version = {VERSION}\n" * (not before), "[[dismissed]]", *fields, ""])
    entry = entry.replace("\x7f", r"\u007f").replace("\n", "\r\n" if b"\r\n" in before else "\n")
    after = before + entry.encode()
    read_baseline(after)
    replace_file(file, after, require_unchanged)
    return True
