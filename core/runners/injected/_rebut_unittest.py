# ruff: noqa: PTH100
"""Starts unittest, or Django's runner on top of it, so that it runs the ordered tests and notes each."""

from __future__ import annotations

import faulthandler
import importlib
import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

journal = __import__("_rebut_journal")
_load, _run = unittest.TestLoader.loadTestsFromName, unittest.TextTestRunner.run


def load(loader: unittest.TestLoader, name: str, module: Any = None) -> unittest.TestSuite:
    file = journal.ORDERS["modules"].get(name)
    if file is None:
        return _load(loader, name, module)
    journal.begin(load=file)
    try:
        loaded = importlib.import_module(name)
        suite = loader.loadTestsFromModule(loaded)
    except unittest.SkipTest as reason:
        journal.end(file, [], str(reason) or "skipped")
    except (Exception, SystemExit):
        journal.end(file, [_failure(sys.exc_info())])
    else:
        for test in _flatten(suite):
            kind = type(test).__name__
            plain = getattr(loaded, kind, None) is type(test)
            function = f"{file}::{kind}::{test._testMethodName}" if plain else file
            label = function if plain else f"{file}::{test.id()}"
            test.rebut_case = {"id": label, "file": file, "function": function, "key": label}
        journal.begin(load="")
        return suite
    # Given nothing, Django would import the module again. This is never chosen to run.
    return unittest.TestSuite([unittest.FunctionTestCase(lambda: None)])


def run(runner: Any, suite: Any) -> unittest.TestResult:
    _install(_load, _run)  # Tests may use unittest themselves.
    chosen = journal.choose(
        (test, test.rebut_case) for test in _flatten(suite) if hasattr(test, "rebut_case")
    )
    chosen.sort(key=lambda pair: _empties_database(pair[0]))
    journal.note(collected=[case for _, case in chosen])
    tests = [test for test, _ in chosen]
    noting = type("Result", (_Noting, runner.resultclass), {"tests": tests})
    runner.resultclass, runner.failfast = noting, False
    return _run(runner, unittest.TestSuite(tests))


def _empties_database(test: object) -> bool:
    """Django needs these last."""
    kinds = {kind.__name__ for kind in type(test).__mro__ if kind.__module__ == "django.test.testcases"}
    return "TransactionTestCase" in kinds and "TestCase" not in kinds


def _flatten(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def _failure(error: Any, subtest: object = "", in_setup: bool = False) -> object:
    lines = traceback.format_exception_only(*error[:2])
    message = next((line for line in lines if not line.startswith(" ")), "failed")
    return journal.failure(message, "".join(traceback.format_exception(*error)), subtest, in_setup)


class _Noting(unittest.TestResult):
    tests: list[Any]

    def startTest(self, test: Any) -> None:
        self._failures: list[object] = []
        self._skipped = ""
        journal.begin(start=test.rebut_case["id"])
        super().startTest(test)

    def stopTest(self, test: Any) -> None:
        super().stopTest(test)
        if hasattr(self, "_failures"):  # Python 3.12.1 stops a skipped test that it never started.
            journal.end(test.rebut_case["id"], vars(self).pop("_failures"), self._skipped)

    def addError(self, test: Any, err: Any) -> None:
        self._record(test, [_failure(err, in_setup=not hasattr(test, "rebut_case"))])
        super().addError(test, err)

    def addFailure(self, test: Any, err: Any) -> None:
        self._record(test, [_failure(err)])
        super().addFailure(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self._record(test, [_failure(err, str(subtest))])
        super().addSubTest(test, subtest, err)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._record(test, [journal.failure("it was expected to fail, and passed", "")])
        super().addUnexpectedSuccess(test)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._record(test, [], "expected to fail")
        super().addExpectedFailure(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        if not hasattr(test, "test_case"):  # One skipped subtest is not a skipped test.
            self._record(test, [], reason or "skipped")
        super().addSkip(test, reason)

    def _record(self, test: Any, failures: list[object], skipped: str = "") -> None:
        if hasattr(self, "_failures"):
            self._failures += failures
            self._skipped = skipped
            return
        # Outside a test: the fixture of a class or a module, named as in "setUpClass (module.Class)".
        scope = test.id().partition("(")[2].rstrip(")")
        for member in self.tests:
            kind = type(member)
            if member is test or scope in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                journal.end(member.rebut_case["id"], failures, skipped)


def _install(loading: object, running: object) -> None:
    type.__setattr__(unittest.TestLoader, "loadTestsFromName", loading)
    type.__setattr__(unittest.TextTestRunner, "run", running)


if __name__ == "__main__":
    faulthandler.enable()
    journal.begin(load="")
    _install(load, run)
    if sys.argv[1] == "-m":
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        del sys.argv[0]
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
