# ruff: noqa: PTH119
"""Notes each line of some files the first time that it runs."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from os.path import realpath
from types import CodeType, FrameType
from typing import Any

_TOOL = 4  # Of the ids of sys.monitoring, 3 and 4 are reserved for nobody, and hypothesis takes 3.


def start(files: dict[str, str], note: Callable[[str], None]) -> Callable[[], None]:
    """`files` maps real paths to their names in JSON. The result makes every line new again."""
    names: dict[str, str | None] = {}
    seen: set[tuple[str, int]] = set()
    endings = tuple({os.path.basename(path) for path in files})

    def watched(code: CodeType) -> str | None:
        file = code.co_filename
        if file not in names:
            names[file] = files.get(realpath(file)) if file.endswith(endings) else None
        return names[file]

    def ran(code: CodeType, line: int) -> None:
        name = watched(code)
        if name and line and (name, line) not in seen:
            seen.add((name, line))
            note(f'{{"ran": {name}, "line": {line}}}')

    monitoring = getattr(sys, "monitoring", None)
    if monitoring:
        _monitor(monitoring, watched, ran)
    else:
        _trace(watched, ran)

    def forget() -> None:
        seen.clear()
        if monitoring:
            monitoring.restart_events()

    return forget


def _monitor(monitoring: Any, watched: Callable[[CodeType], object], ran: Callable[..., None]) -> None:
    def on_start(code: CodeType, offset: int) -> object:
        if watched(code):
            monitoring.set_local_events(_TOOL, code, monitoring.events.LINE)
        return monitoring.DISABLE

    def on_line(code: CodeType, line: int) -> object:
        ran(code, line)
        return monitoring.DISABLE

    monitoring.use_tool_id(_TOOL, "rebut")
    monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_start)
    monitoring.register_callback(_TOOL, monitoring.events.LINE, on_line)
    monitoring.set_events(_TOOL, monitoring.events.PY_START)


def _trace(watched: Callable[[CodeType], object], ran: Callable[..., None]) -> None:
    """Before 3.12 a thread has one trace function, which ours shares with any that the project sets."""
    guests, install = threading.local(), sys.settrace

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        guest = getattr(guests, "function", None)
        theirs = guest and guest(frame, event, argument)
        if not theirs and not watched(frame.f_code):
            return None

        def on_event(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal theirs
            if event == "line":
                ran(frame.f_code, frame.f_lineno)
            if theirs and getattr(guests, "function", None):
                theirs = theirs(frame, event, argument) or theirs
            return on_event

        return on_event

    def settrace(function: Any) -> None:
        guests.function = None if function is on_call else function
        install(on_call)

    # coverage's compiled tracer would take the slot without asking.
    os.environ["COVERAGE_CORE"] = "pytrace"
    vars(sys).update(settrace=settrace, gettrace=lambda: getattr(guests, "function", None))
    set_for_threads = threading.settrace
    vars(threading).update(settrace=lambda function: set_for_threads(function or on_call))
    set_for_threads(on_call)
    install(on_call)
