"""Audits on many machines, through Temporal. Nothing outside this package imports its SDK."""

from importlib.util import find_spec

from rebut.core.errors import UsageError

if not find_spec("temporalio"):
    raise UsageError(
        "Temporal's SDK is not installed; install rebut[temporal]: pipx install --force '.[temporal]'"
    )
