"""Runs git on a repository, undisturbed by the caller's surroundings."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from rebut.core.errors import UsageError
from rebut.core.git_call import git_command, git_environment


class GitError(UsageError):
    """git refused; the message is its own."""


class Git:
    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self._own_env = dict(env or {})
        self.env = git_environment() | self._own_env

    @classmethod
    def discover(cls, folder: Path) -> "Git":
        """The repository or linked worktree that holds `folder`."""
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder; name a folder inside a git repository")
        try:
            return cls(Path(cls(folder).text("rev-parse", "--show-toplevel")))
        except FileNotFoundError:
            raise UsageError("git is not installed; install it and put it on PATH") from None
        except GitError as error:
            if "not a git repository" in str(error):
                raise UsageError(f"{folder} is not a git repository; run rebut inside one") from None
            raise

    def with_env(self, **env: str) -> "Git":
        return Git(self.root, self._own_env | env)

    def command(self, *args: str) -> list[str]:
        return git_command(*args)

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        done = subprocess.run(
            self.command(*args), cwd=self.root, env=self.env, input=stdin, capture_output=True
        )
        if done.returncode not in ok:
            raise GitError(f"git {args[0]}: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout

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


def file_name(raw: bytes) -> str:
    """A path from git as valid text, so that any name can go into JSON and prompts."""
    return raw.decode(errors="backslashreplace")
