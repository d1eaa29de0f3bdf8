"""The files through which a project configures its reviews, from the working tree or from a revision."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rebut.core.git import Git
from rebut.lenses.catalog import PROJECT_LENSES, is_lens, lens_text, read_lenses


@dataclass(frozen=True)
class Project:
    git: Git
    revision: str | None = None
    """None for the working tree."""

    def read(self, name: str) -> bytes | None:
        if self.revision is None:
            file = self.git.root / name
            return file.read_bytes() if file.is_file() else None
        request = f"{self.revision}:{name}\n".encode()
        header, _, rest = self.git.run("cat-file", "--batch", "--follow-symlinks", stdin=request).partition(
            b"\n"
        )
        return rest[:-1] if header.split()[1] == b"blob" else None

    def lenses(self) -> dict[str, str]:
        if self.revision is None:
            return read_lenses(self.git.root / PROJECT_LENSES, untrusted=True)
        rows = self.git.fields("ls-tree", "-z", self.revision, f"{PROJECT_LENSES}/")
        files = {
            os.fsdecode(row.partition(b"\t")[2]): row.split()[2] for row in rows if row.startswith(b"100")
        }
        return {
            PurePosixPath(name).stem: lens_text(name, self.git.run("cat-file", "blob", blob.decode()))
            for name, blob in files.items()
            if is_lens(Path(name))
        }
