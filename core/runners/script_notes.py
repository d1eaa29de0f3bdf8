"""Turns the notes of rebut's JavaScript reporters into cases.

Each note has a `kind` and, but for `finished`, a `file`. A file is opened and closed, and in between its tests
start and end. Opening it again, for the same `project`, replaces what was said of it.
"""

from collections.abc import Callable, Iterator, Sequence

from rebut.core.bench import Run
from rebut.core.runners.cases import (
    clipped,
    cut_short,
    failed,
    new_case,
    not_started,
    passed,
    skipped,
    unloaded,
)
from rebut.core.runners.journal import Note, take_notes
from rebut.core.runners.results import Case

Key = tuple[str, str]
"""A file, and the project that runs it."""


def read_notes(run: Run, clean: Callable[[str], str], expected: Sequence[str]) -> Iterator[Case]:
    reader = _Reader(clean)
    take_notes(run.journal, reader.read)
    cases = [case for key in sorted(reader.files, key=lambda key: key[1]) for case in reader.files[key]]
    yield from cases
    if reader.running:
        output = clipped(run.output)
        yield from (cut_short(case, run, output) for case in reader.running.values())
    elif (run.status or not reader.finished) and not any(case.bad for case in cases):
        yield not_started(run, run.output)
    if not reader.finished and (reader.files or run.stopped):
        opened = {file for file, _ in reader.files}
        yield from (new_case(file) for file in expected if file not in opened)


class _Reader:
    def __init__(self, clean: Callable[[str], str]) -> None:
        self._clean = clean
        self._broken: set[Key] = set()
        self.files: dict[Key, list[Case]] = {}
        self.running: dict[str, Case] = {}
        """For each open file its running test, or else the file itself."""
        self.finished = False

    def read(self, note: Note) -> None:
        kind, file = note["kind"], self._text(note, "file")
        key = (file, self._text(note, "project"))
        if kind == "finished":
            self.finished = True
        elif kind == "open":
            self.files[key], self.running[file] = [], new_case(file)
            self._broken.discard(key)
        elif kind == "close":
            del self.running[file]
        elif kind == "start":
            self.running[file] = self._case(file, note)
        elif kind == "end":
            self.running[file] = new_case(file)
            self.files[key].append(self._ended(file, note))
        elif kind in ("broken", "exit") and key not in self._broken:
            case = unloaded(file, self._text(note, "output"), self._text(note, "message"))
            if self.files.get(key) or kind == "exit":
                case.outcome = "crashed"
            self.files.setdefault(key, []).append(case)
            self._broken.add(key)

    def _ended(self, file: str, note: Note) -> Case:
        case, message = self._case(file, note), self._text(note, "message")
        if note["outcome"] == "passed":
            return passed(case)
        if note["outcome"] == "failed":
            return failed(case, self._text(note, "output"), message, bool(note.get("setup")))
        return skipped(case, message)

    def _case(self, file: str, note: Note) -> Case:
        titles = [self._clean(str(title)) for title in note["titles"]]
        return new_case(file, "::".join(titles), "::".join(titles[: note.get("depth")]))

    def _text(self, note: Note, name: str) -> str:
        return self._clean(str(note.get(name) or ""))
