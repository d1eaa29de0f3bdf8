"""Source text for the probes' readers: mangled, and mutated."""

import ast

from hypothesis import strategies as st

from rebut.core.snapshot import Change, Hunk
from rebut.lenses.probes.mutation.mutants import mutants_by_scope


def mutants_of(source):
    change = Change("a.py", "a.py", "added", (Hunk(range(1, 1), range(1, source.count("\n") + 2)),))
    return [mutant for mutants in mutants_by_scope(change, source, change.added) for mutant in mutants]


class Switch(ast.NodeTransformer):
    """Resolves the switches, as running would."""

    def __init__(self, active):
        self.active = active

    def visit_If(self, node):
        self.generic_visit(node)
        if isinstance(node.test, ast.Call) and getattr(node.test.func, "id", "") == "__rebut__":
            return node.body if node.test.args[0].value == self.active else node.orelse
        return node

    visit_IfExp = visit_If

    def visit_BoolOp(self, node):
        """`(a and b) and c` is `a and b and c`."""
        self.generic_visit(node)
        nested = (v.values if isinstance(getattr(v, "op", None), type(node.op)) else [v] for v in node.values)
        return ast.BoolOp(node.op, [value for values in nested for value in values])

    def visit_ImportFrom(self, node):
        return None if node.module == "_rebut_switch" else node


_SCRAPS = [
    *"()[]{}'\"\\\n\t :,.=*#/<>\0é\u2028\ufeff",
    "\r\n",
    "'''",
    "1_",
    " if ",
    " not ",
    "isinstance()",
    "# a\n",
]


@st.composite
def mangled(draw, text):
    """`text` with a few stretches dropped, repeated, moved or replaced by what upsets parsers."""
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(text)))
        end, source = start + draw(st.sampled_from([0, 0, 1, 3, 10, 60])), draw(st.integers(0, len(text)))
        put = draw(
            st.sampled_from(["", text[source : source + 40], text[start:end] * 3]) | st.sampled_from(_SCRAPS)
        )
        text = text[:start] + put + text[end:]
    return text
