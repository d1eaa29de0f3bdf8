"""Makes the edits in the JSON file beside it, runs the tests, and puts the code back.

Exits 0 if a test fails because of the edits, 1 if none does, and 2 if it cannot tell.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_FAILURE = re.compile(r"^(?:SUB)?(?:FAILED|ERROR|FAIL)(?:[(\[].*?[)\]])?:? (\S+(?: \(\S+\))?)", re.MULTILINE)


def places(source: str, scope: list[str], wanted: str) -> list[int]:
    start = 0
    for name in scope:
        opening = re.compile(rf"^[ \t]*(async +)?(def|class) +{re.escape(name)}\b", re.MULTILINE)
        if found := opening.search(source, start):
            start = found.start()
    return [m.start() for m in re.compile(f"(?={re.escape(wanted)})").finditer(source, start)]


def _write(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):  # It could pass for fresh.
        compiled.unlink()


@contextmanager
def _edited(edits: list[dict[str, Any]]) -> Iterator[None]:
    originals: dict[Path, bytes] = {}
    try:
        for edit in reversed(edits):
            path = Path(edit["path"])
            originals.setdefault(path, path.read_bytes())
            with tokenize.open(path) as file:
                source, encoding = file.read(), file.encoding
            at = places(source, edit["scope"], edit["lead"] + edit["old"])[edit["twin"]] + len(edit["lead"])
            _write(path, (source[:at] + edit["new"] + source[at + len(edit["old"]) :]).encode(encoding))
        yield
    finally:
        for path, data in originals.items():
            _write(path, data)


def _failures(orders: dict[str, Any], tests: list[str], patience: float | None) -> set[str]:
    command = f"{orders['command']} {shlex.join(tests)} 2>&1"
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, start_new_session=True) as run:
        try:
            output = run.communicate(timeout=patience)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            return {"a test that no longer ends"}
    return set(_FAILURE.findall(output) or ["the test run"]) if run.returncode else set()


def _new_tests(orders: dict[str, Any]) -> Iterator[str]:
    for folder, inner, names in os.walk(orders["folder"]):
        inner[:] = [n for n in inner if n[0] != "." and not Path(folder, n, "pyvenv.cfg").exists()]
        for path in (Path(folder, name) for name in names if re.fullmatch(r"(test.*|.*_tests?)\.py", name)):
            if str(path) not in orders["known"]:
                label = path.relative_to(orders["folder"])
                yield ".".join(label.with_suffix("").parts) if orders["dotted"] else str(label)


def main() -> int:
    orders = json.loads(Path(__file__).with_suffix(".json").read_text())
    for tests in ([*_new_tests(orders), *orders["first"]], orders["rest"]):
        tests = [t for t in tests if orders["dotted"] or Path(orders["folder"], t.split("::")[0]).exists()]
        if not tests:
            continue
        try:
            with _edited(orders["edits"]):
                failing = _failures(orders, tests, orders["patience"])
        except (IndexError, FileNotFoundError):
            print("The code to edit is no longer there. Run rebut review again.")
            return 2
        if failing and all("::" in test for test in failing):
            tests = sorted({test.partition("[")[0] for test in failing})
        if failing and (noticing := failing - _failures(orders, tests, None)):
            print("The edit is noticed by", ", ".join(sorted(noticing)[:5]))
            return 0
    print("No test fails with the edit.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
