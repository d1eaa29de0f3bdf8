"""Keeps the working tree of one moment, as HEAD and a copy of each file that differs from it. It runs no git."""

from __future__ import annotations

import json
import os
import zlib
from stat import S_IEXEC, S_ISLNK, S_ISREG

from rebut.core.filekinds import is_secret
from rebut.core.files import read_at_most, replace_file
from rebut.gates.log import restore, save
from rebut.gates.places import Project, checksum

_MOST_FILES = 2_000
_MOST_FILE_BYTES = 2_000_000
_MOST_BYTES = 50_000_000
TREES = "trees"
ABSENT, UNKEPT = "absent", "unkept"


def keep(project: Project, head: str, digests: dict[str, str]) -> str:
    """The kept tree's name. Empty when too much is uncommitted."""
    kinds = {path: _kind(project.root, path) for path in digests}
    if len(kinds) > _MOST_FILES or sum(size for _, size in kinds.values()) > _MOST_BYTES:
        return ""
    os.makedirs(folder := _folder(project), mode=0o700, exist_ok=True)
    files = {}
    for path, (kind, _) in kinds.items():
        copy = "" if kind in (ABSENT, UNKEPT) else f"{checksum(path)}-{digests[path]}"
        if copy:
            _copy(os.path.join(project.root, path), os.path.join(folder, copy), kind)
        files[path] = [kind, copy]
    tree = {"head": head, "files": files}
    save(os.path.join(folder, name := checksum(json.dumps(tree))), tree)
    return name


def recall(project: Project, name: str) -> tuple[str, dict[str, tuple[str, bytes]]] | None:
    """HEAD, and the kind and content of each file that differed. None if it was never kept, or is gone."""
    tree, files = restore(os.path.join(_folder(project), name)), {}
    try:
        for path, (kind, copy) in tree["files"].items():
            files[path] = (kind, b"")
            if copy:
                with open(os.path.join(_folder(project), copy), "rb") as file:
                    files[path] = (kind, zlib.decompress(file.read()))
    except (KeyError, OSError, zlib.error):
        return None
    return tree["head"], files


def files_of(folder: str, name: str) -> list[str]:
    """What a kept tree takes up in `folder`."""
    return [name, *(copy for _, copy in restore(os.path.join(folder, name)).get("files", {}).values())]


def _kind(root: str, path: str) -> tuple[str, int]:
    """With the size of its copy."""
    try:
        stat = os.lstat(full := os.path.join(root, path))
    except OSError:
        return ABSENT, 0
    if S_ISLNK(stat.st_mode):
        return "link", 0
    fits = S_ISREG(stat.st_mode) and stat.st_size <= _MOST_FILE_BYTES and os.access(full, os.R_OK)
    if is_secret(path) or not fits:
        return UNKEPT, 0
    return "program" if stat.st_mode & S_IEXEC else "file", stat.st_size


def _copy(source: str, copy: str, kind: str) -> None:
    if os.path.exists(copy):
        os.utime(copy)
        return
    data = os.fsencode(os.readlink(source)) if kind == "link" else read_at_most(source, _MOST_FILE_BYTES)
    replace_file(copy, zlib.compress(data or b"", 1))


def _folder(project: Project) -> str:
    return os.path.join(project.folder, TREES)
