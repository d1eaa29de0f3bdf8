"""Runs git on a repository, undisturbed by the caller's surroundings."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from rebut.core.errors import GapError, UsageError
from rebut.core.git_call import git_command, git_environment

_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|Out of diskspace|error: unable to write ")
# Files that are not here already stay pointers, whatever server the change's .lfsconfig names.
_OFFLINE_LFS = ("lfs.url=file:///dev/null", "lfs.skipdownloaderrors=true")


class GitError(UsageError):
    """git refused; the message is its own."""


class UnreadableObjectError(UsageError):
    def __init__(self, object_id: str) -> None:
        super().__init__(f"git object {object_id} is missing or damaged; fetch the repository in full")


class Git:
    def __init__(self, root: Path, env: Mapping[str, str] | None = None, config: Sequence[str] = ()) -> None:
        self.root = root
        self._own_env, self._config = dict(env or {}), config
        self.env = git_environment() | self._own_env

    @classmethod
    def discover(cls, folder: Path) -> "Git":
        """The repository or linked worktree that holds `folder`."""
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder; name a folder inside a git repository")
        try:
            return cls(Path(cls(checkout_around(folder)).text("rev-parse", "--show-toplevel")))
        except FileNotFoundError:
            raise UsageError("git is not installed; install it and put it on PATH") from None
        except GitError as error:
            if "not a git repository" in str(error):
                raise UsageError(f"{folder} is not a git repository; run rebut inside one") from None
            raise

    def with_env(self, **env: str) -> "Git":
        return Git(self.root, self._own_env | env, self._config)

    def without_filters(self) -> "Git":
        """A change's attributes can name any filter of the user's, which would fetch or decrypt for it."""
        keys = self.fields("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.", ok=(0, 1))
        filters = {os.fsdecode(key).rpartition(".")[0] for key in keys} - {"filter.lfs"}
        off = [f"{name}.{key}=" for name in filters for key in ("clean", "smudge", "process", "required")]
        return Git(self.root, self._own_env, [*self._config, *off, *_OFFLINE_LFS])

    def command(self, *args: str) -> list[str]:
        return git_command(*(word for setting in self._config for word in ("-c", setting)), *args)

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        done = subprocess.run(
            self.command(*args), cwd=self.root, env=self.env, input=stdin, capture_output=True
        )
        if done.returncode in ok:
            return done.stdout
        said = " ".join(done.stderr.decode(errors="replace").split())
        if _NO_ROOM.search(said) or done.returncode == -signal.SIGXFSZ:
            cause = said[:200] or "it passed the limit on a file's size"
            raise GapError(f"the disk is full (git {args[0]}: {cause}); make room, or set TMPDIR")
        raise GitError(f"git {args[0]}: {said[:1000]}")

    def text(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[bytes]:
        """The NUL-separated output of a command that was given `-z`."""
        return self.run(*args, stdin=stdin, ok=ok).split(b"\0")[:-1]

    def path(self, name: str) -> Path:
        """Where the repository keeps `name`, such as `index` or `objects`."""
        return self.root / self.text("rev-parse", "--git-path", name)

    def commit(self, ref: str) -> str | None:
        found = self.text(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}", ok=(0, 1, 128)
        )
        return found if found.isalnum() else None


def checkout_around(folder: Path) -> Path:
    """The nearest folder with a `.git`, or else `folder`.

    Started further down, git would take a committed folder with a HEAD for the repository, and obey its config.
    """
    folder = folder.resolve()
    return next((above for above in (folder, *folder.parents) if os.path.lexists(above / ".git")), folder)


def file_name(raw: bytes) -> str:
    """A path from git as valid text, so that any name can go into JSON and prompts."""
    return raw.decode(errors="backslashreplace")
