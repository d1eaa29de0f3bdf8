"""What a tree says about the Python projects in it."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from rebut.core.bench.installs import module_name
from rebut.core.filekinds import is_test
from rebut.core.snapshot import Tree

_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
_ASIDE = re.compile(r"(^|/)(docs?|examples?|samples?|_?vendor|third_party|fixtures|templates?|\.[^/]+)/")
_TEST_MODULE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
_HOLDS_TESTS = re.compile(rb"^[ \t]*(async )?def (test|load_tests)|^class \w+\(.*Test", re.MULTILINE)
_UNITTEST = re.compile(
    rb"unittest(?!\.mock| import mock)|django\.test|TestCase|self\.assert|class \w+\(.{0,300}Test"
)
_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")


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


def import_root(tree: Tree, path: str) -> PurePosixPath:
    """The nearest folder around `path` that is not a package."""
    folders = PurePosixPath(path).parents
    return next((folder for folder in folders if f"{folder}/__init__.py" not in tree.entries), folders[-1])


def package_module(tree: Tree, path: str) -> str | None:
    """The dotted name of a module that lies in a package."""
    parts = PurePosixPath(path).relative_to(import_root(tree, path)).parts
    return module_name(parts) if len(parts) > 1 and path.endswith(".py") else None


def is_test_module(path: str) -> bool:
    return "test" in path and bool(_TEST_MODULE.search(path)) and not _ASIDE.search(path)


def suite_files(tree: Tree) -> list[str]:
    """The files that are named as tests are, and hold some."""
    named = filter(is_test_module, tree.entries)
    return [path for path in named if _HOLDS_TESTS.search(tree.read(path) or b"")]


def configures_pytest(tree: Tree, folder: PurePosixPath) -> bool:
    return any(f"{folder / name}" in tree.entries for name in _PYTEST_FILES) or any(
        re.search(rb"^\[(tool[.:])?pytest", tree.read(f"{folder / name}") or b"", re.MULTILINE)
        for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )


def needed_runner(tree: Tree, folder: PurePosixPath, files: Sequence[str]) -> str:
    """The package without which the test files of a project cannot run: pytest, django or unittest."""
    sources = [tree.read(path) or b"" for path in files]
    above = {parent for path in files for parent in PurePosixPath(path).parents}
    if any(configures_pytest(tree, parent) for parent in above) or any(map(_needs_pytest, sources)):
        return "pytest"
    uses_django = f"{folder / 'manage.py'}" in tree.entries or any(b"django.test" in text for text in sources)
    return "django" if uses_django and django_entry(tree, folder) else "unittest"


def django_entry(tree: Tree, folder: PurePosixPath) -> list[str]:
    """The arguments with which `python` runs a Django project's tests, or a reusable app's."""
    if b"django" in (tree.read(f"{folder / 'manage.py'}") or b""):
        return ["manage.py", "test"]
    for path in (path for path in tree.entries if path.endswith("settings.py") and "test" in path):
        file = PurePosixPath(path)
        if file.is_relative_to(folder) and b"INSTALLED_APPS" in (tree.read(path) or b""):
            return ["-m", "django", "test", f"--settings={module_name(file.relative_to(folder).parts)}"]
    return []


def _needs_pytest(source: bytes) -> bool:
    plain = re.search(rb"^[ \t]*(async )?def test", source, re.MULTILINE) and not _UNITTEST.search(source)
    return bool(plain or re.search(rb"^(import|from) pytest", source, re.MULTILINE))
