"""What a test runner's closing lines say, for when its exit status is missing or masked."""

# ruff: noqa: RUF001

import re
from typing import Literal

_TAIL = 16_384
# A tally starts its line or follows a runner's label, unlike the same words in a test's name or log.
_TALLY = r"^[^\w✓✔√]*((Tests?|Suites|Summary|Executed|test result|Finished|FAILED|ok|Result)\b.*?|\d.*?)?(?<![\w.-])"
# Each sign is a cheap word to look for first, and the pattern that a line with that word must match.
_NOT_STARTED = (
    (
        "not found",
        r"command not found|^\S*sh: (line )?\d*:? ?\S+: not found|^ERROR: (file or directory )?not found",
    ),
    ("No such file", r"^(\S*sh|env|timeout|make\S*): .*No such file or directory|can't open file"),
    ("Permission denied", r"^\S*sh: .*Permission denied"),
    ("not recognized", r"is not recognized as"),
    ("No module named", r"^\S*python[\w.]*: No module named|No module named '?(pytest|django|nose2?)'?$"),
    (
        "error:",
        r"error: (unrecognized arguments|unexpected argument|unknown option|no such command|argument )",
    ),
    ("Missing script", r"Missing script"),
    ("No rule to make", r"No rule to make target"),
    ("Failed to spawn", r"Failed to spawn"),
    ("flag provided", r"flag provided but not defined"),
    ("no test specified", r"Error: no test specified"),
    ("Unknown lifecycle", r"Unknown lifecycle phase"),
    ("not found in", r"Task '.*' not found in"),
    ("ould not find", r"could not find `Cargo\.toml`"),
)
_FAILED = (
    ("fail", _TALLY + r"[1-9]\d* (failed|failing|failures?|fail|tests? failed)\b"),
    ("error", r"(^|[=,] )[1-9]\d* errors?( in \d| during collection|,| occurred|$)"),
    ("error", r"^error(\[E\d+\]|: could not compile)"),
    ("fail", r"^[#ℹ] fail [1-9]|^error: test failed|\[(build|setup) failed\]"),
    ("FAIL", r"^\s*(--- )?FAIL(ED|URES)?\b|test result: FAILED|\*\* TEST FAILED|tests FAILED"),
    ("Fail", r"\b(Failures|Failed): +[1-9]|^Failed!|^Test Run Failed"),
    ("Error", r"\bErrors: +[1-9]|^\s*Errors +[1-9]|^ImportError while"),
    ("ERROR", r"^ERROR( collecting)? \S+\.py"),
    ("not ok", r"^not ok\b(?!.*# TODO)"),
    ("panic", r"^panic: "),
    ("overage", r"Coverage failure|coverage threshold.*not met"),
)  # fmt: skip
_PASSED = (
    ("pass", _TALLY + r"[1-9]\d* (passed|passing|pass|tests? passed)\b|^[#ℹ] pass [1-9]|100% tests passed"),
    ("pass", r"(?i)^\W*all (\d+ )?tests passed|\+[1-9]\d*.*All tests passed"),
    ("ok", r"^ok\s+\S+\s+(\(cached\)|[\d.]+s)(?!.*no tests to run)|^ok \d+\b(?!.*# (?i:skip))"),
    ("PASS", r"^\s*--- PASS|^Result: PASS|\[  PASSED  \] [1-9]"),
    ("Passed", r"\bPassed: +[1-9]"),
    ("OK", r"^OK \([1-9]\d* tests?"),
)
# Runners that give a total, and then how many of those were skipped.
_TOTALS = (
    ("Ran ", r"^Ran (\d+) tests? in .*\s+(?:OK|NO TESTS RAN)(?: \(.*?skipped=(\d+))?"),
    ("Tests run", r"Tests run: (\d+), Failures: 0, Errors: 0(?:, Skipped: (\d+))?"),
    ("0 failures", r"\b(\d+) (?:examples?|tests?|specs?|runs),? (?:\d+ assertions, |with )?0 failures"
     r"(?:, 0 errors)?(?:, (\d+) (?:pending|skip|excluded))?"),
)  # fmt: skip
_EMPTY = (
    (
        "o test",
        r"(?i)\bno tests? (ran|found|to run|were found|files|executed|is available|matches|modules found)",
    ),
    ("0 ", r"^collected 0 items|(?<![\w.])0 (passed|passing|pass)\b|^running 0 tests|^Found 0 test"),
    (" 0", r"^[#ℹ] pass 0|\bPassed: +0"),
    ("skipped", r"\b[1-9]\d* skipped"),
    ("deselected", r"\b[1-9]\d* deselected"),
    ("NO-SOURCE", r":test NO-SOURCE"),
    ("are skipped", r"Tests are skipped"),
)
_BUILT = (("BUILD SUCCESS", r"BUILD SUCCESS"), ("SUCCEEDED", r"\*\* TEST SUCCEEDED"))
_BUILD_FAILED = (("BUILD FAIL", r"BUILD FAIL"), ("make", r"^make.*\*\*\*.* Error \d"))
_CRASHED = (
    ("Traceback", r"^Traceback \(most recent call last\)"),
    ("Error", r"^(E +)?[\w.]*Error( \[\w+\])?(:|$)"),
)


def read_test_output(output: str) -> Literal["passed", "failed", "none_ran", "unknown"]:
    """A failure anywhere outweighs a pass, since one command may run several suites."""
    tail = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output[-_TAIL:])
    lines = [line[:400].rstrip() for line in tail.splitlines()]
    text = "\n".join(lines)
    totals = [
        int(total) - int(skipped or 0)
        for word, pattern in _TOTALS
        if word in text
        for total, skipped in re.findall(pattern, text, re.MULTILINE)
    ]
    # A file whose tests were all skipped counts as passed in these lines.
    of_tests = [line for line in lines if not line.lstrip().startswith(("Test Suites", "Test Files"))]
    passed = any(total > 0 for total in totals) or _shows(_PASSED, of_tests)
    if _shows(_FAILED, lines):
        return "failed"
    if not passed and (totals or _shows(_NOT_STARTED + _EMPTY, lines)):
        return "none_ran"
    if _shows(_BUILD_FAILED, lines) or (not passed and _shows(_CRASHED, lines)):
        return "failed"
    return "passed" if passed or _shows(_BUILT, lines) else "unknown"


def _shows(signs: tuple[tuple[str, str], ...], lines: list[str]) -> bool:
    return any(re.search(pattern, line) for word, pattern in signs for line in lines if word in line)
