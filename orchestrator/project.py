"""The files through which a project configures its reviews, from the working tree or from a revision."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rebut.core.errors import UsageError
from rebut.core.filekinds import is_secret
from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most
from rebut.core.git import Git, UnreadableObjectError
from rebut.lenses.catalog import MAX_LENS_BYTES, PROJECT_LENSES, is_lens, lens_text, read_lenses


@dataclass(frozen=True)
class Project:
    git: Git
    revision: str | None = None
    """None for the working tree."""

    def read(self, name: str) -> bytes | None:
        """A file of settings, cut off just past their limit."""
        if self.revision is not None:
            return self._committed(name, MAX_SETTINGS_BYTES)
        target = Path(os.path.realpath(self.git.root / name))
        if not target.is_relative_to(self.git.root) or is_secret(target.name):
            raise UsageError(
                f"{name} is a link out of the repository or to a .env file; make it a plain file"
            )
        return read_at_most(target, MAX_SETTINGS_BYTES)

    def lenses(self) -> dict[str, str]:
        if self.revision is None:
            return read_lenses(self.git.root / PROJECT_LENSES, untrusted=True)
        rows = self.git.fields("ls-tree", "-z", self.revision, f"{PROJECT_LENSES}/")
        plain_files = (row.split(None, 3) for row in rows if row.startswith(b"100"))
        blobs = {Path(os.fsdecode(name)): blob.decode() for _, _, blob, name in plain_files}
        return {
            file.stem: lens_text(str(file), self._blob(blob, MAX_LENS_BYTES))
            for file, blob in blobs.items()
            if is_lens(file)
        }

    def _committed(self, name: str, limit: int) -> bytes | None:
        spec = f"{self.revision}:{name}"
        request = f"{spec}\n".encode()
        blob, kind, *_ = self.git.run("cat-file", "--batch-check", "--follow-symlinks", stdin=request).split()
        # git says "missing" both of a file that the revision lacks and of one whose content is lost.
        if kind == b"missing" and (lost := self.git.text("rev-parse", "-q", "--verify", spec, ok=(0, 1))):
            raise UnreadableObjectError(lost)
        return self._blob(blob.decode(), limit) if kind == b"blob" else None

    def _blob(self, blob: str, limit: int) -> bytes:
        git = self.git
        command = git.command("cat-file", "blob", blob)
        with subprocess.Popen(
            command, cwd=git.root, env=git.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as reader:
            assert reader.stdout
            data = reader.stdout.read(limit + 1)
        if reader.returncode and len(data) <= limit:  # past the limit, it is we who cut git off
            raise UnreadableObjectError(blob)
        return data
