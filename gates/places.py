"""Which project a call is about, and where its logs are."""

from __future__ import annotations

import os
from zlib import adler32, crc32

from rebut.core.errors import UsageError
from rebut.core.paths import cache_folder_name
from rebut.gates.calls import Call
from rebut.gates.log import read_state, restore, save

PROJECT_LOG = "project.jsonl"


class Project:
    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = _folder_of(root)
        _refuse_supplied_logs(root)
        self.log = os.path.join(self.folder, PROJECT_LOG)
        """Takes what is recorded with no conversation id: specs, the switch and reviews."""

    @classmethod
    def at(cls, folder: str) -> Project:
        """Without a repository or rebut.toml, the nearest folder in which the gates have been."""
        folder = os.path.realpath(folder)
        known = (parent for parent in _upwards(folder) if os.path.isdir(_folder_of(parent)))
        return cls(_marked_root(folder) or next(known, folder))

    @classmethod
    def of(cls, call: Call) -> Project:
        """A conversation keeps its project while its shell is elsewhere, unless that is another project."""
        cwd = os.path.realpath(call.cwd)
        pointer = os.path.join(logs_folder(), "conversations", _file_name(call.conversation))
        home, here = restore(pointer).get("root", ""), _marked_root(cwd)
        if not home or (call.kind == "start" and call.source not in ("compact", "resume")):
            home = here or cwd
            os.makedirs(os.path.dirname(pointer), mode=0o700, exist_ok=True)
            save(pointer, {"root": home})
        for path in (resolve(call.workdir, path) for path in call.paths):
            if is_within(path, home) and not (here and is_within(path, here)):
                return cls(home)
        return cls(here or home)

    def conversation(self, name: str) -> str:
        return os.path.join(self.folder, f"conversation-{_file_name(name)}.jsonl")

    def latest_conversation(self) -> str | None:
        """Refuses if the project's own log is a newer rebut's, since no conversation stands without that."""
        read_state(self.log)
        return next(iter(self.conversations()), None)

    def conversations(self) -> list[str]:
        """Their logs, the latest first."""
        return sorted(conversations_in(self.folder), key=os.path.getmtime, reverse=True)

    def relative(self, path: str) -> str | None:
        """None for a resolved path that is outside the project."""
        return os.path.relpath(path, self.root) if is_within(path, self.root) else None


def logs_folder() -> str:
    return os.path.join(cache_folder_name(), "gates")


def conversations_in(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    logs = [name for name in names if name.startswith("conversation-") and name.endswith(".jsonl")]
    return [os.path.join(folder, name) for name in logs]


def resolve(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, os.path.expanduser(path)))


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def checksum(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{crc32(data):08x}{adler32(data):08x}"


def _folder_of(root: str) -> str:
    return os.path.join(logs_folder(), "projects", _file_name(root))


def _refuse_supplied_logs(root: str) -> None:
    """The cache may be inside the work tree, as in CI, for as long as git brings none of it."""
    logs = os.path.realpath(logs_folder())
    if is_within(logs, root) and os.path.exists(os.path.join(root, ".git")):
        from rebut.gates.git import tracks

        if tracks(root, logs):
            raise UsageError(
                f"the repository has files in {logs}; set REBUT_CACHE_DIR to a folder outside it"
            )


def _file_name(name: str) -> str:
    plain = "".join(
        letter for letter in os.path.basename(name)[-40:] if letter.isascii() and letter.isalnum()
    )
    return f"{plain}-{checksum(name)}"


def _marked_root(folder: str) -> str | None:
    folders = _upwards(folder)
    marked = (
        at for mark in (".git", "rebut.toml") for at in folders if os.path.exists(os.path.join(at, mark))
    )
    return next(marked, None)


def _upwards(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders
