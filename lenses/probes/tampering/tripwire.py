"""Puts a certain failure right after a test's checks. If the test still passes, none of them counts."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from rebut.core.runners.grafting import rewritten
from rebut.lenses.probes.tampering.reading import Passage, Statement, tokens

# Each fails as an assertion does, so that whatever swallows the one swallows the other.
_FAILURES = {".py": "assert False", ".go": 'panic("reached")', ".rs": '; panic!("reached");'}
_SCRIPT_FAILURE = '; throw new Error("reached");'


def with_tripwires(new: Passage, checks: Sequence[Statement], old: Passage) -> str | None:
    """The text of `new`'s file. None when a sound check need not be followed by the next statement."""
    anchors = [_anchor(check, new, old) for check in checks]
    if any(anchor.only_fails or "return" in tokens(anchor.node) for anchor in anchors):
        return None
    failure = _FAILURES.get(PurePosixPath(new.path).suffix, _SCRIPT_FAILURE)
    data, edits = new.text.encode(), []
    for node in sorted({anchor.node for anchor in anchors}, key=lambda node: -node.start_byte):
        before = data[node.start_byte - node.start_point[1] : node.start_byte].decode()
        joint = "; " if before.strip() else f"\n{before}"
        edits.append((node.end_byte, node.end_byte, joint + failure))
    return rewritten(new.text, edits)


def _anchor(check: Statement, new: Passage, old: Passage) -> Statement:
    """The outermost statement that `check` is a part of, such as one that expects it to raise."""
    anchor = check
    for outer in check.ancestors():
        guards_a_failure = any(s.only_fails and s.around is outer for s in new.statements)
        was_a_handler = outer.words[0] in ("with", "try") and outer in old.statements
        if outer.is_check or guards_a_failure or (was_a_handler and "subTest" not in outer.words):
            anchor = outer
    return anchor
