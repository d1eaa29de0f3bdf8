"""Git trees, kept in a private object store that borrows the repository's objects and adds none to it."""

import io
import itertools
import os
import shutil
import subprocess
import sys
import threading
import tokenize
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from rebut.core.filekinds import is_secret
from rebut.core.git import Git, UnreadableObjectError, file_name

MAX_TEXT_BYTES = 1_000_000
SYMLINK, SUBMODULE = "120000", "160000"


class Entry(NamedTuple):
    mode: str
    id: str


def _entry(mode: bytes, blob_id: bytes) -> Entry:
    return Entry(sys.intern(mode.decode()), blob_id.decode())


class Match(NamedTuple):
    path: str
    line: int
    text: str


class UnreadableError(Exception):
    """The file is absent, or is not text that rebut may show. The message is the reason."""


class Objects:
    def __init__(self, repository: Git, scratch: Path) -> None:
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(repository.path("objects")))
        self._borrowing = {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        self.git = repository.with_env(**self._borrowing)
        self.scratch = scratch
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._first_listed: tuple[str, dict[str, Entry]] | None = None
        self._reader = subprocess.Popen(
            self.git.command("cat-file", "--batch"),
            cwd=self.git.root,
            env=self.git.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def close(self) -> None:
        self._reader.kill()
        with self._lock:
            self._reader.communicate()

    def tree(self, revision: str | None) -> "Tree":
        """The tree of a commit; for None, the empty tree."""
        return Tree(
            self, self.git.text("rev-parse", f"{revision}^{{tree}}") if revision else self.git.text("mktree")
        )

    def entries(self, tree_id: str) -> dict[str, Entry]:
        """By path. Trees differ little, so all but the first are told as changes to it, and share its memory."""
        if self._first_listed is None:
            rows = (row.split(b"\t", 1) for row in self.git.fields("ls-tree", "-r", "-z", tree_id))
            listed = {file_name(path): _entry(*about.split()[::2]) for about, path in rows}
        else:
            listed = dict(self._first_listed[1])
            options = ["-r", "-z", "--no-renames", "--ignore-submodules=none"]
            fields = self.git.fields("diff-tree", *options, self._first_listed[0], tree_id)
            for about, path in zip(fields[::2], fields[1::2], strict=True):
                _, mode, _, blob_id, letter = about.split()
                if letter == b"D":
                    listed.pop(file_name(path), None)
                else:
                    listed[file_name(path)] = _entry(mode, blob_id)
        listed = {path: listed[path] for path in sorted(listed)}
        self._first_listed = self._first_listed or (tree_id, listed)
        return listed

    def apart(self, name: str) -> Git:
        """git in a new work tree with no index, where the change's attributes and ignore rules have no say."""
        folder = self.scratch / f"apart-{name}"
        folder.mkdir(exist_ok=True)
        places = {"GIT_DIR": self._git_folder, "GIT_WORK_TREE": folder, "GIT_INDEX_FILE": f"{folder}.index"}
        return Git(folder, self._borrowing | {key: str(place) for key, place in places.items()})

    @cached_property
    def _git_folder(self) -> str:
        return self.git.text("rev-parse", "--absolute-git-dir")

    def blob(self, blob_id: str, limit: int) -> bytes:
        """The first `limit` bytes."""
        request, reply = self._reader.stdin, self._reader.stdout
        assert request and reply
        with self._lock:
            request.write(f"{blob_id}\n".encode())
            request.flush()
            header = reply.readline().split()
            if len(header) != 3:
                raise UnreadableObjectError(blob_id)
            size = int(header[2])
            data = reply.read(min(size, limit))
            left = size - len(data) + 1
            while left and (skipped := reply.read(min(left, 1 << 20))):
                left -= len(skipped)
        if left:
            raise UnreadableObjectError(blob_id)
        return data

    @contextmanager
    def index(self, start: "Tree | Path") -> Iterator[Git]:
        """git with a throw-away index that begins as a tree, or as a copy of an index file."""
        file = self.scratch / f"index-{next(self._numbers)}"
        git = self.git.with_env(GIT_INDEX_FILE=str(file))
        if isinstance(start, Tree):
            git.run("read-tree", start.id)
        elif start.exists():
            # git needs the index's own mtime to notice edits made in the same instant.
            shutil.copy2(start, file)
        try:
            yield git
        finally:
            file.unlink(missing_ok=True)


class Tree:
    def __init__(self, objects: Objects, tree_id: str) -> None:
        self.objects, self.id = objects, tree_id
        self._texts: dict[str, str] = {}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.objects.entries(self.id)

    def read(self, path: str) -> bytes | None:
        """A regular file's bytes, cut off just past MAX_TEXT_BYTES. Links are never followed."""
        entry = self.entries.get(path)
        if entry is None or entry.mode in (SYMLINK, SUBMODULE):
            return None
        return self.objects.blob(entry.id, MAX_TEXT_BYTES + 1)

    def text(self, path: str) -> str:
        """The one door through which a file reaches a model or a report. Line ends become LF."""
        if path not in self._texts:
            self._texts[path] = self._decode(path).replace("\r\n", "\n")
        return self._texts[path]

    def lines(self, path: str) -> list[str]:
        """Split as git counts them, which `str.splitlines` does not."""
        return list(_split(self.text(path)))

    def _decode(self, path: str) -> str:
        if is_secret(path):
            raise UnreadableError("environment file")
        if (data := self.read(path)) is None:
            mode = self.entries[path].mode if path in self.entries else ""
            raise UnreadableError(
                {SYMLINK: "symbolic link", SUBMODULE: "submodule"}.get(mode, "no such file")
            )
        if b"\0" in data[:8000]:
            raise UnreadableError("binary")
        if len(data) > MAX_TEXT_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_TEXT_BYTES:,} bytes")
        try:
            declared = (
                tokenize.detect_encoding(io.BytesIO(data).readline)[0] if path.endswith(".py") else None
            )
            return data.decode(declared or "utf-8-sig", errors="replace")
        except (SyntaxError, LookupError, UnicodeError) as error:
            raise UnreadableError(f"not in its declared encoding ({error})") from None

    def grep(self, *options: str, paths: Iterable[str] = (), limit: int) -> list[Match]:
        """The first `limit` lines that `git grep` finds with `options`."""
        return list(itertools.islice(self.scan(*options, paths=paths), limit))

    def scan(self, *options: str, paths: Iterable[str] = ()) -> Iterator[Match]:
        git = self.objects.apart("grep")
        command = git.command(
            "grep", "-z", "-n", "-I", "--no-color", "--no-column", "--no-recurse-submodules"
        )
        command += [*options, self.id, "--", *paths]
        with subprocess.Popen(
            command, cwd=git.root, env=git.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            assert process.stdout and process.stderr
            try:
                yield from _matches(process.stdout, len(self.id) + 1)
            except GeneratorExit:
                process.kill()
                raise
            complaint = process.stderr.read().decode(errors="replace").strip()
        if process.returncode > 1:
            raise UnreadableError(complaint)

    def export(self, folder: Path) -> None:
        """Writes the files into `folder` as a checkout would, without the environment files."""
        folder.mkdir(parents=True, exist_ok=True)
        with self.objects.index(self) as git:
            names = (name for name in git.fields("ls-files", "-z") if not is_secret(file_name(name)))
            options = ["-z", "--stdin", "-f", f"--prefix={folder}/"]
            git.without_filters().run("checkout-index", *options, stdin=b"\0".join(names))

    def patched(self, patch: bytes, *options: str) -> "Tree":
        """Raises GitError when the patch does not apply."""
        with self.objects.index(self) as git:
            git.run("apply", "--cached", "--ignore-whitespace", "--whitespace=nowarn", *options, stdin=patch)
            return Tree(self.objects, git.text("write-tree"))


@lru_cache(maxsize=16)
def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _matches(output: Iterable[bytes], prefix: int) -> Iterator[Match]:
    row, last_name, path = b"", b"", ""
    for piece in output:
        row += piece
        if row.count(b"\0") < 2:  # a file name with a line break in it
            continue
        name, line, text = row.split(b"\0", 2)
        if name != last_name:
            path = "" if is_secret(path := file_name(name[prefix:])) else path
        row, last_name = b"", name
        if path:
            yield Match(path, int(line), text[:400].decode(errors="replace").rstrip())
