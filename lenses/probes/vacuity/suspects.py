"""The new tests that, by reading, may be unable to fail. Running them settles it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from tree_sitter import Node

from rebut.core.snapshot import Tree
from rebut.lenses.probes.mutation.reproduction import Edit
from rebut.lenses.probes.nodes import ancestors, parts
from rebut.lenses.probes.vacuity.checks import Checks, fails_on_purpose, is_certain, is_swallowed
from rebut.lenses.probes.vacuity.novelty import NewTest
from rebut.lenses.probes.vacuity.tautology import Tautologies

_FAILING = "(_ for _ in ()).throw(AssertionError)"
_SABOTAGED = "It still passes with each of its checks replaced by a failure."
WORDS = {
    "none": ("checks nothing", "It has no assertion, and uses no helper or fixture that has one."),
    "tautology": ("asserts only what is always true", "Its assertions hold whatever the code does."),
    "mock": ("asserts only on its own mock", "The project's code never sees the mock."),
    "swallowed": ("swallows its own failures", _SABOTAGED),
    "unreached": ("never reaches its checks", _SABOTAGED),
}


@dataclass(frozen=True)
class Suspect:
    test: NewTest
    kind: str
    sabotage: Sequence[Edit] = ()
    """Makes each of its real checks fail."""


def suspects(tree: Tree, tests: Sequence[NewTest]) -> list[Suspect]:
    """A test that was there before, and is hollowed out, is for `tampering`."""
    checks = cache(partial(Checks, tree))
    whole = (test for test in tests if test.is_whole and not test.node.has_error)
    return list(filter(None, (_suspect(test, checks(test.path)) for test in whole)))


def _suspect(test: NewTest, checks: Checks) -> Suspect | None:
    found = checks.of(test.node)
    tautologies = Tautologies(test.node, found)
    kinds = {check: "" if fails_on_purpose(check) else tautologies.kind(check) for check in found}
    real = [check for check in found if not kinds[check]]
    for check in real:
        if is_certain(check, test.node) or (fails_on_purpose(check) and not is_swallowed(check)):
            return None
    if checks.are_implicit(test.node):
        return None
    if not real:
        return Suspect(test, min(kinds.values(), default="none"))
    among = set(real)
    outermost = [check for check in real if among.isdisjoint(ancestors(check))]
    edits = [_failing(test.path, check) for check in outermost]
    return Suspect(test, "swallowed" if all(map(is_swallowed, real)) else "unreached", edits)


def _failing(path: str, check: Node) -> Edit:
    node = parts(check)[0] if check.type == "assert_statement" else check
    return Edit(path, node.start_byte, node.end_byte, _FAILING)
