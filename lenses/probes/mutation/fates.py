"""What became of each mutant over all suites, told as findings, a note and a gap."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from rebut.core.location import finding_at
from rebut.core.runners import Suite
from rebut.core.runners.suites import REPAIR
from rebut.core.schemas import Finding
from rebut.lenses.probes.mutation.mutants import Mutant
from rebut.lenses.probes.mutation.reproduction import unnoticed
from rebut.lenses.probes.mutation.trial import Trial
from rebut.lenses.probes.texts import listed

_STRONGEST_FIRST = ("killed", "undecided", "untried", "spared", "survived", "unreached")
_MOST_FINDINGS, _MOST_TOLD = 200, 4


class Fates:
    def __init__(self, mutants: Mapping[int, Mutant]) -> None:
        self.mutants = mutants
        self._fates = dict.fromkeys(mutants, _STRONGEST_FIRST[-1])
        self._suites: list[Suite] = []
        self._trials: list[Trial] = []

    def add(self, suite: Suite, trial: Trial) -> None:
        self._suites.append(suite)
        self._trials.append(trial)
        for number, fate in self._fates.items():
            self._fates[number] = min(fate, _fate_in(trial, number), key=_STRONGEST_FIRST.index)

    def standing(self) -> dict[int, Mutant]:
        return {number: mutant for number, mutant in self.mutants.items() if self._fates[number] != "killed"}

    def findings(self) -> list[Finding]:
        """One for each function that has a survivor."""
        return list(map(self._finding, self._survivors()[:_MOST_FINDINGS]))

    def were_cut_short(self) -> bool:
        return any(trial.crashed for trial in self._trials) and bool(self._with_fate("untried"))

    def gap(self, related: set[str]) -> str:
        """Why no mutant was judged. Lack of time is no gap, and neither is one test that fails among others."""
        nothing_passes = not any(trial.passing for trial in self._trials)
        for suite, trial in zip(self._suites, self._trials, strict=True):
            if trial.stopped:
                return f"{trial.stopped}; run the tests yourself to see why"
            ran_in_vain = nothing_passes and bool(trial.verdicts)
            for case in trial.failing:
                cure = suite.cure(case)
                is_stuck = cure or "::" not in case.id or ran_in_vain
                if is_stuck and (nothing_passes or case.file in related):
                    return f"{case.name} cannot run ({case.message}); {cure or REPAIR}"
            if ran_in_vain:
                return "every test was skipped; provide what they need"
        return ""

    def note(self) -> str:
        counts = Counter(self._fates.values())
        told = [
            f"of {counts.total()} mutants, {counts['killed']} killed, {counts['survived']} survived, "
            f"{counts['unreached']} run by no test, {counts['untried'] + counts['spared']} left untried"
        ]
        if counts["spared"]:
            told.append(f"{counts['spared']} of those are in functions that have a survivor")
        if untried := self._with_fate("untried"):
            told.append(
                max(trial.stopped for trial in self._trials) or "raise `mutation_seconds` to try more"
            )
        if late := [number for number in untried if any(number in trial.outlived for trial in self._trials)]:
            told.append(f"mutants at {self._places(late)} outlived the tests that there was time for")
        if unsure := self._with_fate("undecided"):
            doubts = listed(self._doubts())
            told.append(
                f"{len(unsure)} undecided at {self._places(unsure)}, since tests fail or do not run: {doubts}"
            )
        if (functions := len(self._survivors())) > _MOST_FINDINGS:
            told.append(
                f"{functions} functions have such mutants, and the first {_MOST_FINDINGS} are reported"
            )
        return "; ".join(told)

    def _survivors(self) -> list[list[int]]:
        """By function, in the order of the source."""
        numbers, by_group = self._with_fate("survived", "unreached"), defaultdict(list)
        for number in sorted(numbers, key=lambda n: (self.mutants[n].path, self.mutants[n].line)):
            by_group[self.mutants[number].group].append(number)
        return list(by_group.values())

    def _with_fate(self, *fates: str) -> list[int]:
        return [number for number, fate in self._fates.items() if fate in fates]

    def _places(self, numbers: Sequence[int]) -> str:
        return listed(f"{self.mutants[number].path}:{self.mutants[number].line}" for number in numbers)

    def _doubts(self) -> list[str]:
        verdicts = (verdict for trial in self._trials for verdict in trial.verdicts.values())
        named = [test for verdict in verdicts if verdict.verdict == "undecided" for test in verdict.tests]
        return named or [case.name for trial in self._trials for case in trial.failing] or ["all are skipped"]

    def _finding(self, numbers: Sequence[int]) -> Finding:
        first, mutant = numbers[0], self.mutants[numbers[0]]
        pairs = zip(self._suites, self._trials, strict=True)
        suite, trial = max(pairs, key=lambda pair: len(pair[1].verdicts[first].tests))
        tests, verb = trial.verdicts[first].tests, "pins" if self._fates[first] == "survived" else "runs"
        more = f"; and {len(numbers) - _MOST_TOLD} more" if len(numbers) > _MOST_TOLD else ""
        files = sorted({test.partition("::")[0] for test in tests})
        return finding_at(
            suite.bench.snapshot,
            mutant.path,
            range(mutant.line, mutant.line + 1),
            subject="mutation",
            lens="mutation",
            title=f"No test {verb} this change to {mutant.scope or mutant.path}",
            severity="minor",
            scenario=f"The tests stay green on {'; on '.join(map(self._told, numbers[:_MOST_TOLD]))}{more}.",
            fix="Add a test that fails with this fault, or remove the code if nothing needs it.",
            state="confirmed",
            evidence="reproduced",
            reason=self._reason(tests),
            reproduction=unnoticed(suite, [mutant], files, trial.loaded, trial.options, trial.seconds),
        )

    def _told(self, number: int) -> str:
        mutant, why = (
            self.mutants[number],
            ", since no test runs it" if self._fates[number] == "unreached" else "",
        )
        return f"line {mutant.line}: `{_brief(mutant.before)}` can become `{_brief(mutant.replacement)}`{why}"

    def _reason(self, tests: Sequence[str]) -> str:
        if tests:
            reason = (
                f"Every test that runs this code passes with the fault in it ({len(tests)}: {listed(tests)})."
            )
        else:
            reason = (
                f"None of the {sum(trial.passing for trial in self._trials)} tests that pass runs this code."
            )
        skipped = sum(trial.skipped for trial in self._trials)
        return f"{reason} Skipped, so not run: {skipped}." if skipped else reason


def _fate_in(trial: Trial, number: int) -> str:
    if not trial.passing:
        return "undecided" if trial.failing or trial.skipped else "untried"
    return trial.verdicts[number].verdict if number in trial.verdicts else "untried"


def _brief(code: str) -> str:
    flat = " ".join(code.split())
    return flat if len(flat) <= 80 else f"{flat[:79]}…"
