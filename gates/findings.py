"""Which findings still stand."""

import os

from rebut.core.errors import UsageError
from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most
from rebut.core.paths import BASELINE
from rebut.gates.state import State


def open_findings(root: str, state: State) -> list[str]:
    """The confirmed findings that nobody has dismissed, and whose files are still as they were reviewed."""
    from rebut.gates.digests import digest

    names = [
        found["id"]
        for found in state.findings
        if digest(os.path.join(root, found["file"])) == found["digest"]
    ]
    answered = [name for name, answer in state.answers.items() if answer["accepted"]]
    settled = [*dismissed(root, names), *answered]
    return [name for name in names if name not in settled]


def dismissed(root: str, findings: list[str]) -> list[str]:
    """A broken baseline dismisses nothing. The next review says what is wrong with it."""
    path = os.path.join(root, BASELINE)
    if not (findings and os.path.exists(path)):
        return []
    from rebut.core.settings_files import parse_toml

    try:
        entries = parse_toml(read_at_most(path, MAX_SETTINGS_BYTES) or b"", BASELINE).get("dismissed", [])
        names = {entry["id"] for entry in entries}
    except (UsageError, KeyError, TypeError):
        return []
    return [name for name in findings if name in names]
