"""Finds the commits or files that a brief speaks of, where nothing else names the target."""

import re
from collections import Counter
from pathlib import PurePosixPath

from rebut.core.errors import UsageError
from rebut.core.filekinds import is_code, is_test
from rebut.core.git import Git, file_name
from rebut.core.snapshot.objects import Tree

_LAST_COMMITS = re.compile(r"\b(?:last|latest|previous|most recent) (?:(\d+) )?commits?\b", re.IGNORECASE)
_COMMON_WORDS = (
    "the and for that this with from not are was has any all its into should must when what does "
    "code review check look please file files function change changes bugs bug make sure"
)
_MOST_GUESSED = 5


def named_range(git: Git, brief: str) -> str | None:
    if last := _LAST_COMMITS.search(brief):
        return f"HEAD~{last[1] or 1}..HEAD"
    for word in _words(brief):
        start, dots, end = word.replace("...", "..").partition("..")
        if dots and git.commit(start) and git.commit(end):
            return word
        if re.fullmatch(r"[0-9a-f]{7,64}", word) and git.commit(f"{word}~1"):
            return f"{word}~1..{word}"
    return None


def named_files(tree: Tree, brief: str) -> list[str]:
    """The files that the brief names by path, by file name or by folder."""
    names = {word.removeprefix("./") for word in _words(brief) if "." in word or "/" in word}
    folders = tuple(f"{name.rstrip('/')}/" for name in names)
    endings = tuple(f"/{name}" for name in names)
    return [path for path in tree.entries if path.startswith(folders) or f"/{path}".endswith(endings)]


def likely_files(tree: Tree, brief: str) -> list[str]:
    """The source files that share the most, and the rarest, words with the brief."""
    source = {path for path in tree.entries if is_code(path) and not is_test(path)}
    words = sorted({word.lower() for word in re.findall(r"\w{3,}", brief)} - {*_COMMON_WORDS.split()})[:40]
    scores: Counter[str] = Counter()
    for word in words:
        options = ["-z", "-l", "-i", "-I", "-F", "-e", word, tree.id]
        rows = tree.objects.apart("grep").fields("grep", *options, ok=(0, 1))
        holders = source & {file_name(row[len(tree.id) + 1 :]) for row in rows}
        scores.update(dict.fromkeys(holders, 1000 // (len(holders) or 1)))
        scores.update({path: 2000 for path in source if word in PurePosixPath(path).stem.lower()})
    ranked = sorted(scores, key=lambda path: (-scores[path], path))[:_MOST_GUESSED]
    if not ranked and len(source) > _MOST_GUESSED:
        raise UsageError(
            "there is no change, and no file matches the brief; name a file, a folder or a commit in it"
        )
    return sorted(ranked or source)


def _words(brief: str) -> list[str]:
    return [word.rstrip(".") for word in re.findall(r"[\w./~^@+-]+", brief, re.ASCII)]
