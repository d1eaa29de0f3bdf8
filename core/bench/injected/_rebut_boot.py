# ruff: noqa: PTH118, PTH113, PTH120, PTH123
"""Runs as each Python process in a workspace starts, and leads the project's imports to the copy."""

from __future__ import annotations

import atexit
import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder
from posix import close, write  # Held here, out of the reach of a test's mocks.
from posix import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _read(name: str) -> Any:
    with open(os.path.join(os.path.dirname(__file__), "../../..", name)) as file:
        return eval(file.read())  # rebut's own literal; a parser would add imports to every process.


LAYOUT, RUN = _read("layout"), _read("run")
_APPEND = os.O_WRONLY | os.O_APPEND
_started = False
on_next_test: list[Callable[[], None]] = []


def note(line: str) -> None:
    """Adds a line of JSON to the journal, at once, since the process may not end in good order."""
    try:
        descriptor = open_descriptor(RUN["journal"], _APPEND)
        write(descriptor, line.encode() + b"\n")
        close(descriptor)
    except OSError:
        pass


def start() -> None:
    global _started
    if _started:  # A virtual environment's .pth files are read twice.
        return
    _started = True
    sys.path += LAYOUT["folders"]
    for folder in LAYOUT["sites"]:
        site.addsitedir(folder)
    sys.path[:] = [entry for entry in sys.path if not _in_checkout(entry)]
    sys.meta_path.insert(0, _MappedModules())
    atexit.register(_report_strays)
    if RUN["trace"]:
        traced = {os.path.join(LAYOUT["copy"], path): quoted for path, quoted in RUN["trace"].items()}
        on_next_test.append(__import__("_rebut_trace").start(traced, note))


class _MappedModules:
    """Stands before the import hooks of editable installs, which lead to the real checkout."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in LAYOUT["modules"]:
            return None
        from importlib.util import spec_from_file_location

        place = LAYOUT["modules"][name]
        for file in (place + "/__init__.py", place + ".py", place):
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        return PathFinder.find_spec(name, [os.path.dirname(place)])


def _within(path: str, folders: list[str]) -> bool:
    return any((path + "/").startswith(folder + "/") for folder in folders)


def _in_checkout(path: str) -> bool:
    elsewhere = [LAYOUT["copy"], sys.prefix, sys.base_prefix, *LAYOUT["sites"]]
    return _within(path, LAYOUT["checkouts"]) and not _within(
        path, [folder for folder in elsewhere if _within(folder, LAYOUT["checkouts"])]
    )


def _report_strays() -> None:
    own = set(LAYOUT["own"])
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__")["__file__"]  # Wakes no lazy module.
        except (AttributeError, KeyError):
            continue
        if isinstance(file, str) and (_in_checkout(file) or (name in own and _within(file, LAYOUT["sites"]))):
            import json

            note(json.dumps({"stray": name}))
            return
