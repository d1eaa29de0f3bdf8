"""Which tests are about the changed code, judged from names and imports without running anything."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from rebut.core.filekinds import is_code
from rebut.core.snapshot import Change, Snapshot, Tree, UnreadableError
from rebut.core.syntax import definitions, enclosing

_STANDS_FOR_FOLDER = ("__init__", "index", "mod", "lib")
_IMPORT = re.compile(r"^.*(?:\bimport\b|\brequire\(|\bfrom ['\"]|^\s*use ).*", re.MULTILINE)


def text_of(tree: Tree, path: str) -> str:
    with suppress(UnreadableError):
        return tree.text(path)
    return ""


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


class Related:
    def __init__(self, snapshot: Snapshot, changes: Sequence[Change], tests: Iterable[str]) -> None:
        self._head = snapshot.head
        self._names = {change.path: _changed_names(snapshot, change) for change in changes}
        texts = {test: text_of(snapshot.head, test) for test in tests}
        imports = {test: words(" ".join(_IMPORT.findall(text))) for test, text in texts.items()}
        spoken = {test: words(text) for test, text in texts.items()}
        self.by_change: dict[str, set[str]] = {}
        """The test files of each changed file."""
        for change in changes:
            file, stem = PurePosixPath(change.path), _stem(change.path)
            if change.path in texts:
                found = {change.path}
            elif file.name == "conftest.py":
                found = {test for test in texts if PurePosixPath(test).is_relative_to(file.parent)}
            elif not is_code(change.path):
                found = {test for test, text in texts.items() if file.name in text}
            else:
                found = {
                    test
                    for test in texts
                    if re.sub(r"^tests?_?|[_.](tests?|spec)$", "", _stem(test)) == stem.lstrip("_")
                    or {stem, _stem(change.old_path)} & imports[test]
                    or (self._names[change.path] & spoken[test] and imports[test].intersection(file.parts))
                    or (file.suffix == ".go" and PurePosixPath(test).parent == file.parent)
                    or PurePosixPath(test) in (file.with_name("tests.py"), file.with_name("test.py"))
                }
            self.by_change[change.path] = found
        self.files = set[str]().union(*self.by_change.values())

    def is_beside_the_change(self, file: str, function: str) -> bool:
        """Whether a test in a related file can be seen to name nothing that changed."""
        source = self._words_of(file, function)
        return bool(source) and not any(source & {*names, _stem(path)} for path, names in self._names.items())

    def is_about(self, path: str, file: str, function: str) -> bool:
        """Whether a test names one of the definitions that changed in `path`."""
        return bool(self._words_of(file, function) & self._names[path])

    def _words_of(self, file: str, function: str) -> set[str]:
        text, name = text_of(self._head, file), ".".join(function.split("::")[1:])
        found = next((d for d in definitions(file, text) if d.qualified == name), None)
        return words("\n".join(text.split("\n")[found.start - 1 : found.end])) if found else set()


def _stem(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _STANDS_FOR_FOLDER else file.stem


def _changed_names(snapshot: Snapshot, change: Change) -> set[str]:
    """The definitions that the change touches, and the constants that it sets."""
    names: set[str] = set()
    for tree, path, lines in (
        (snapshot.head, change.path, change.added),
        (snapshot.base, change.old_path, change.removed),
    ):
        text = text_of(tree, path)
        for number, line in enumerate(text.split("\n"), 1):
            if number in lines:
                around = enclosing(path, text, number)
                names.update(around.qualified.split(".") if around else re.findall(r"^(\w+) *[:=]", line))
    return {name for name in names if not name.startswith("__")}
