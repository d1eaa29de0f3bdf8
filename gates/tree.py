"""Sees which files changed since the last look, by whatever route, with one `git status`.

A commit changes nothing here. Outside git, only the files that a tool call has named are watched.
"""

from __future__ import annotations

import os
import re
from stat import S_ISDIR, S_ISLNK, S_ISREG

from rebut.core.errors import GapError
from rebut.core.git_call import git_command, git_environment
from rebut.core.paths import BASELINE
from rebut.gates.log import Log, restore, save

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from rebut.gates.settings import Settings
    from rebut.gates.state import State

_ABSENT, _UNKNOWN = "", "?"
_MOST_BYTES_READ = 2_000_000
_MOST_FILES_READ = 2_000
_LITTER = {"__pycache__", "node_modules", ".venv", "venv", ".tox", ".nox", ".hypothesis", ".pytest_cache"}
_REPORT_MARKS = (b"<title>rebut: ", b"rebut report on tree", b'"rightness": "human_confirm_required"')
_CONFIG = (
    r"(?!docs?/|\.?rebut|\.[\w-]+/).*(\.(toml|json|ya?ml|ini|cfg|lock|mod)|Makefile|requirements[^/]*\.txt)"
)


class Tree:
    def __init__(self, root: str, log: Log, settings: Settings) -> None:
        self._root, self._log, self._settings = root, log, settings
        self._memory = log.path + ".tree"
        self.in_git = os.path.exists(os.path.join(root, ".git"))

    @property
    def known(self) -> bool:
        return os.path.exists(self._memory)

    def uncommitted(self) -> tuple[str, dict[str, str]]:
        """As of the last look: HEAD, and the digest of each file that differs from it."""
        memory = restore(self._memory)
        files = memory.get("files", {}).items()
        return memory.get("head", ""), {
            path: file[1] for path, file in files if not _is_litter(path, file[0])
        }

    def look(
        self,
        *,
        by_agent: bool,
        named: Sequence[str] = (),
        written: bool = False,
        checked_out: bool = False,
        remember: bool = True,
    ) -> list[str]:
        """Logs the changes, and returns the source files among those that are the agent's.

        `named` are about to be written, or have just been `written`. Files that were `checked_out` are no edits.
        """
        memory = restore(self._memory)
        # For each file that differs from HEAD: its blob in HEAD, its digest, and the stat that the digest is of.
        before: dict[str, list[str]] = memory.get("files", {})
        head, dirty = memory.get("head", ""), dict.fromkeys([*before, *named], _UNKNOWN)
        if self.in_git:
            try:
                head, dirty = _status(self._root)
            except GapError as error:
                self._log.faults.append(f"{error}. Until then, only the files that tools name are watched.")
        read = len(dirty) <= _MOST_FILES_READ
        now = {path: [blob, *self._digest(path, before.get(path), read)] for path, blob in dirty.items()}
        committed = _committed(self._root, memory["head"], head) if memory.get("head", head) != head else {}
        # What was there before the first look at it is no change, unless a tool has just written it.
        first_seen = {path for path in now if path not in before and (not memory or now[path][0] == _UNKNOWN)}
        changes = {}
        for path in {*before, *now, *committed} - first_seen.difference(named if written else ()):
            old, new = self._ends(path, before.get(path), now.get(path), committed.get(path))
            if old != new and (kind := self._kind(path, old)):
                changes[path] = [kind, old, new, by_agent and not (checked_out and path not in now)]
        if changes:
            self._log.record("tree", changes=changes)
        if remember and memory != (current := {"head": head, "files": now}):
            save(self._memory, current)
        return sorted(path for path, change in changes.items() if change[0] == "source" and change[3])

    def _ends(
        self, path: str, before: list[str] | None, now: list[str] | None, committed: tuple[str, str] | None
    ) -> tuple[str, str]:
        """A file's digest at the last look and now. When it is not listed, it is as HEAD has it."""
        if not before:
            old, new = committed or (now[0] if now else _ABSENT, _ABSENT)
            return old, now[1] if now else new
        if now:
            return before[1], now[1]
        # Read again, since git's own digest differs where it converts line ends.
        new = self._digest(path, before, read=True)[0]
        return before[1], new if new == before[1] or committed else before[0]

    def _kind(self, path: str, old: str) -> str:
        """Empty for a file that has no bearing on a test run."""
        from rebut.gates.reading.paths import label

        if not _LITTER.isdisjoint(path.split("/")):
            return ""
        if os.path.exists(os.path.join(self._root, path, ".git")):
            return "source"
        if path.endswith(".html") and _is_own_report(os.path.join(self._root, path)):
            return ""
        if (kind := label(path, self._settings.test_paths)) != "other":
            return kind
        return "config" if old != _ABSENT and re.fullmatch(_CONFIG, path) else ""

    def _digest(self, path: str, known: list[str] | None, read: bool) -> tuple[str, str]:
        full = os.path.join(self._root, path)
        try:
            stat = os.lstat(full)
        except (FileNotFoundError, NotADirectoryError):
            return _ABSENT, ""
        signature = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
        if S_ISDIR(stat.st_mode):
            return _nested_digest(full), ""
        if known and known[2] == signature:
            return known[1], signature
        return (digest(full) if read else signature), signature


def digest(path: str) -> str:
    """A file's id in git, so that one which matches HEAD is seen to. A large file goes by its stat."""
    from hashlib import sha1

    try:
        stat = os.lstat(path)
        if S_ISLNK(stat.st_mode):
            data = os.fsencode(os.readlink(path))
        elif S_ISREG(stat.st_mode) and stat.st_size <= _MOST_BYTES_READ:
            with open(path, "rb") as file:
                data = file.read()
        else:
            return f"{stat.st_size}:{stat.st_mtime_ns}"
    except OSError:
        return _ABSENT
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()[:16]


def open_findings(root: str, state: State) -> list[str]:
    """The confirmed findings that nobody has dismissed, and whose files are still as they were reviewed."""
    names = [
        found["id"]
        for found in state.findings
        if digest(os.path.join(root, found["file"])) == found["digest"]
    ]
    settled = [
        *dismissed(root, names),
        *(name for name, answer in state.answers.items() if answer["accepted"]),
    ]
    return [name for name in names if name not in settled]


def dismissed(root: str, findings: list[str]) -> list[str]:
    if not (findings and os.path.isfile(baseline := os.path.join(root, BASELINE))):
        return []
    with open(baseline, encoding="utf-8", errors="replace") as file:
        text = file.read()
    return [name for name in findings if name in text]


def fingerprint(root: str) -> str:
    """Changes with any file that git would commit, docs included, and not with a commit or a report of ours."""
    from hashlib import sha256

    head, dirty = _status(root)
    files = {path: blobs[1] for path, blobs in _committed(root, "", head).items()}
    for path, blob in dirty.items():
        full = os.path.join(root, path)
        if not (_is_litter(path, blob) or (blob == _ABSENT and _is_output(full, path))):
            files[path] = (
                _nested_digest(full) if os.path.isdir(full) and not os.path.islink(full) else digest(full)
            )
    return sha256(ascii(sorted(item for item in files.items() if item[1])).encode()).hexdigest()[:16]


def _is_litter(path: str, blob: str) -> bool:
    return blob == _ABSENT and not _LITTER.isdisjoint(path.split("/"))


def _is_output(full: str, path: str) -> bool:
    """A report of ours, or the empty file that a redirect has made for one."""
    readable = os.path.isfile(full) and os.access(full, os.R_OK)
    if not (readable and path.endswith((".html", ".md", ".json", ".txt", ".log"))):
        return False
    with open(full, "rb") as file:
        text = file.read(_MOST_BYTES_READ)
    return not text or any(mark in text for mark in _REPORT_MARKS)


def _is_own_report(path: str) -> bool:
    if os.path.basename(path).startswith("rebut-"):
        return True
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b"<title>rebut: " in file.read(1000)


def _nested_digest(folder: str) -> str:
    """A submodule or a repository within the repository counts as one file."""
    from rebut.gates.places import checksum

    if not os.path.exists(os.path.join(folder, ".git")):
        return _ABSENT
    head, dirty = _status(folder)
    files = [
        (path, digest(os.path.join(folder, path))) for path in sorted(dirty) if "__pycache__" not in path
    ]
    return checksum(repr([head, files])) if files else _blob(head)


def _status(root: str) -> tuple[str, dict[str, str]]:
    """HEAD, and each file that may differ from it, with its blob there."""
    head, dirty = "", dict[str, str]()
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames")
    for entry in _git(root, "status", "-z", *options):
        if entry.startswith("# branch.oid "):
            head = entry.split()[2].removeprefix("(initial)")
        elif entry[0] == "?":
            dirty.setdefault(entry[2:].rstrip("/"), _ABSENT)
        elif entry[0] in "1u":
            fields = entry.split(" ", 8 if entry[0] == "1" else 10)
            dirty[fields[-1]] = _blob(fields[-3])
    return head, dirty


def _committed(root: str, old: str, new: str) -> dict[str, tuple[str, str]]:
    """The blobs that differ between two commits. Either may be unborn, or gone after a rewrite of history."""
    if old and new:
        try:
            fields = _git(root, "diff-tree", "-r", "-z", "--no-renames", old, new)
        except GapError:
            return _committed(root, "", new)
        blobs = [(_blob(entry.split()[2]), _blob(entry.split()[3])) for entry in fields[::2]]
        return dict(zip(fields[1::2], blobs, strict=True))
    entries = (entry.split("\t", 1) for entry in _git(root, "ls-tree", "-r", "-z", new)) if new else ()
    return {path: (_ABSENT, _blob(about.split()[2])) for about, path in entries}


def _blob(name: str) -> str:
    return name[:16] if name.strip("0") else _ABSENT


def _git(root: str, *args: str) -> list[str]:
    """Spawned by hand, since importing subprocess costs more than a small `git status`."""
    reader, writer = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    with open(reader, "rb") as output:
        try:
            child = os.posix_spawnp(
                "git", git_command("-C", root, *args), git_environment(), file_actions=actions
            )
        except FileNotFoundError:
            raise GapError("git is not installed; install it and put it on PATH") from None
        finally:
            os.close(writer)
        fields = os.fsdecode(output.read()).split("\0")[:-1]
    if os.waitpid(child, 0)[1]:
        raise GapError(f"git {args[0]} fails in {root}; run it there to see why")
    return fields
