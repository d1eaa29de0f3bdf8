"""A reproduction that edits the code, and fails for as long as no test notices."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import accumulate

from rebut.core.runners import Runner, Suite
from rebut.core.runners.grafting import rewritten
from rebut.core.runners.listing import testlike_paths
from rebut.core.runners.python import PythonRunner
from rebut.core.schemas import File, Reproduction
from rebut.core.snapshot import Snapshot, Tree
from rebut.core.syntax import enclosing
from rebut.lenses.probes.mutation.unnoticed import places

_SCRIPT, _ORDERS = "rebut_unnoticed.py", "rebut_unnoticed.json"


@dataclass(frozen=True)
class Edit:
    path: str
    start: int
    end: int
    """Both count bytes of the head's text in UTF-8."""
    replacement: str


def applied(tree: Tree, edits: Sequence[Edit]) -> dict[str, str]:
    """The text of each edited file."""
    return {
        path: rewritten(tree.text(path), ((e.start, e.end, e.replacement) for e in edits if e.path == path))
        for path in {edit.path for edit in edits}
    }


def undoing(snapshot: Snapshot, runner: Runner) -> list[Edit]:
    """Takes the head's Python source back to the base's. Empty if files were added, moved or deleted."""
    changes = [c for c in snapshot.changes if runner.covers(c.path) and not runner.supports(c.path)]
    edits = []
    for change in changes if all(change.status == "modified" for change in changes) else ():
        old, new = snapshot.base.lines(change.path), snapshot.head.lines(change.path)
        size = len(snapshot.head.text(change.path).encode())
        starts = [min(at, size) for at in accumulate((len(row.encode()) + 1 for row in new), initial=0)]
        for hunk in change.hunks:
            before = "".join(f"{old[line - 1]}\n" for line in hunk.old)
            edits.append(Edit(change.path, starts[hunk.new.start - 1], starts[hunk.new.stop - 1], before))
    return edits


def unnoticed(
    suite: Suite,
    edits: Sequence[Edit],
    first: Sequence[str],
    rest: Sequence[str],
    options: Sequence[str],
    seconds: float,
) -> Reproduction:
    """The tests or files in `first` run before the files in `rest`. All together take `seconds`."""
    runner, head = suite.runner, suite.bench.snapshot.head
    assert isinstance(runner, PythonRunner)
    first, rest = list(first), [file for file in rest if file not in first]
    orders = {
        "edits": [_anchored(edit, head.text(edit.path)) for edit in edits],
        "command": runner.opening([*options, "-rfE", "--maxfail=0", "--color=no"]),
        "folder": str(runner.folder),
        "dotted": runner.name != "pytest",
        "first": list(map(runner.label, first)),
        "rest": list(map(runner.label, rest)),
        "known": [path for path in testlike_paths(head) if re.search(r"test[^/]*\.py$", path)],
        "patience": round(10 + 3 * seconds),
    }
    return Reproduction(
        command=f"python {_SCRIPT}",
        files=[
            File(path=_SCRIPT, content=_script()),
            File(path=_ORDERS, content=json.dumps(orders, indent=1)),
        ],
    )


@cache
def _script() -> str:
    return files(__package__).joinpath("unnoticed.py").read_text()


def _anchored(edit: Edit, source: str) -> dict[str, object]:
    """The place is told by its text and the definition that it is in, so it holds when lines shift."""
    data = source.encode()
    before, old = data[: edit.start].decode(), data[edit.start : edit.end].decode()
    # An insertion has no text of its own to go by, so it takes the line before.
    lead = before[(before if old else before.rstrip()).rfind("\n") + 1 :].lstrip()
    start = len(before) - len(lead)
    around = enclosing(edit.path, source, before.count("\n", 0, start) + 1)
    scope = around.qualified.split(".") if around else []
    if start not in places(source, scope, lead + old):
        scope = []
    twin = places(source, scope, lead + old).index(start)
    return {
        "path": edit.path,
        "scope": scope,
        "lead": lead,
        "old": old,
        "new": edit.replacement,
        "twin": twin,
    }
