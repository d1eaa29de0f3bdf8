"""Commits that stay in the private object store, until a finished branch takes them into the repository."""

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
            options = ["-p", "--binary", "--full-index", "--ignore-submodules=none"]
            patch = self._git.run("diff-tree", *options, base.id, head.id)
            with head.objects.index(self.tree) as git:
                git.run("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
                merged = Tree(head.objects, git.text("write-tree"))
        words = message.replace("\0", "").encode(errors="replace")
        self.tip = self._git.text("commit-tree", "-p", self.tip, merged.id, stdin=words)
        self.tree = merged
        return self.tip
