"""The runners for Python: pytest, unittest and Django's."""

import os
import re
import shlex
import sys
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from rebut.core.bench import Bench, Workspace, layout
from rebut.core.bench.equipment import Equipment
from rebut.core.bench.installs import module_name
from rebut.core.filekinds import is_test
from rebut.core.runners.adapter import MOST_RESTARTS
from rebut.core.runners.commands import in_folder, must_print
from rebut.core.runners.journal import read_journal
from rebut.core.runners.listing import once_a_tree, testlike_paths
from rebut.core.runners.results import Case, Conventions, Request, Results, Runner
from rebut.core.snapshot import Tree

_WATCHDOG = (
    "import faulthandler, os, runpy, sys; "
    "faulthandler.dump_traceback_later({:.0f}, exit=True, file=os.dup(2)); del sys.argv[0]; "
)
_PYTEST_FILE = re.compile(r"(^|/)\.?pytest\.(ini|toml)$")
_SHARED_FILE = re.compile(r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini)$")
_PYTEST_SECTION = re.compile(r"^\[(?:tool[.:])?pytest\b.*\n?(?:(?!\[).*\n?)*", re.MULTILINE)
_SUMMARY = must_print("[0-9] passed|^OK")


@dataclass(frozen=True)
class PythonRunner(Conventions):
    bench: Bench
    folder: PurePosixPath
    files: Sequence[str]
    venv: PurePosixPath | None = field(default=None, kw_only=True)
    """Its own environment, where the packages do not share one."""

    @abstractmethod
    def _launch(self, workspace: Workspace, request: Request) -> tuple[str, dict[str, object]]:
        """The command that runs the tests under rebut's eyes, and its own orders."""

    @abstractmethod
    def _arguments(self, tests: Sequence[str], options: Sequence[str]) -> list[str]:
        """What people give `python` to run `tests`."""

    def covers(self, path: str) -> bool:
        return path.endswith((".py", ".pyi"))

    def could_hold(self, path: str) -> bool:
        return layout.is_test_module(path) and PurePosixPath(path).is_relative_to(self.folder)

    def supports(self, path: str) -> bool:
        return super().supports(path) or bool(_PYTEST_FILE.search(path))

    def splice(self, path: str, code: str, tests: str) -> str:
        if not _SHARED_FILE.search(path):
            return code
        have, wanted = ("".join(_PYTEST_SECTION.findall(text)) for text in (code, tests))
        return code if have.split() == wanted.split() else f"{_PYTEST_SECTION.sub('', code)}\n{wanted}"

    async def run(self, workspace: Workspace, request: Request, seconds: float | None) -> Results:
        """Goes on past a test that takes the interpreter down."""
        command, orders = self._launch(workspace, request)
        total = Results()
        for _ in range(1 + MOST_RESTARTS):
            done = {case.id: case for case in total.cases if case.outcome != "unreached"}
            orders |= {**vars(request), "done": list(done)}
            left = seconds and seconds - total.seconds
            run = await workspace.shell(command, seconds=left, trace=request.trace, orders=orders)
            part = read_journal(run, workspace.clean)
            total.cases = list(({case.id: case for case in total.cases + part.cases} | done).values())
            total.executed = {f: lines | total.executed.get(f, set()) for f, lines in part.executed.items()}
            total.options, total.seconds = part.options, total.seconds + part.seconds
            ended = [case for case in part.cases if case.outcome in ("crashed", "hung") and not case.loading]
            more = any(case.outcome == "unreached" for case in part.cases)
            if not (ended and more) or (seconds and total.seconds >= seconds):
                break
        return total

    def command(self, tests: Sequence[str], case: Case, options: Sequence[str], patience: float) -> str:
        arguments = self._arguments(tests, options)
        if case.outcome == "hung":
            how = "module(sys.argv[0], alter_sys=True" if arguments[0] == "-m" else "path(sys.argv[0]"
            script = f'{_WATCHDOG.format(patience)}runpy.run_{how}, run_name="__main__")'
            arguments = ["-c", script, *arguments[arguments[0] == "-m" :]]
        return self._python(arguments) + (_SUMMARY if case.message.endswith("ended with status 0") else "")

    def behind(self, module: str, workspace: Workspace) -> tuple[str, dict[str, object]]:
        """The command and orders for the whole suite, with the injected `module` to start the runner."""
        command, orders = self._launch(workspace, Request())
        python = self._python([])
        orders |= {**vars(Request()), "done": []}
        return f"{python}-m {module} {command.removeprefix(python)}", orders

    def opening(self, options: Sequence[str]) -> str:
        """A command for people, which runs the tests whose `label`s are put after it."""
        return self._python(self._arguments([str(self.folder / "test.py")], options)[:-1])

    def label(self, test: str) -> str:
        return self._arguments([test], [])[-1]

    def missing(self, case: Case) -> str | None:
        text = f"{case.message}\n{'' if case.id else case.failure.output}"
        if option := re.search(r"unrecognized arguments: (\S+)|Missing required plugins: (.+)", text):
            return option[2] or f"the pytest plugin that has {option[1]}"
        if fixture := re.search(r"fixture '(\w+)' not found", text):
            ours = self.bench.snapshot.base.grep("-w", f"def {fixture[1]}", limit=1)
            return None if ours else f"the pytest plugin that has the fixture {fixture[1]}"
        if not (module := re.search(r"No module named '?(\w+)", text)):
            return None
        snapshot, name = self.bench.snapshot, module[1]
        is_own = name in _module_names(snapshot.head) or name in _module_names(snapshot.base)
        return None if is_own or name in sys.stdlib_module_names else name

    def cure(self, case: Case) -> str | None:
        if not (module := self.missing(case)):
            return None
        return f"install {module} in the project's environment, or name another in the `python` setting"

    @cached_property
    def _known(self) -> list[str]:
        """Its test files, and those that the change took away: a tree may have been given them back."""
        snapshot = self.bench.snapshot
        gone = set(_suite_files(snapshot.base)).difference(_suite_files(snapshot.head))
        return [*self.files, *sorted(filter(self.could_hold, gone))]

    def _python(self, arguments: Sequence[str]) -> str:
        variables = self._variables()
        if self.venv:
            venv = shlex.quote(os.path.relpath(self.venv, self.folder))
            variables = f'PATH="$PWD"/{venv}/bin:"$PATH" {variables}'
        return in_folder(self.folder, f"{variables}python {shlex.join(arguments)}")

    def _variables(self) -> str:
        return ""

    def _relative(self, test: str) -> str:
        path = test.removeprefix(f"{self.folder}/")
        return f"./{path}" if path.startswith(("-", "@")) else path


@dataclass(frozen=True)
class Pytest(PythonRunner):
    others: Sequence[str]
    """The folders of the projects that have runners of their own."""
    name = "pytest"

    def _launch(self, workspace: Workspace, request: Request) -> tuple[str, dict[str, object]]:
        given = self.bench.settings.test_args
        command = self._python(["-m", "pytest", "-p", "_rebut_pytest", *given])
        return command, {"known": self._known, "others": self.others, "given": given}

    def _arguments(self, tests: Sequence[str], options: Sequence[str]) -> list[str]:
        return ["-m", "pytest", "-q", "--tb=short", *options, *map(self._relative, tests)]


@dataclass(frozen=True)
class Unittest(PythonRunner):
    """Django's runner too, which is unittest's with a database around it."""

    entry: Sequence[str]
    name: str

    def _launch(self, workspace: Workspace, request: Request) -> tuple[str, dict[str, object]]:
        files = request.files or self._known
        modules = {self._module(file): file for file in files if os.path.lexists(workspace.path / file)}
        arguments = [*self.entry, *self.bench.settings.test_args, *modules]
        return self._python(["-m", "_rebut_unittest", *arguments]), {"modules": modules}

    def _arguments(self, tests: Sequence[str], options: Sequence[str]) -> list[str]:
        parts = (test.split("::") for test in tests or self.files)
        names = [".".join([self._module(file), *rest]) for file, *rest in parts]
        return [*self.entry, *self.bench.settings.test_args, *names]

    def _variables(self) -> str:
        """Test folders that are not packages go on the path, as `unittest discover -s` would put them."""
        tops = {self._relative(str(self._top(file))) for file in self._known} - {".", str(self.folder)}
        return f"PYTHONPATH={shlex.quote(':'.join(sorted(tops)))} " if tops and self.name != "django" else ""

    def _top(self, file: str) -> PurePosixPath:
        return layout.import_root(self.bench.snapshot.head, file)

    def _module(self, file: str) -> str:
        parts = PurePosixPath(file).relative_to(self.folder).parts
        # As a namespace, a folder named `test` would lose to the standard library's package.
        if parts[0] in ("test", "src") or not all(part.isidentifier() for part in parts[:-1]):
            parts = PurePosixPath(file).relative_to(self._top(file)).parts
        return module_name(parts)


def python_runners(bench: Bench, equipment: Equipment) -> list[Runner]:
    """For the packages that the change can break."""
    tree, runners = bench.snapshot.head, list[Runner]()
    suites = _files_by_project(tree)
    spared = [str(p.folder) for p in bench.packages.of("python") if p not in bench.packages.affected]
    for folder, every in suites.items():
        files = [file for file in every if bench.packages.is_affected("python", file)]
        if not files and (every or str(folder) in spared):
            continue
        needed, venv = _needed_runners(tree)[folder], equipment.venv_of(folder)
        if needed == "django":
            runners.append(
                Unittest(bench, folder, files, layout.django_entry(tree, folder), "django", venv=venv)
            )
        elif needed == "pytest" or equipment.python_of(folder).interpreter.has("pytest"):
            others = [str(other) for other in suites if folder in other.parents]
            others += sorted(set(every).difference(files))
            runners.append(Pytest(bench, folder, files, others, venv=venv))
        else:
            runners.append(Unittest(bench, folder, files, ["-m", "unittest"], "unittest", venv=venv))
    return runners


def has_python_tests(tree: Tree) -> bool:
    return bool(_files_by_project(tree))


_suite_files = once_a_tree(layout.suite_files)


@once_a_tree
def _module_names(tree: Tree) -> set[str]:
    """Of its modules, and of the folders around them."""
    modules = (path.removesuffix(".py") for path in tree.entries if path.endswith(".py"))
    return {name for module in modules for name in module.split("/")}


@once_a_tree
def _needed_runners(tree: Tree) -> dict[PurePosixPath, str]:
    projects = _files_by_project(tree)
    return {folder: layout.needed_runner(tree, folder, files) for folder, files in projects.items()}


@once_a_tree
def _files_by_project(tree: Tree) -> dict[PurePosixPath, list[str]]:
    """Where the root configures pytest, it also runs the packages that do not."""
    root, *nested = layout.projects(tree)
    shared = layout.configures_pytest(tree, root)
    projects = [root, *(folder for folder in nested if not shared or layout.configures_pytest(tree, folder))]
    found: dict[PurePosixPath, list[str]] = {}
    for file in _suite_files(tree) if testlike_paths(tree) else ():
        found.setdefault(next(filter(PurePosixPath(file).is_relative_to, projects[::-1])), []).append(file)
    if shared and not found:  # Its settings may name other files, or doctests.
        found[root] = [path for path in testlike_paths(tree) if is_test(path) and path.endswith(".py")]
    return found
