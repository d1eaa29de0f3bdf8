"""Collects the tests once, and then runs any of them in a fresh fork of that process."""

from __future__ import annotations

import gc
import json
import os
import runpy
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any, NoReturn

boot, journal, switch = map(__import__, ("_rebut_boot", "_rebut_journal", "_rebut_switch"))
_PARTING_SECONDS = 3
_reporter = _pipe = 0


class Overdue(Exception):
    pass


class Server:
    """The test runner of the command line, stopped after collection. `mutant` is on while it imports."""

    def __init__(self, mutant: int = 0, files: list[str] | None = None) -> None:
        self.cases: list[dict[str, str]] = []
        self.unloaded: list[dict[str, Any]] = []
        self.reached: set[int] = set()
        self.options: list[str] = []
        self._unread, self._job, self._ended = b"", 0, False
        switch.choose(mutant)
        theirs, self._orders = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            os.close(self._orders)
            journal.ORDERS["files"] = files
            _in_child(lambda: _start_runner(theirs))
        os.close(theirs)

    def collect(self, until: float) -> bool:
        """Whether the runner got as far as its tests."""
        while not self._ended:
            event = self._next(until)
            self.cases += event.get("collected", [])
            self.options = event.get("options", self.options)
            if "reached" in event:
                self.reached.add(event["reached"])
            elif "end" in event:
                self.unloaded.append(event)
            elif "ready" in event:
                return True
        return False

    def run(self, mutant: int, tests: list[str], until: Callable[[], float]) -> Iterator[dict[str, Any]]:
        """The events of one fork. Closing the iterator ends the fork and all that it started."""
        switch.choose(mutant)
        with open(self._orders, "w", closefd=False) as orders:
            print(json.dumps([mutant, tests]), file=orders)
        event: dict[str, Any] = {}
        while "job" not in event:
            event = self._next(float("inf"))
        self._job = event["job"]
        try:
            while "exit" not in event:
                event = self._next(until())
                yield event
        finally:
            _kill(self._job)
            while "exit" not in event:
                event = self._next(float("inf"))

    def close(self) -> None:
        """An idle runner gets a moment to drop its test database."""
        os.close(self._orders)
        with suppress(Overdue):
            until = monotonic() + (_PARTING_SECONDS if self.cases and not _under_pytest() else 0)
            while not self._ended:
                self._next(until)
        _kill(self._pid)
        if not self._ended:
            os.waitpid(self._pid, 0)
        while select.select([_pipe], [], [], 0)[0]:
            os.read(_pipe, 1 << 16)

    def _next(self, until: float) -> dict[str, Any]:
        while b"\n" not in self._unread:
            if self._ended:
                raise RuntimeError("the test runner ended before its time")
            if monotonic() > until:
                raise Overdue
            if select.select([_pipe], [], [], 0.02)[0]:
                self._unread += os.read(_pipe, 1 << 16)
            elif os.waitpid(self._pid, os.WNOHANG)[0]:
                self._ended = True
                return {}
        line, self._unread = self._unread.split(b"\n", 1)
        return dict(json.loads(line))


def prepare() -> None:
    """Takes the journal's notes for the servers to read, and loads what they all need."""
    global _pipe
    os.mkfifo(switch.PIPE)
    _pipe = os.open(switch.PIPE, os.O_RDWR)
    vars(journal).update(note=_tell, begin=_tell)
    __import__("pytest" if _under_pytest() else "unittest")


def _under_pytest() -> bool:
    return sys.argv[2] == "pytest"


def _tell(**event: Any) -> None:
    if os.getpid() == _reporter:
        if "start" in event:
            switch.seen.clear()
        messages = [failure["message"][:300] for failure in event.pop("failures", [])]
        switch.send(json.dumps({**event, "message": "".join(messages[:1])}))


def _in_child(work: Callable[[], object]) -> NoReturn:
    global _reporter
    try:
        os.setpgid(0, 0)
        _reporter = os.getpid()
        work()
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _serve(descriptor: int, run: Callable[[list[str]], object]) -> None:
    def job(mutant: int, tests: list[str]) -> None:
        _tell(job=os.getpid())
        vars(switch).update(active=mutant)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        run(tests)
        if not mutant:
            boot._report_strays()

    gc.freeze()  # Or each fork's first collection would copy every page.
    _tell(ready=True)
    with open(descriptor) as orders:
        for line in orders:
            if not (child := os.fork()):
                _in_child(lambda: job(*json.loads(line)))  # noqa: B023
            os.waitpid(child, 0)
            _tell(exit=True)


def _start_runner(orders: int) -> None:
    if _under_pytest():
        # Neither rewritten assertions nor pretty tracebacks change a result, and both are slow.
        __import__("pytest").main([*sys.argv[3:], "--assert=plain"], plugins=[_pytest_plugin(orders)])
        return
    unittest = __import__("unittest")
    run = unittest.TextTestRunner.run

    def serve(runner: Any, suite: Any) -> object:
        unittest.TextTestRunner.run = run
        by_id = {test.rebut_case["id"]: test for test in suite}
        _serve(orders, lambda tests: run(runner, unittest.TestSuite(by_id[test] for test in tests)))
        return unittest.TestResult()

    unittest.TextTestRunner.run = serve
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__")


def _pytest_plugin(orders: int) -> object:
    import pytest

    class Forking:
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session: Any) -> bool:
            session.config.option.tbstyle = "native"
            by_id = {item.rebut_id: item for item in session.items}

            def run(tests: list[str]) -> None:
                items = [by_id[test] for test in tests]
                for at, item in enumerate(items, 1):
                    following: Any = items[at] if at < len(items) else None
                    # With itself as the next, a test would keep its own fixtures.
                    following = item.parent if following is item else following
                    session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)

            _serve(orders, run)
            return True

    return Forking()
