"""The inner ring's checks, for the tools that a project has already configured."""

import re
from pathlib import Path
from typing import NamedTuple

from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.settings_files import project_table
from rebut.install.edits import Edit, Setting
from rebut.project import Project

_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", ".pre-commit-config.yaml")
_PYTHON = ("*.py", "*.pyi")
_SCRIPTS = ("*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx")


class _Tool(NamedTuple):
    run: str
    files: tuple[str, ...]
    own_files: str
    """Globs for the files that configure it alone."""
    sign: str = ""
    """What shows it in a file that tools share."""


_TOOLS = {
    "ruff": _Tool("ruff check --force-exclude {files}", _PYTHON, "ruff.toml .ruff.toml", r"^\[tool\.ruff\b"),
    "ruff-format": _Tool(
        "ruff format --diff --force-exclude {files}", _PYTHON, "", r"^\[tool\.ruff\.format\]|id: ruff-format"
    ),
    "black": _Tool("black --check --diff --quiet {files}", _PYTHON, "", r"^\[tool\.black\]|id: black\b"),
    "flake8": _Tool("flake8 {files}", ("*.py",), ".flake8", r"^\[flake8\]"),
    "mypy": _Tool("mypy .", (), "mypy.ini .mypy.ini", r"^\[(tool\.)?mypy\]"),
    "import-linter": _Tool("lint-imports", (), ".importlinter", r"^\[(tool\.)?importlinter\]"),
    "eslint": _Tool("eslint {files}", _SCRIPTS, "eslint.config.* .eslintrc*", r'"eslintConfig"'),
    "prettier": _Tool("prettier --check {files}", _SCRIPTS, ".prettierrc* prettier.config.*"),
    "tsc": _Tool("tsc --noEmit", (), "tsconfig.json"),
    "gofmt": _Tool(
        "command -v gofmt >/dev/null || exit 127; ! gofmt -d {files} 2>&1 | grep .", ("*.go",), "go.mod"
    ),
    "go-vet": _Tool("go vet ./...", (), "go.mod"),
    "rustfmt": _Tool("cargo fmt --check", (), "rustfmt.toml .rustfmt.toml"),
    "clippy": _Tool("cargo clippy --offline -- -D warnings", (), "clippy.toml .clippy.toml"),
}


def check_edits(git: Git) -> list[Edit]:
    """None for a project that has chosen its checks."""
    project = Project(git)
    source, settings = project_table(project.read)
    if "checks" in settings:
        return []
    # A new rebut.toml would hide the settings in pyproject.toml.
    shares = settings and source != "rebut.toml"
    file, keys = ("pyproject.toml", ("tool", "rebut", "checks")) if shares else ("rebut.toml", ("checks",))
    shared = "\n".join(_shared_text(project, name) for name in _SHARED_FILES)
    return [
        Setting(file, (*keys, name), {"run": tool.run} | ({"files": list(tool.files)} if tool.files else {}))
        for name, tool in _TOOLS.items()
        if _is_used(tool, git.root, shared)
    ]


def _shared_text(project: Project, name: str) -> str:
    try:
        return (project.read(name) or b"").decode("utf-8-sig", "replace")
    except UsageError:  # a link out of the repository, as Nix makes; the file is only a hint
        return ""


def _is_used(tool: _Tool, root: Path, shared: str) -> bool:
    configured = any(file for pattern in tool.own_files.split() for file in root.glob(pattern))
    return configured or bool(tool.sign and re.search(tool.sign, shared, re.MULTILINE))
