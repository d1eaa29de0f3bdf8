"""What a file is to the gates: its digest, and whether it is only litter or a report of ours."""

import os
from stat import S_ISLNK, S_ISREG

from rebut.core.files import read_at_most
from rebut.gates import git
from rebut.gates.git import ABSENT
from rebut.gates.places import checksum

_MOST_BYTES_READ = 2_000_000
LITTER = {"__pycache__", "node_modules", ".venv", "venv", ".tox", ".nox", ".hypothesis", ".pytest_cache"}
_REPORT_MARKS = (b"<title>rebut: ", b"rebut report on tree", b'"rightness": "human_confirm_required"')


def stat_of(path: str) -> str:
    """Changes with every write. Empty for a file that is not there."""
    try:
        stat = os.lstat(path)
    except OSError:
        return ""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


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
        return ABSENT
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()[:16]


def is_litter(path: str, blob: str) -> bool:
    return blob == ABSENT and not LITTER.isdisjoint(path.split("/"))


def is_output(full: str, path: str) -> bool:
    """A report of ours, or the empty file that a redirect has made for one."""
    readable = os.path.isfile(full) and os.access(full, os.R_OK)
    if not (readable and path.endswith((".html", ".md", ".json", ".txt", ".log"))):
        return False
    text = read_at_most(full, _MOST_BYTES_READ)
    return not text or any(mark in text for mark in _REPORT_MARKS)


def is_own_report(path: str) -> bool:
    return os.path.basename(path).startswith("rebut-") or _REPORT_MARKS[0] in (
        read_at_most(path, 1000) or b""
    )


def nested_digest(folder: str) -> str:
    """A submodule or a repository within the repository counts as one file."""
    if not os.path.exists(os.path.join(folder, ".git")):
        return ABSENT
    head, dirty = git.status(folder)
    files = [
        (path, digest(os.path.join(folder, path))) for path in sorted(dirty) if "__pycache__" not in path
    ]
    return checksum(repr([head, files])) if files else git.blob(head)
