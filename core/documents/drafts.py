"""A document's drafts as snapshots, so that finders, refuters and the citation check take them as they take code."""

import difflib
import io
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rebut.core.documents import Document
from rebut.core.documents.cited import Cited
from rebut.core.errors import GapError
from rebut.core.git import Git
from rebut.core.scratch import scratch_folder
from rebut.core.snapshot import Change, Hunk, Snapshot, Tree
from rebut.core.snapshot.history import with_file
from rebut.core.snapshot.objects import MAX_TEXT_BYTES, Objects
from rebut.core.snapshot.worktree import working_tree


class Drafts:
    def __init__(self, document: Document, around: Tree) -> None:
        self._document, self._around = document, around

    def snapshot(self, text: str, brief: str) -> Snapshot:
        objects, name = self._around.objects, self._document.name
        tree = with_file(self._around, name, text.encode())
        whole = Hunk(range(1, 1), range(1, len(tree.lines(name)) + 1))
        change = Change(name, name, "unchanged", (whole,))
        return Snapshot(objects.git.root, objects.scratch, name, tree, tree, [change], [], brief, "")


@contextmanager
def open_drafts(document: Document, cited: Cited) -> Iterator[Drafts]:
    with scratch_folder() as scratch:
        git = document.git or _repository_of_cited_files(document, cited, scratch / "cited")
        with closing(Objects(git, scratch)) as objects:
            yield Drafts(document, working_tree(objects, earlier=[objects.tree(git.commit("HEAD"))])[0])


def _repository_of_cited_files(document: Document, cited: Cited, folder: Path) -> Git:
    """A folder that is no repository may hold anything, so a model sees only what the document cites."""
    folder.mkdir()
    (git := Git(folder)).run("init", "--quiet")
    for file in (Path(source.name) for source in cited.plain if source.kind == "file"):
        with suppress(GapError, OSError):
            document.check_citable(file)
            if file.stat().st_size <= MAX_TEXT_BYTES:
                copy = folder / file.relative_to(document.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    return git


def moved(lines: range, old: str, new: str) -> range:
    """Where `lines` of one draft are in the next, or what took their place."""
    after = new.removesuffix("\n").split("\n")
    blocks = difflib.SequenceMatcher(None, old.removesuffix("\n").split("\n"), after).get_opcodes()

    def place(line: int) -> tuple[int, int]:
        kind, start, _, first, last = next((block for block in blocks if line <= block[2]), blocks[-1])
        return (line - start + first,) * 2 if kind == "equal" else (first + 1, last)

    start = min(place(lines[0])[0], len(after))
    return range(start, max(start, place(lines[-1])[1]) + 1)


def diff(document: Document, revision: str) -> str:
    """Against the file as it is saved, so that `git apply` and `patch -p1` take it."""
    if revision == document.text:
        return ""
    old, new = (
        [line.decode() for line in io.BytesIO(data)] for data in (document.saved, document.as_saved(revision))
    )
    end = "\t" if " " in document.name else ""  # which tells patch where the name ends
    rows = difflib.unified_diff(old, new, f"a/{document.name}{end}", f"b/{document.name}{end}")
    return "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)
