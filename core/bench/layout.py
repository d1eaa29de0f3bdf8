"""What a tree says about the Python projects in it."""

import re
from pathlib import PurePosixPath

from rebut.core.bench.installs import module_name
from rebut.core.filekinds import is_test
from rebut.core.snapshot import Tree

_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
_ASIDE = re.compile(r"(^|/)(docs?|examples?|samples?|_?vendor|third_party|fixtures|templates?|\.[^/]+)/")
_NEEDS_PYTEST = r"^(import pytest|from pytest|(async )?def test|class Test[A-Za-z0-9_]*(\(\))?:)"


def projects(tree: Tree) -> list[PurePosixPath]:
    """The root, and then each folder that holds a project of its own."""
    files = (PurePosixPath(path) for path in tree.entries if path.endswith(_MARKERS))
    found = {
        f.parent for f in files if f.name in _MARKERS and not is_test(str(f)) and not _ASIDE.search(str(f))
    }
    nested = (folder for folder in found if f"{folder}/__init__.py" not in tree.entries)
    return sorted({PurePosixPath(), *nested}, key=lambda folder: (len(folder.parts), folder))


def import_folders(tree: Tree) -> list[str]:
    """Where the projects' top-level modules are, whether their layout is flat or not."""
    sources = [path for path in tree.entries if path.endswith(".py")]
    folders = []
    for project in projects(tree):
        for folder, marker in ((project / "src", ""), (project / "lib", "/__init__.py")):
            if f"{folder}/__init__.py" not in tree.entries and any(
                path.startswith(f"{folder}/") and path.endswith(marker) for path in sources
            ):
                folders.append(str(folder))
        folders.append(str(project))
    return folders


def package_module(tree: Tree, path: str) -> str | None:
    """The dotted name of a module that lies in a package."""
    file = PurePosixPath(path)
    top = next((f for f in file.parents if f"{f}/__init__.py" not in tree.entries), file.parent)
    return module_name(file.relative_to(top).parts) if top != file.parent and file.suffix == ".py" else None


def is_test_module(path: str) -> bool:
    return bool(re.search(r"(^|/)(tests?|tests?_[^/]*|[^/]*_tests?)\.py$", path)) and not _ASIDE.search(path)


def needed_runner(tree: Tree, folder: str = ".") -> str:
    """The package without which the tests under `folder` cannot run: pytest, django or unittest."""
    paths = [path for path in tree.entries if PurePosixPath(path).is_relative_to(folder)]
    patterns = [f":(glob){folder}/**/{name}".replace(")./", ")") for name in ("test*.py", "*_test.py")]
    if any(PurePosixPath(path).name in ("conftest.py", "pytest.ini") for path in paths) or tree.grep(
        "-E", _NEEDS_PYTEST, paths=patterns, limit=1
    ):
        return "pytest"
    return "django" if any(PurePosixPath(path).name == "manage.py" for path in paths) else "unittest"
