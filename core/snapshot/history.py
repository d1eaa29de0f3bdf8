"""Commits that stay in the private object store, until a finished branch takes them into the repository."""

from itertools import count

from rebut.core.errors import UsageError
from rebut.core.git import Git, GitError
from rebut.core.snapshot.objects import Objects, Tree

_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "rebut"), ("EMAIL", "rebut@localhost"))
}


def with_file(tree: Tree, path: str, data: bytes | None) -> Tree:
    """None deletes. Raises GitError for a path that git cannot hold."""
    with tree.objects.index(tree) as git:
        if data is None:
            git.run("update-index", "--force-remove", "--", path)
        else:
            blob = git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)
            runs = tree.entries[path].mode == "100755" if path in tree.entries else data.startswith(b"#!")
            git.run("update-index", "--add", "--cacheinfo", "100755" if runs else "100644", blob, path)
        return Tree(tree.objects, git.text("write-tree"))


class History:
    def __init__(self, objects: Objects, start: str) -> None:
        self.start = self.tip = start
        self.tree = objects.tree(start)
        known = objects.git.run("var", "GIT_COMMITTER_IDENT", ok=(0, 128))
        self._git = objects.git if known else objects.git.with_env(**_NOBODY)

    def add(self, base: Tree, head: Tree, message: str) -> str:
        """Commits what `head` changes in `base` on top of the tip. Raises GitError when that conflicts."""
        merged = head
        if base.id != self.tree.id:
            patch = self._git.run("diff-tree", "-p", "--binary", "--full-index", base.id, head.id)
            with head.objects.index(self.tree) as git:
                git.run("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
                merged = Tree(head.objects, git.text("write-tree"))
        words = message.replace("\0", "").encode(errors="replace")
        self.tip = self._git.text("commit-tree", "-p", self.tip, merged.id, stdin=words)
        self.tree = merged
        return self.tip

    def publish(self, repository: Git, wanted: str) -> str:
        """Returns the branch's name, which is `wanted` unless that has been taken. It moves no ref."""
        commits = f"{self.tip}\n^{self.start}\n".encode()
        repository.run(
            "unpack-objects",
            "-q",
            stdin=self._git.run("pack-objects", "-q", "--revs", "--stdout", stdin=commits),
        )
        name = free_branch(repository, wanted)
        repository.run("update-ref", "-m", "rebut build", f"refs/heads/{name}", self.tip, "")
        return name


def free_branch(repository: Git, wanted: str) -> str:
    """Raises UsageError for a name that no branch can have here."""
    try:
        repository.run("check-ref-format", "--branch", wanted)
        repository.run("check-ref-format", f"refs/heads/{wanted}")
    except (GitError, ValueError):
        raise UsageError(f"{wanted!r} cannot be a branch; give another name with --branch") from None
    taken = repository.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")
    if above := [name for name in taken if wanted.startswith(f"{name}/")]:
        raise UsageError(
            f"the branch {above[0]} leaves no room for {wanted}; give another name with --branch"
        )
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not any(f"{other}/".startswith(f"{name}/") for other in taken))
