"""Turns the notes of rebut's JavaScript reporters into cases.

Each note has a `kind` and, but for `finished`, a `file`. A file is opened and closed, and in between its tests
start and end. Opening it again, for the same `project`, replaces what was said of it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rebut.core.bench import Run, Workspace
from rebut.core.runners import adapter
from rebut.core.runners.results import Case


def read_notes(run: Run, workspace: Workspace, expected: Sequence[str]) -> Iterator[Case]:
    reader = _Reader(run, workspace)
    for note in run.journal:
        with suppress(KeyError, TypeError, ValueError):  # The tests can write there too.
            reader.read(note)
    cases = [case for key in sorted(reader.files, key=lambda key: key[1]) for case in reader.files[key]]
    yield from cases
    if reader.running:
        yield from (adapter.cut_short(case, run, run.output) for case in reader.running.values())
    elif (run.status or not reader.finished) and not any(case.bad for case in cases):
        yield adapter.not_started(run, run.output)
    if not reader.finished and (reader.files or run.stopped):
        opened = {file for file, _ in reader.files}
        yield from (adapter.new_case(file) for file in expected if file not in opened)


class _Reader:
    def __init__(self, run: Run, workspace: Workspace) -> None:
        self.run, self.clean = run, workspace.clean
        self.files: dict[tuple[str, str], list[Case]] = {}
        self.running: dict[str, Case] = {}
        """For each open file its running test, or else the file itself."""
        self.finished = False

    def read(self, note: Mapping[str, Any]) -> None:
        kind, file = note["kind"], self.clean(str(note.get("file", "")))
        key = (file, str(note.get("project") or ""))
        output, message = (self._text(note.get(name) or "") for name in ("output", "message"))
        if kind == "finished":
            self.finished = True
        elif kind == "open":
            self.files[key], self.running[file] = [], adapter.new_case(file)
        elif kind == "close":
            del self.running[file]
        elif kind == "start":
            self.running[file] = self._case(file, note)
        elif kind == "end":
            self.running[file] = adapter.new_case(file)
            self.files[key].append(_ended(self._case(file, note), note, output, message))
        elif kind in ("broken", "exit") and not any(case.loading for case in self.files.get(key, ())):
            self._fail_file(self.files.setdefault(key, []), file, output, message, kind == "exit")

    def _fail_file(self, cases: list[Case], file: str, output: str, message: str, exits: bool) -> None:
        case = adapter.unloaded(file, output, message)
        cases.append(case.model_copy(update={"outcome": "crashed"}) if cases or exits else case)

    def _case(self, file: str, note: Mapping[str, Any]) -> Case:
        titles = [self._text(title) for title in note["titles"]]
        return adapter.new_case(file, "::".join(titles), "::".join(titles[: note.get("depth")]))

    def _text(self, value: object) -> str:
        """A JavaScript string can hold half of a character, and a command no NUL."""
        return self.clean(str(value).encode(errors="replace").decode().replace("\0", "?"))


def _ended(case: Case, note: Mapping[str, Any], output: str, message: str) -> Case:
    if note["outcome"] == "passed":
        return case.model_copy(update={"outcome": "passed"})
    if note["outcome"] == "failed":
        return adapter.failed(case, output, message, bool(note.get("setup")))
    return adapter.skipped(case, message)
