"""What the runners' injected halves share: the orders, the choice of tests, and the notes."""

from __future__ import annotations

import faulthandler
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable
from json import dumps
from posix import times
from time import time
from typing import Any, TypeVar

_boot = __import__("_rebut_boot")
ORDERS: dict[str, Any] = _boot.RUN["orders"]
COPY: str = _boot.LAYOUT["copy"]
Test = TypeVar("Test")
_MOST_FAILURES, _MOST_TEXT, _LOADING_SECONDS = 50, 20_000, 60
_terminal, _process = os.dup(2), os.getpid()
# Tests freeze and mock the clocks, but hardly this one.
_epoch = time() - times().elapsed


def note(**event: object) -> None:
    if os.getpid() == _process:  # Not from a fork that runs on into the runner.
        _boot.note(dumps({"time": _epoch + times().elapsed, **event}))


def begin(**event: object) -> None:
    """Notes the start of a step, after which a hang ends the process with its stack."""
    for forget in _boot.on_next_test:
        forget()
    note(**event)
    # Loading takes longer than most tests, so it gets a test's patience only when it is all that is asked.
    patience = ORDERS["patience"] + (_LOADING_SECONDS if "load" in event and ORDERS["only"] else 0)
    faulthandler.dump_traceback_later(patience, exit=True, file=_terminal)


def end(test: str, failures: list[dict[str, object]], skipped: str = "") -> None:
    told = failures[:_MOST_FAILURES] or ([failure(skipped, "")] if skipped else [])
    note(end=test, failed=bool(failures), failures=told)


def failure(message: str, output: str, subtest: object = "", in_setup: bool = False) -> dict[str, object]:
    return {
        "message": _text(message[:_MOST_TEXT]),
        "output": _text(output[-_MOST_TEXT:]),
        "subtest": steady(subtest) if subtest else "",
        "in_setup": in_setup,
    }


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def steady(value: object) -> str:
    """A digest of a value that is the same in every process and copy."""
    try:
        text = re.sub(r"0x[0-9a-f]{6,}|id='\d+'", "", repr(value)).replace(COPY, "")
    except Exception:
        text = type(value).__name__
    return hashlib.sha256(_text(text).encode()).hexdigest()[:12]


def choose(found: Iterable[tuple[Test, dict[str, str]]]) -> list[tuple[Test, dict[str, str]]]:
    """The tests that the orders ask for, in their order, with ids and keys made unique."""
    only, first, done, spare = (set(ORDERS[name] or ()) for name in ("only", "first", "done", "spare"))
    counts: Counter[tuple[str, str]] = Counter()
    chosen = []
    for test, case in found:
        for name in ("id", "key"):
            value = _text(case[name].replace(COPY + "/", ""))
            counts[name, value] += 1
            case[name] = value if counts[name, value] == 1 else f"{value} ({counts[name, value]})"
        wanted = ORDERS["only"] is None or {case["function"], case["file"]} & only
        short = "{}::{}".format(case["file"], case["function"].rpartition("::")[2])
        if wanted and case["id"] not in done and short not in spare:
            chosen.append((test, case))
    return sorted(chosen, key=lambda pair: pair[1]["file"] not in first)
