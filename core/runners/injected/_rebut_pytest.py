# ruff: noqa: PTH110, PTH118
"""A pytest plugin that runs the ordered tests, one at a time and to the end, and notes how each went."""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from os.path import relpath
from typing import Any

import pytest

journal = __import__("_rebut_journal")
ORDERS, COPY = journal.ORDERS, journal.COPY
# Whatever in the project's own options would stop, spread, shuffle or judge the run.
_OVERRIDES = {
    "maxfail": 0, "stepwise": False, "usepdb": False, "looponfail": False, "numprocesses": 0, "dist": "no",
    "tx": [], "randomly_reorganize": False, "continue_on_collection_errors": True, "tbstyle": "short",
    "color": "no", "showlocals": False,
}  # fmt: skip
_reports: list[Any] = []
_options: list[str] = []
journal.begin(load="")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, None, None]:
    early = early_config.known_args_namespace
    _options.extend(word for word in ORDERS["given"] if word not in early.file_or_dir)
    if getattr(early, "cov_source", None):
        early.cov_source = []
        _options.append("--no-cov")
    if getattr(early, "numprocesses", None):
        _options.append("-n0")
    journal.note(options=_options)
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, None, None]:
    vars(config.option).update({name: value for name, value in _OVERRIDES.items() if name in config.option})
    if getattr(config.option, "randomly_seed", None) == "default":
        config.option.randomly_seed = 0
    config.option.ignore = (config.option.ignore or []) + [os.path.join(COPY, f) for f in ORDERS["others"]]
    if config.getini("python_files") == ["test_*.py", "*_test.py"]:
        for file in ORDERS["known"]:
            if not re.search(r"(^|/)test_[^/]*$|_test\.py$", file):
                config.addinivalue_line("python_files", os.path.join(COPY, file))
    if ORDERS["files"]:
        config.args = [
            path for path in (os.path.join(COPY, f) for f in ORDERS["files"]) if os.path.exists(path)
        ]
    yield


def _file(node: Any) -> str:
    return relpath(str(getattr(node, "path", None) or node.fspath), COPY)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    if isinstance(collector, pytest.File):
        journal.begin(load=_file(collector))
    report = (yield).get_result()
    if not report.passed:
        _end(_file(collector), [report])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> Generator[None, None, None]:
    yield
    chosen = journal.choose((item, _describe(item)) for item in items)
    items[:] = [item for item, _ in chosen]
    for item, case in chosen:
        item.rebut_id = case["id"]
    journal.note(collected=[case for _, case in chosen])


def _describe(item: Any) -> dict[str, str]:
    file, name = _file(item), "".join(item.nodeid.partition("::")[1:])
    function = file + name.partition("[")[0]
    parameters = getattr(getattr(item, "callspec", None), "params", None)
    key = f"{function}[{journal.steady(parameters)}]" if parameters else file + name
    return {"id": file + name, "file": file, "function": function, "key": key}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    _reports.clear()
    journal.begin(start=item.rebut_id)
    if (yield).excinfo is None:
        _end(item.rebut_id, _reports)


def pytest_runtest_logreport(report: Any) -> None:
    _reports.append(report)


def _end(test: str, reports: list[Any]) -> None:
    skips = [report for report in reports if report.skipped and not hasattr(report, "context")]
    reasons = [str(r.longrepr[-1]) if isinstance(r.longrepr, tuple) else "expected to fail" for r in skips]
    journal.end(test, [_failure(report) for report in reports if report.failed], "".join(reasons[:1]))


def _failure(report: Any) -> object:
    text = report.longreprtext
    errors = re.findall(r"^E +(\S.*)", text, re.MULTILINE)
    named = [line for line in errors if re.match(r"[\w.]+(Error|Exception|Warning|Configured)\b", line)]
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    message = crash or (named[-1:] or errors or text.strip().splitlines()[-1:] or ["failed"])[0]
    return journal.failure(message, text, getattr(report, "context", ""), report.when == "setup")
