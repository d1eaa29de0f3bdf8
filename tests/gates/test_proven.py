"""Over random logs and reports, `proven` never appears without each of its conditions."""

import random
from collections import Counter

from rebut.core.delivery import Check, Delivery, Disposition
from rebut.core.delivery import Tests as Suite
from rebut.core.schemas import Dismissal, Finding, Report, Usage
from rebut.core.spec import DIMENSIONS
from rebut.delivery.task import Task
from rebut.gates.places import Project
from rebut.gates.project import record_verdict
from rebut.gates.status import Status
from rebut.gates.tree import fingerprint
from support.hooks import Player

IDS = ["f1", "f2"]


def random_log(rng):
    """Also gives the findings whose last accepted answer left them to a person."""
    log, answers = [], {}
    for job in map(str, range(rng.randrange(14))):
        name, answer, accepted = (
            rng.choice(IDS),
            rng.choice(["fix", "reject", "escalate"]),
            rng.random() < 0.7,
        )
        given = Disposition(finding=name, title="", answer=answer, accepted=accepted or answer == "escalate")
        entry = {"id": name, "asks": True, "firm": rng.random() < 0.5}
        choices = {
            "prompt": {"continues": accepted, "question": entry["firm"], "waived": False, "start": job},
            "tree": {"changes": {"fee.py": ["source", "a", job, accepted]}},
            "run": {"outcome": rng.choice(["passed", "failed", "unknown"]), "whole": accepted, "command": ""},
            "verdict": {"verdict": {"verdict": "proven", "tree": "tree"}},
            "review_ended": {"job": job, "findings": [entry], "gaps": []},
            "answer": {"disposition": given.model_dump()},
        }
        kind = rng.choice([*choices, "review_ended", "answer"])
        if kind == "review_ended":
            log.append({"type": "review_began", "job": job})
        elif kind == "answer":
            log += [{"type": "review_began", "job": job}, {"type": "review_ended", **choices["review_ended"]}]
            answers |= {name: answer} if given.accepted else {}
        log.append({"type": kind, "time": 0, **choices[kind]})
    return log, {name for name, answer in answers.items() if answer == "escalate"}


def test_proven_needs_every_condition():
    verdicts = Counter()
    for seed in range(1000):
        rng = random.Random(seed)

        def mostly(good, *bad, rng=rng):
            return good if rng.random() < 0.93 else rng.choice(bad)

        task, (log, escalated) = Task(Project("/nowhere"), None), random_log(rng)
        for event in log:
            task.state.apply(event)
        state, severity = (
            mostly("refuted", "confirmed", "escalated"),
            rng.choice(["critical", "major", "minor"]),
        )
        words = dict.fromkeys(("id", "lens", "title", "scenario", "file", "quote"), "x")
        dismissed = rng.sample(IDS, rng.randrange(2))
        review = Report(
            outcome="clean", summary="", target="", base="", head=mostly("tree", "older"), coverage=[], files=[],
            findings=[Finding(**words, line=1, end_line=1, state=state, severity=severity)], usage=Usage(),
            gaps=mostly([], ["a lens failed"]), dismissed=[Dismissal(id=name, reason="") for name in dismissed],
        )  # fmt: skip
        checks = [
            Check(
                dimension=name,
                verdict=mostly("pass", "fail", "unverified"),
                reason="",
                tests=mostly(["t"], []),
            )
            for name in mostly(list(DIMENSIONS), list(DIMENSIONS)[1:], [])
        ]
        suite = Suite(
            outcome=mostly("passed", "failed", "not_run"), changed_lines_covered=mostly(90, 50, None)
        )
        delivery = Delivery(
            spec=mostly({"goal": "x"}, None), edits=mostly(["fee.py"], []), tree="tree", tests=suite,
            review=mostly(review, None), was_reviewed=mostly(True, False), verify=mostly("all", "single", "none"),
            checks=checks, min_coverage=rng.choice([None, 80]), **dict(task.trail()),
        )  # fmt: skip
        conditions = [
            delivery.spec and delivery.edits and suite.outcome == "passed",
            delivery.review and review.head == "tree" and delivery.was_reviewed and not review.gaps,
            state == "refuted" or (state == "confirmed" and severity == "minor"),
            escalated <= {*dismissed},
            delivery.verify != "none" and sum(c.verdict == "pass" and bool(c.tests) for c in checks) == 6,
            not delivery.min_coverage or (suite.changed_lines_covered or 0) >= 80,
        ]
        assert (delivery.verdict == "proven") == all(conditions), seed
        verdicts[delivery.verdict] += 1
    assert len(verdicts) == 9
    assert verdicts["proven"] > 50


def test_the_status_shows_a_verdict_only_on_its_own_tree(project):
    rng, root, agent = random.Random(1), str(project.root.resolve()), Player("claude", project.root)
    files, proved_on, shown = {}, None, set()
    for _ in range(40):
        step = rng.choice(["edit", "edit", "report", "commit", "pass"])
        if step == "edit":
            files = files | {rng.choice(["new.py", "notes.md"]): rng.choice("ab")}
            project.write(files)
        elif step == "report":
            record_verdict(root, "proven", fingerprint(root))
            proved_on = files
        else:
            project.commit() if step == "commit" else agent.green()
        verdict = Status.of(Project(root)).facts()["verdict"]
        assert (verdict == "proven") == (files == proved_on)
        shown.add(verdict)
    assert shown == {"proven", None}
