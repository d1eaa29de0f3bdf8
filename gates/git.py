"""The few questions that the gates put to git."""

import os

from rebut.core.errors import GapError
from rebut.core.git_call import git_command, git_environment
from rebut.core.paths import program_folders

ABSENT = ""
"""The blob, or the digest, of a file that is not there."""
_STATUS = (
    "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames",
    "--ignore-submodules=none",  # or .gitmodules could hide an edit
)  # fmt: skip
_SIGKILL = 9


def status(root: str) -> tuple[str, dict[str, str]]:
    """HEAD, and each file that may differ from it, with its blob there."""
    head, dirty = "", dict[str, str]()
    for entry in _git(root, "status", "-z", *_STATUS):
        if entry.startswith("# branch.oid "):
            head = entry.split()[2].removeprefix("(initial)")
        elif entry[0] == "?":
            dirty.setdefault(entry[2:].rstrip("/"), ABSENT)
        elif entry[0] in "1u":
            fields = entry.split(" ", 8 if entry[0] == "1" else 10)
            dirty[fields[-1]] = blob(fields[-3])
    return head, dirty


def committed(root: str, old: str, new: str) -> dict[str, tuple[str, str]]:
    """The blobs that differ between two commits. Either may be unborn, or gone after a rewrite of history."""
    if old and new:
        try:
            fields = _git(root, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        except GapError:
            return committed(root, "", new)
        blobs = [(blob(entry.split()[2]), blob(entry.split()[3])) for entry in fields[::2]]
        return dict(zip(fields[1::2], blobs, strict=True))
    entries = (entry.split("\t", 1) for entry in _git(root, "ls-tree", "-r", "-z", new)) if new else ()
    return {path: (ABSENT, blob(about.split()[2])) for about, path in entries}


def blob(name: str) -> str:
    return name[:16] if name.strip("0") else ABSENT


def tracks(root: str, folder: str) -> bool:
    return bool(_git(root, "ls-files", "-z", "--recurse-submodules", "--", f":(literal){folder}"))


def _git(root: str, *args: str) -> list[str]:
    """Spawned by hand, since importing subprocess costs more than a small `git status`."""
    programs = (os.path.join(folder, "git") for folder in program_folders())
    if not (program := next((p for p in programs if os.path.isfile(p) and os.access(p, os.X_OK)), None)):
        raise GapError("git is not installed; install it and put it on PATH")
    reader, writer = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    with open(reader, "rb") as output:
        try:
            child = os.posix_spawn(
                program, git_command("-C", root, *args), git_environment(), file_actions=streams
            )
        finally:
            os.close(writer)
        try:
            fields = os.fsdecode(output.read()).split("\0")[:-1]
        except BaseException:  # the hook is out of time
            os.kill(child, _SIGKILL)
            raise
        finally:
            failed = os.waitpid(child, 0)[1]
    if failed:
        raise GapError(f"git {args[0]} fails in {root}; run it there to see why")
    return fields
