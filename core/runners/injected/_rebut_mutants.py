"""Stands in front of a test runner's command line, and notes a verdict on each mutant in the orders.

The likeliest tests run first. The rest of the suite runs only if they leave a mutant standing.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from time import monotonic
from typing import Any

boot, forks = map(__import__, ("_rebut_boot", "_rebut_forks"))
PLAN: dict[str, Any] = boot.RUN["orders"]["plan"]
CHANGED, RELATED = set(PLAN["changed"]), set(PLAN["related"])
_GRACE, _SLOWDOWN, _CHEAP, _CONTROLS = 1.0, 4, 0.3, 3
_SURVIVORS_SECONDS = 1
_START = monotonic()
_HALF_TIME, _END = _START + PLAN["seconds"] / 2, _START + PLAN["seconds"]


class OutOfTime(Exception):
    pass


def note(**event: object) -> None:
    boot.note(json.dumps(event))


class Trial:
    def __init__(self, server: Any) -> None:
        self.server, self.loading = server, monotonic() - _START
        self.cases = {case["id"]: case for case in server.cases}
        self.standing = {int(number): group for number, group in PLAN["mutants"].items()}
        self.naming = {group: set(tests) for group, tests in PLAN["naming"].items()}
        self.seconds: dict[str, float] = {}  # Of the tests that pass.
        self.failing: set[str] = set()
        self.skipped: set[str] = set()
        self.warming = 0.0  # The first test of a process also pays for the shared fixtures.
        self.reaching: dict[int, dict[str, None]] = defaultdict(dict)
        self.shared: set[int] = set(server.reached)  # Their effect outlasts the test that runs them.
        self.tried: dict[int, set[str]] = defaultdict(set)
        self.killers: set[str] = set()

    def hold(self) -> None:
        named = CHANGED.union(*self.naming.values())

        def stage(case: dict[str, str]) -> int:
            if case["function"] in named:
                return 0 if case["function"] in CHANGED else 1
            return 2 if case["file"] in RELATED else 3

        stages = sorted(set(map(stage, self.cases.values())))
        for number in stages:
            if self.standing:
                self.observe([test for test, case in self.cases.items() if stage(case) == number])
                self.round(last=number == stages[-1])

    def is_observed(self, test: str) -> bool:
        return test in self.seconds or test in self.failing or test in self.skipped

    def observe(self, tests: list[str]) -> None:
        """Runs `tests` with no mutant on, to learn which pass and what they reach."""
        while tests:
            running, since, first = "", monotonic(), True
            for event in self.events(0, tests):
                if "start" in event:
                    running = event["start"]
                elif "reached" in event and running:
                    self.reaching[event["reached"]][running] = None
                elif "reached" in event:
                    self.shared.add(event["reached"])
                elif "end" in event:
                    self.file(event, monotonic() - since)
                    self.warming = max(self.warming, monotonic() - since if first else 0)
                    running, since, first = "", monotonic(), False
            left = [test for test in tests if not self.is_observed(test)]
            if running or left == tests:
                self.file({"end": running or left[0], "failed": True, "message": "it ends the process"}, 0)
            tests = [test for test in left if not self.is_observed(test)]
        note(passing=len(self.seconds), skipped=len(self.skipped), seconds=sum(self.seconds.values()))

    def file(self, end: dict[str, Any], seconds: float) -> None:
        if end["failed"]:
            self.failing.add(end["end"])
            note(failing=end["end"], message=end["message"])
        elif end["message"]:
            self.skipped.add(end["end"])
        else:
            self.seconds[end["end"]] = seconds

    def events(self, mutant: int, tests: list[str]) -> Iterator[dict[str, Any]]:
        try:
            yield from self.server.run(mutant, tests, lambda: _END)
        except forks.Overdue:
            raise OutOfTime from None

    def round(self, last: bool) -> None:
        """Functions take turns, the cheapest first. One with a survivor gets little more time."""
        turns: Counter[str] = Counter()
        queue = []
        for cost, mutant in sorted((self.cost(mutant), mutant) for mutant in self.standing):
            turns[self.standing[mutant]] += bool(cost)
            queue.append((turns[self.standing[mutant]], cost, mutant))
        spent: dict[str, float] = {}  # On the survivors of each function.
        for _, cost, mutant in sorted(queue):
            group, start = self.standing[mutant], monotonic()
            if cost and group in spent and spent[group] + cost > _SURVIVORS_SECONDS:
                if last:
                    self.settle(mutant, "spared")
            elif last or start < _HALF_TIME:
                self.attack(mutant)
                if last and mutant in self.standing and self.runs_once(mutant):
                    self.shared.add(mutant)
                    self.attack(mutant)
                if mutant in self.standing and (self.conclude(mutant) if last else self.tried[mutant]):
                    spent[group] = spent.get(group, 0) + monotonic() - start

    def untried(self, mutant: int) -> list[str]:
        """The passing tests that could notice `mutant`, the likeliest first."""
        naming = self.naming[self.standing[mutant]]

        def rank(test: str) -> tuple[bool, ...]:
            function, file = self.cases[test]["function"], self.cases[test]["file"]
            hints = test in self.killers, function in CHANGED, function in naming, file in RELATED
            return self.seconds[test] > _CHEAP, *(not hint for hint in hints)

        tests = self.seconds if mutant in self.shared else self.reaching[mutant]
        return sorted((t for t in tests if t in self.seconds and t not in self.tried[mutant]), key=rank)

    def cost(self, mutant: int) -> float:
        seconds = sum(self.seconds[test] for test in self.untried(mutant))
        return seconds + (self.loading if seconds and mutant in self.server.reached else 0)

    def attack(self, mutant: int) -> None:
        while mutant in self.standing and (tests := self.untried(mutant)):
            at_import = mutant in self.server.reached
            ran = self.afresh(mutant, tests) if at_import else self.until_failure(self.server, mutant, tests)
            if ran is None:
                self.tried[mutant].update(tests)
                note(outlived=mutant)
            elif not ran:
                self.settle(mutant, "killed" if self.afresh(0, tests[:1]) is None else "undecided")
            elif self.passes_without_mutant([test for test in ran if test in self.seconds]):
                self.killers.add(ran[-1])
                self.settle(mutant, "killed")

    def afresh(self, mutant: int, tests: list[str]) -> list[str] | None:
        """As `until_failure`, with `mutant` on from the first import. Empty if the tests do not load."""
        ranks = {self.cases[test]["function"]: at for at, test in reversed(list(enumerate(tests)))}
        with closing(forks.Server(mutant, sorted({self.cases[test]["file"] for test in tests}))) as server:
            try:
                ready = server.collect(min(_END, monotonic() + _GRACE + _SLOWDOWN * self.loading))
            except forks.Overdue:
                ready = False
            if monotonic() > _END:
                raise OutOfTime
            known = {event["end"] for event in self.server.unloaded}
            if not ready or any(event["failed"] and event["end"] not in known for event in server.unloaded):
                return []
            # The ids of parameters may come from the mutated value.
            cases = [c for c in server.cases if c["function"] in ranks and c["id"] not in self.failing]
            cases.sort(key=lambda case: ranks[case["function"]])
            return self.until_failure(server, mutant, [case["id"] for case in cases])

    def until_failure(self, server: Any, mutant: int, tests: list[str]) -> list[str] | None:
        """The tests up to the first that fails, hangs or crashes; None if there is none."""
        ended, since = 0, monotonic()

        def until() -> float:
            usual = self.seconds.get(tests[min(ended, len(tests) - 1)], 0) + self.warming
            # Without a mutant it has half the time, so that a test that is merely slow kills nothing.
            return float(min(_END, since + (_GRACE + _SLOWDOWN * usual) / (1 if mutant else 2)))

        with suppress(forks.Overdue), closing(server.run(mutant, tests, until)) as events:
            for event in events if tests else ():
                if event.get("failed"):
                    break
                if event.get("end") == tests[ended]:
                    ended, since = ended + 1, monotonic()
                    if ended == len(tests):
                        break
        if ended < len(tests) and monotonic() > _END:
            raise OutOfTime
        return tests[: ended + 1] if ended < len(tests) else None

    def passes_without_mutant(self, tests: list[str]) -> bool:
        """A test that does not is flaky, or leans on others, and is not used again."""
        cheap = sum(self.seconds[test] for test in tests) < _CHEAP
        for _ in range(_CONTROLS if cheap and self.killers.isdisjoint(tests[-1:]) else 1):
            if ran := self.until_failure(self.server, 0, tests):
                del self.seconds[ran[-1]]
                self.file({"end": ran[-1], "failed": True, "message": "its result varies"}, 0)
                return False
        return True

    def runs_once(self, mutant: int) -> bool:
        """Whether a cache or a shared fixture hands the result on to tests that never run the line."""
        tests = [test for test in self.reaching[mutant] if test in self.seconds][:1]
        if mutant in self.shared or not tests:
            return False
        return sum(event.get("reached") == mutant for event in self.events(0, tests * 2)) < 2

    def conclude(self, mutant: int) -> bool:
        """Whether it survived. It has not while a test that might kill it does not pass."""
        naming, reached = self.naming[self.standing[mutant]], mutant in self.shared or self.reaching[mutant]
        doubts = [
            event["end"] for event in self.server.unloaded if event["end"] in RELATED or event["failed"]
        ]
        doubts = [file for file in doubts if file in RELATED or file not in PLAN["files"]]
        for test in sorted(self.failing):
            function = self.cases[test]["function"]
            if mutant in self.shared or test in self.reaching[mutant] or function in CHANGED | naming:
                doubts.append(test)
        for test in sorted(self.skipped):
            function = self.cases[test]["function"]
            near = test in self.reaching[mutant] or function in naming
            if function in CHANGED or (near and not self.tried[mutant]):
                doubts.append(test)
        if doubts:
            self.settle(mutant, "undecided", doubts[:5])
        else:
            self.settle(mutant, "survived" if reached else "unreached", sorted(self.tried[mutant]))
        return not doubts

    def settle(self, mutant: int, verdict: str, tests: list[str] | None = None) -> None:
        del self.standing[mutant]
        note(mutant=mutant, verdict=verdict, tests=tests or [])


def main() -> None:
    forks.prepare()
    with closing(forks.Server()) as server, suppress(OutOfTime, forks.Overdue):
        if not server.collect(_END):
            return
        note(loaded=sorted({case["file"] for case in server.cases}), options=server.options)
        for event in server.unloaded:
            if event["failed"]:
                note(failing=event["end"], message=event["message"])
        if not server.cases:
            note(failing="", message="it found no tests")
        Trial(server).hold()
    note(finished=True)


if __name__ == "__main__":
    main()
