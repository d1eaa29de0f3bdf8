"""Runs a project's tests and tells how each fared. A runner is a small adapter; the probes know only this."""

from rebut.core.runners.results import Case, Failure, Request, Results, Runner
from rebut.core.runners.suites import Suite, find_suites

__all__ = ["Case", "Failure", "Request", "Results", "Runner", "Suite", "find_suites"]
