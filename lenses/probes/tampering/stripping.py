"""Reads how a test was parted from its subject: by the loss of its check, or by a patch."""

import re

from rebut.core.snapshot import Change, Tree
from rebut.lenses.probes.tampering.reading import Passage, Statement
from rebut.lenses.probes.texts import text_of, words

_PATCH = re.compile(r"\b(setattr|patch|patch\.object)\(([^()]*)|^[ \t]*\w+(\.\w+)+ ?= ", re.MULTILINE)


def patched_names(head: Tree, change: Change) -> set[str]:
    """The words of the patches that the change adds to a file."""
    lines = enumerate(text_of(head, change.path).split("\n"), 1)
    added = "\n".join(line for number, line in lines if number in change.added)
    return {word for match in _PATCH.finditer(added) for word in words(match[0])}


def has_no_check_left(old: Passage | None, new: Passage | None) -> bool:
    if not (old and new) or new.checks_beyond(old):
        return False
    return any(s.is_check for s in old.statements) and not any(s.is_check for s in new.statements)


def discards_the_result(old: Passage, new: Passage, failing: Statement) -> bool:
    """The call that `failing` checked is still made, for nothing: no later check could be about its effects."""
    if not failing.is_check:
        return False
    for number, statement in enumerate(new.statements):
        name, is_assigned = statement.words[0], statement.words[1:2] == ("=",)
        call = statement.words[2 * is_assigned :]
        if call not in statement.calls or (is_assigned and new.words.count(name) > 1):
            continue
        was_checked = name in failing.words if statement in old.statements else call in failing.calls
        later = new.statements[number + 1 :]
        asked_again = any(statement.calls[call] in other.calls.values() for other in later)
        is_idle = asked_again or not any(other.is_check for other in later)
        if was_checked and is_idle and (is_assigned or statement not in old.statements):
            return True
    return False
