"""Where a project's code runs: throw-away copies of a tree, in the sandbox, with the project's own tools."""

from rebut.core.bench.bench import Bench
from rebut.core.bench.workspace import Run, Workspace

__all__ = ["Bench", "Run", "Workspace"]
