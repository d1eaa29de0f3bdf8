"""File access by Landlock. Only the rights of ABI 3 are used, so every kernel from 6.2 on behaves alike."""

import os
import struct

from . import within
from .kernel import call

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
EVERYTHING = (1 << 15) - 1
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
RIGHTS = {"read": EXECUTE | READ_FILE | READ_DIR, "write": EVERYTHING}
CREATE_RULESET_VERSION, RULE_PATH_BENEATH = 1, 1


def available() -> bool:
    try:
        return call("landlock_create_ruleset", 0, 0, CREATE_RULESET_VERSION) >= 3
    except OSError:
        return False


def restrict(layout: list[tuple[str, str]]) -> None:
    ruleset = call("landlock_create_ruleset", struct.pack("Q", EVERYTHING), 8)
    hidden = [path for path, access in layout if access == "none"]
    for path, access in layout:
        if access != "none":
            _allow(ruleset, path, RIGHTS[access], hidden)
    call("landlock_restrict_self", ruleset)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int, hidden: list[str]) -> None:
    """Landlock has no rule that denies, so a folder with something hidden in it is allowed piece by piece."""
    if hidden := [other for other in hidden if within(other, path)]:
        if path not in hidden:
            for name in os.listdir(path):
                _allow(ruleset, os.path.join(path, name), rights, hidden)
        return
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    rule = struct.pack("=Qi", rights if os.path.isdir(descriptor) else rights & FOR_FILES, descriptor)
    call("landlock_add_rule", ruleset, RULE_PATH_BENEATH, rule)
    os.close(descriptor)
