"""A version of a file that holds all its mutants, each behind a switch."""

import re
from collections.abc import Sequence
from itertools import groupby

from rebut.core.runners.grafting import rewritten
from rebut.lenses.probes.mutation.mutants import Mutant
from rebut.lenses.probes.nodes import parts
from rebut.lenses.probes.shapes import is_docstring, module

_CODING = re.compile(r"\A((?:.*\n)?[ \t\f]*#.*?)coding[:=]")


def with_switches(source: str, mutants: Sequence[tuple[int, Mutant]]) -> str:
    """It behaves as `source` does, until the mutant of some number is switched on."""
    data = source.encode()
    first = next(
        n for n in parts(module(source)) if not is_docstring(n) and n.type != "future_import_statement"
    )
    openings, closings = [(first.start_byte, "from _rebut_switch import on as __rebut__\n")], []
    for (start, _, _), pairs in groupby(sorted(mutants, key=_place), _place):
        same = list(pairs)
        if (mutant := same[0][1]).is_statement:
            indent = data[data.rfind(b"\n", 0, start) + 1 : start].decode()
            branches = (f"if __rebut__({n}): {m.replacement}\n{indent}" for n, m in same)
            openings.append((start, "el".join(branches) + "else: "))
        else:
            choices = (f"({m.replacement}) if __rebut__({n}) else " for n, m in same)
            openings.append((start, f"({''.join(choices)}("))
            closings.append((mutant.end, "))"))
    switched = rewritten(source, ((at, at, addition) for at, addition in closings + openings))
    return _CODING.sub(r"\1", switched)  # It is written as UTF-8, whatever the file declared.


def _place(numbered: tuple[int, Mutant]) -> tuple[int, int, bool]:
    """Sorts the outer before the inner."""
    mutant = numbered[1]
    return mutant.start, -mutant.end, not mutant.is_statement
