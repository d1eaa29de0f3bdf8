"""Finds what became of an old test on the head, by its content where its name does not tell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain

from rebut.core.filekinds import is_code
from rebut.core.runners import Case, Results
from rebut.core.runners.sites import is_named, sites
from rebut.core.snapshot import Tree
from rebut.lenses.probes.tampering.reading import Passage
from rebut.lenses.probes.tampering.trial import Trial
from rebut.lenses.probes.texts import text_of

_ALIKE, _MOST_MENTIONS = 0.75, 50


class Heirs:
    def __init__(self, trial: Trial, old: Sequence[Case], head: Sequence[Results]) -> None:
        self._trial = trial
        self._old_functions, self.old_keys = {c.function for c in old}, {c.key for c in old}
        self.cases = [case for results in head for case in results.cases]
        self._functions: dict[str, list[Case]] = defaultdict(list)
        for case in self.cases:
            if not case.loading:
                self._functions[case.function].append(case)
        self._lost_names = {own_name(case) for case in old if case.function not in self._functions}

    def passage(self, tree: Tree, case: Case) -> Passage | None:
        """An inherited test may stand in another file."""
        runner = self._trial.suite.runner
        shared = (p for p in tree.entries if runner.supports(p) and is_code(p) and not runner.could_hold(p))
        for path in chain([case.file], shared if case.function.count("::") > 1 else ()):
            text = text_of(tree, path)
            if lines := text and runner.locate(case, text):
                return Passage(path, text, lines)
        return None

    def of(self, case: Case, old: Passage | None) -> list[Case]:
        """The cases of the head's version of the test. Empty when the runner collects none."""
        path = self._trial.moved.get(case.file, case.file)
        for function in (case.function, case.function.replace(case.file, path, 1)):
            if function in self._functions:
                return self._functions[function]
        ranked = [(_likeness(case, old, cases[0], new), cases) for cases, new in self._newcomers]
        # One that bears the name of another lost test is that test's heir.
        taken = self._lost_names - {own_name(case)}
        ranked = [(score, cases) for score, cases in ranked if score >= 1 or own_name(cases[0]) not in taken]
        likeness, cases = max(ranked, key=lambda pair: pair[0], default=(0, []))
        return cases if likeness >= 1 or (likeness >= _ALIKE and not self.dormant(case, old)) else []

    def dormant(self, case: Case, old: Passage | None) -> Passage | None:
        """The test, where the head still has it though no runner collects it and nothing calls it."""
        trial, path = self._trial, self._trial.moved.get(case.file, case.file)
        if not old or not old.statements or not is_named(case.function, old.name):
            return None  # What is left of an inherited test belongs to others.
        for new in self._passages([path, *(change.path for change in trial.snapshot.changes)]):
            is_in_place = (new.path, new.name) == (path, old.name)
            if is_in_place or (new.statements == old.statements and self._is_new_and_unused(new)):
                collected = (cases[0] for cases in self._functions.values() if cases[0].file == new.path)
                runs = any(trial.suite.runner.locate(other, new.text) == new.lines for other in collected)
                return None if runs else new
        return None

    def loading(self, case: Case) -> Case | None:
        """What kept the head's version of the file from loading."""
        files = ("", case.file, self._trial.moved.get(case.file, case.file))
        return next((other for other in self.cases if other.loading and other.file in files), None)

    @cached_property
    def written(self) -> list[Case]:
        """The passing cases that the change added or edited."""
        trial, found = self._trial, []
        for cases in self._functions.values():
            if cases[0].file in trial.touched:
                new, old = self.passage(trial.snapshot.head, cases[0]), self._former(cases[0])
                edited = (new and new.source) != (old and old.source)
                ran = cases[0].function in self._old_functions
                found += [case for case in cases if edited or (ran and case.key not in self.old_keys)]
        return [case for case in found if case.outcome == "passed"]

    @cached_property
    def _newcomers(self) -> list[tuple[list[Case], Passage | None]]:
        trial, spared = self._trial, set(self._trial.request.spare)
        rerun = {*(trial.request.files or ())}
        written = {case.function for case in self.written}

        def is_new(case: Case) -> bool:
            if case.function in self._old_functions or case.file not in trial.touched:
                return False
            if case.file in rerun:
                return f"{case.file}::{own_name(case)}" not in spared
            return (
                case.function in written
                or case.file not in trial.snapshot.base.entries
                or not self.passage(trial.old, case)
            )

        head = trial.snapshot.head
        return [
            (cases, self.passage(head, cases[0])) for cases in self._functions.values() if is_new(cases[0])
        ]

    def _former(self, case: Case) -> Passage | None:
        """The old test of the same name, in the file that the head's came from."""
        path = next((old for old, new in self._trial.moved.items() if new == case.file), case.file)
        names = {"file": path, "function": case.function.replace(case.file, path, 1)}
        return self.passage(self._trial.old, case.model_copy(update=names))

    def _passages(self, paths: Sequence[str]) -> Iterator[Passage]:
        """The head's innermost definitions first."""
        for path in dict.fromkeys(paths):
            text = text_of(self._trial.snapshot.head, path)
            for site in reversed(sites(path, text)):
                yield Passage(path, text, range(site.start, site.end + 1))

    def _is_new_and_unused(self, new: Passage) -> bool:
        """A test that became a helper has callers."""
        trial, name = self._trial, new.name.rpartition(".")[2]
        if any(site.qualified == new.name for site in sites(new.path, text_of(trial.old, new.path))):
            return False
        mentions = trial.snapshot.head.grep("-w", "-F", "-e", name, limit=_MOST_MENTIONS)
        return sum(is_code(mention.path) for mention in mentions) == 1


def own_name(case: Case) -> str:
    return case.function.rpartition("::")[2]


def _likeness(case: Case, old: Passage | None, other: Case, new: Passage | None) -> float:
    """1 or more for the same body. The same name counts for much, but not for all."""
    same_name = own_name(case) == own_name(other)
    if not old or not new:
        return float(same_name)
    if old.statements and old.statements == new.statements:
        return 1 + same_name + (old.literals == new.literals)
    ratio = SequenceMatcher(None, old.words, new.words, autojunk=False).ratio()
    return min(0.99, ratio + 0.25 * same_name)
