"""Which tests are about the changed code, judged from names and imports without running anything."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from rebut.core.filekinds import is_code
from rebut.core.snapshot import Change, Snapshot
from rebut.core.syntax import definitions
from rebut.lenses.probes.texts import excerpt, text_of, words

_STANDS_FOR_FOLDER = ("__init__", "index", "mod", "lib")
_IMPORT = re.compile(r"^(?:[ \t]*use |.*(?:\bimport\b|\brequire\(|\bfrom ['\"])).*", re.MULTILINE)
_TEST_AFFIX = re.compile(r"^tests?_?|[_.](tests?|spec)$")


class Related:
    def __init__(self, snapshot: Snapshot, changes: Sequence[Change], tests: Iterable[str]) -> None:
        self._snapshot, self._changes = snapshot, {change.path: change for change in changes}
        self._texts = {test: text_of(snapshot.head, test) for test in tests}
        self._names: dict[str, set[str]] = {}
        self._spoken: dict[str, set[str]] = {}
        self._named_after = defaultdict[str, set[str]](set)
        self._importing = defaultdict[str, set[str]](set)
        self._in_folder = defaultdict[PurePosixPath, set[str]](set)
        for test, text in self._texts.items():
            self._named_after[_TEST_AFFIX.sub("", _stem(test))].add(test)
            self._in_folder[PurePosixPath(test).parent].add(test)
            for word in words(" ".join(_IMPORT.findall(text))):
                self._importing[word].add(test)
        self.by_change = {change.path: self._tests_of(change) for change in changes}
        """The test files of each changed file."""
        self.files = set[str]().union(*self.by_change.values())
        self._spoken.clear()

    def is_beside_the_change(self, file: str, function: str) -> bool:
        """Whether a test in a related file can be seen to name nothing that changed."""
        source = self._words_of(file, function)
        return bool(source) and all(source.isdisjoint({*self._names_in(p), _stem(p)}) for p in self._changes)

    def is_about(self, path: str, file: str, function: str) -> bool:
        """Whether a test names one of the definitions that changed in `path`."""
        return bool(self._words_of(file, function) & self._names_in(path))

    def _tests_of(self, change: Change) -> set[str]:
        file, stem = PurePosixPath(change.path), _stem(change.path)
        if change.path in self._texts:
            return {change.path}
        if file.name == "conftest.py":
            return {test for test in self._texts if PurePosixPath(test).is_relative_to(file.parent)}
        if not is_code(change.path):
            return {test for test, text in self._texts.items() if file.name in text}
        found = self._importing[stem] | self._importing[_stem(change.old_path)]
        found |= self._named_after[stem.lstrip("_")]
        found |= self._texts.keys() & {str(file.with_name(name)) for name in ("tests.py", "test.py")}
        if file.suffix == ".go":
            found |= self._in_folder[file.parent]
        of_its_package = {test for part in file.parts for test in self._importing[part]} - found
        return found | {test for test in of_its_package if self._names_a_change(test, change.path)}

    def _names_a_change(self, test: str, path: str) -> bool:
        if test not in self._spoken:
            self._spoken[test] = words(self._texts[test])
        return not self._spoken[test].isdisjoint(self._names_in(path))

    def _names_in(self, path: str) -> set[str]:
        """Both sides have to be parsed, so it waits until it is needed."""
        if path not in self._names:
            change, snapshot = self._changes[path], self._snapshot
            names = _names_at(path, text_of(snapshot.head, path), change.added)
            names |= _names_at(change.old_path, text_of(snapshot.base, change.old_path), change.removed)
            self._names[path] = {name for name in names if not name.startswith("__")}
        return self._names[path]

    def _words_of(self, file: str, function: str) -> set[str]:
        text, name = text_of(self._snapshot.head, file), ".".join(function.split("::")[1:])
        found = next((d for d in definitions(file, text) if d.qualified == name), None)
        return words("\n".join(excerpt(text, range(found.start, found.end + 1)))) if found else set()


def _stem(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _STANDS_FOR_FOLDER else file.stem


def _names_at(path: str, text: str, lines: set[int]) -> set[str]:
    """The definitions that hold any of `lines`, and the constants that the others set."""
    names, outside = set[str](), set(lines)
    for found in definitions(path, text) if lines else ():
        if held := lines.intersection(range(found.start, found.end + 1)):
            names.update(found.qualified.split("."))
            outside -= held
    rows = (row for line in outside for row in excerpt(text, range(line, line + 1)))
    return names | {name for row in rows for name in re.findall(r"^(\w+) *[:=]", row)}
