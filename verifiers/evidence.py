"""Holds a checker's answer against the facts. A pass with no evidence that checks is no verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from rebut.core.delivery import Check, Criterion, Proof
from rebut.core.filekinds import is_test
from rebut.core.runners import Case
from rebut.core.schemas import Citation
from rebut.core.snapshot import Snapshot
from rebut.core.spec import Spec, criteria, heading, is_spec
from rebut.core.syntax import enclosing
from rebut.verifiers.checker import CRITERIA, CheckAnswer, Judgement
from rebut.verifiers.citations import Place, locate
from rebut.verifiers.suite import SuiteRun

_NO_EVIDENCE = (
    "The checker passed it, but gave no citation from the change, and no passing test that exercises it."
)


@dataclass(frozen=True)
class Facts:
    snapshot: Snapshot
    suite: SuiteRun
    spec: Spec

    def checks(self, dimensions: Sequence[str], answer: CheckAnswer) -> list[Check]:
        named = {name for name in dimensions for told in answer.failing if _same(told, heading(name))}
        # An answer that fails without saying where fails every dimension that it is about.
        failing = named or set(dimensions if answer.verdict == "fail" else ())
        verdicts = {name: "fail" if name in failing else "pass" for name in dimensions}
        return [
            self._check(name, answer.model_copy(update={"verdict": verdicts[name]})) for name in dimensions
        ]

    def _check(self, dimension: str, answer: CheckAnswer) -> Check:
        pooled = answer.model_copy(
            update={
                "citations": [quote for part in (answer, *answer.criteria) for quote in part.citations],
                "tests": [test for part in (answer, *answer.criteria) for test in part.tests],
            }
        )
        check = Check(dimension=dimension, **dict(self._proof(pooled)))
        return self._by_criterion(check, answer) if dimension == CRITERIA else check

    def _by_criterion(self, check: Check, answer: CheckAnswer) -> Check:
        """Evidence counts for a criterion only where it was given for that criterion."""
        texts = criteria(self.spec)
        if not answer.criteria and len(texts) > 1:
            check.reason = f"The {len(texts)} criteria were judged together, not one by one. {check.reason}"
            return check
        # Of two entries for one criterion, a fail stands.
        entries = sorted(answer.criteria, key=lambda entry: entry.verdict == "fail")
        given: dict[int, Judgement] = {entry.number: entry for entry in entries} or {1: answer}
        left_out = Proof(verdict="unverified", reason="The checker left it out.")
        for number, text in enumerate(texts, 1):
            proof = self._proof(given[number]) if number in given else left_out
            check.criteria.append(Criterion(text=text, **dict(proof)))
        unmet = [criterion for criterion in check.criteria if criterion.verdict != "pass"]
        if unmet and check.verdict != "fail":
            worst = max(unmet, key=lambda criterion: criterion.verdict == "fail")
            check.verdict, check.reason = worst.verdict, f'"{worst.text}" {worst.reason}'
        return check

    def _proof(self, given: Judgement) -> Proof:
        places = [(quote, locate(self.snapshot, quote)) for quote in given.citations]
        citations = {
            place: Citation(file=place.file, line=place.lines.start, quote=quote.quote)
            for quote, place in places
            if place and self._in_change(place)
        }
        tests = [name for name in dict.fromkeys(given.tests) if self._vouches(name)]
        if given.verdict == "pass" and not (citations or tests):
            return Proof(verdict="unverified", reason=_NO_EVIDENCE)
        return Proof(
            verdict=given.verdict, reason=given.reason, citations=list(citations.values()), tests=tests
        )

    def _in_change(self, place: Place) -> bool:
        change = self.snapshot.by_path.get(place.file)
        if change is None or place.side == "base":
            return change is not None
        text = self.snapshot.head.text(place.file)
        around = enclosing(place.file, text, place.lines.start)
        return not is_spec(place.file, text) and change.touches(
            range(around.start, around.end + 1) if around else place.lines
        )

    def _vouches(self, name: str) -> bool:
        cases = self.suite.named(name)
        return all(case.outcome == "passed" for case in cases) and any(map(self._exercises, cases))

    def _exercises(self, case: Case) -> bool:
        """It ran an edited line or function. Without tracing, or for data, it is itself new or edited."""
        for path, lines in case.executed.items():
            if not is_test(path) and any(
                self._in_change(Place(path, range(n, n + 1), "head")) for n in lines
            ):
                return True
        return case.id in self.suite.edited and not self.suite.can_trace_change


def _same(one: str, other: str) -> bool:
    return [*filter(str.isalpha, one.lower())] == [*filter(str.isalpha, other.lower())]
