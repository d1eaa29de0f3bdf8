"""Runs untrusted commands: one writable folder, no network, no secrets, and limits. See docs/sandbox.md."""

from rebut.core.sandbox.policy import Policy, Result
from rebut.core.sandbox.running import backend, run

__all__ = ["Policy", "Result", "backend", "run"]
