"""Which repository a call means, and whether its files have changed since."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import unquote

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp_types import ListRootsResult
from pydantic import AfterValidator, Field

from rebut.core.errors import UsageError
from rebut.core.git import Git, GitError


def _usable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _roots(ctx: Context) -> ListRoots | ListRootsResult:
    offered = ctx.client_capabilities and ctx.client_capabilities.roots is not None
    return ListRoots() if offered else ListRootsResult(roots=[])


Name = Annotated[str, Field(max_length=4096), AfterValidator(_usable)]
Repo = Annotated[
    Name | None,
    Field(description="The folder that you work in, if it is a worktree or one of several repositories"),
]
Roots = Annotated[ListRootsResult, Resolve(_roots)]


class Project(NamedTuple):
    folder: Path
    git: Git

    def stamp(self) -> str:
        """Changes with any edit or commit. It reads no file, so it is quick."""
        try:
            head = self.git.commit("HEAD")
            rows = self.git.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        except (GitError, OSError) as error:
            return str(error)
        names = sorted(os.fsdecode(row[3:]) for row in rows if b"__pycache__/" not in row)
        return str([head, *((name, _written(self.git.root / name)) for name in names)])


def find_project(repo: str | None, roots: ListRootsResult) -> Project:
    """`repo`; or else the server's working folder, unless the client says that it works elsewhere."""
    here = Path.cwd()
    folders = [Path(unquote(root.uri.path or "")).resolve() for root in roots.roots] or [here]
    at_home = any(here.is_relative_to(folder) for folder in folders)
    projects = _projects([here] if at_home else []) or _projects(folders)
    if repo:
        folder = ((here if at_home else folders[0]) / os.path.expanduser(repo)).resolve()  # noqa: PTH111
        named = Project(folder, Git.discover(folder))
        # The server runs outside the agent's sandbox, and must not read for it what it could not.
        if projects and not any(map(folder.is_relative_to, folders)) and not _same_clone(named, projects):
            raise UsageError(f"{folder} is outside this workspace and its worktrees; run rebut review there")
        return named
    if len(projects) > 1:
        raise UsageError(f"name the repository in `repo`: {', '.join(str(p.folder) for p in projects)}")
    if not projects:
        raise UsageError(f"{folders[0]} is not a git repository; give the path of one in `repo`")
    return projects[0]


def _projects(folders: Sequence[Path]) -> list[Project]:
    found: dict[Path, Project] = {}
    for folder in folders:
        try:
            git = Git.discover(folder)
        except UsageError:
            if (folder / ".git").exists():  # git is missing, or refuses this repository, and says why
                raise
            continue
        found.setdefault(git.root, Project(folder, git))
    return list(found.values())


def _same_clone(project: Project, others: Sequence[Project]) -> bool:
    return project.git.path("objects").resolve() in [other.git.path("objects").resolve() for other in others]


def _written(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.lstat()
        return status.st_mtime_ns, status.st_size
    return None
