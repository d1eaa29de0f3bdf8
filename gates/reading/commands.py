"""What a shell command does, as far as its text says."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rebut.gates.reading.arguments import program, script_of, unwrap
from rebut.gates.reading.runners import Scope, scope
from rebut.gates.reading.shell import MAX_DEPTH, Reader, Step
from rebut.gates.reading.status import hides_failure
from rebut.gates.reading.writers import effect

_MAX_TEST_RUNS = 16  # each is played through the whole script; with more, the exit status is not trusted


class Command(NamedTuple):
    runs_tests: bool
    writes: list[str]
    exit_masked: bool
    whole_suite: bool
    background: bool
    looks_up: bool
    writes_unknown: bool
    programs: list[list[str]]


def read_command(command: str, test_commands: Sequence[str] = ()) -> Command:
    """`test_commands` are regular expressions, searched in each simple command with and without its wrappers."""
    survey = _Survey(test_commands)
    script = survey.reader.parse(command)
    survey.walk(script, 0)
    writes = [path for path in dict.fromkeys(survey.writes) if _is_file(path)]
    named = [path for path in writes if "{}" not in path and not path.startswith(("$(", "`"))]
    unknown = survey.unknown or not survey.reader.complete
    unknown |= any(mark in path for path in writes for mark in "$`*?{")
    trusted = survey.reader.complete and len(survey.tests) <= _MAX_TEST_RUNS
    return Command(
        runs_tests=bool(survey.tests),
        writes=named,
        exit_masked=any(not trusted or hides_failure(script, step) for step in survey.tests),
        whole_suite="whole" in survey.tests.values(),
        background=survey.background,
        looks_up=survey.looks_up and not (writes or unknown or survey.tests),
        writes_unknown=unknown,
        programs=survey.programs,
    )


def _is_file(path: str) -> bool:
    device = path.startswith("/dev/") and not path.startswith("/dev/shm/")
    return not device and path not in ("", "-", "NUL", "nul", "$null") and not path.startswith((">(", "<("))


class _Survey:
    """Visits every step, and grafts on the scripts and functions that steps call."""

    def __init__(self, test_commands: Sequence[str]) -> None:
        self.test_commands = test_commands
        self.reader = Reader()
        self.functions: dict[str, Step] = {}
        self.tests: dict[Step, Scope] = {}
        self.programs: list[list[str]] = []
        self.writes: list[str] = []
        self.background = self.looks_up = self.unknown = False

    def walk(self, steps: list[Step], depth: int) -> None:
        if depth > MAX_DEPTH:
            self.reader.complete = False
            steps.clear()
        for step in steps:
            self.background |= step.then == "&"
            if step.kind == "function" and step.argv:
                self.functions[step.argv[0]] = step
                continue
            if step.kind == "simple" and step.argv:
                self._visit(step, depth)
            self.writes += step.outputs
            for block in step.substitutions + step.blocks:
                self.walk(block, depth + 1)

    def _visit(self, step: Step, depth: int) -> None:
        if function := self.functions.pop(step.argv[0], None):
            step.kind, step.blocks = "subshell", function.blocks
            return
        layers = [step.argv]
        while len(layers) < MAX_DEPTH and (inner := unwrap(layers[-1])):
            layers.append(inner)
        argv = layers[-1]
        wrappers = {program(layer[0]) for layer in layers[:-1]}
        self.unknown |= len(layers) == MAX_DEPTH
        if (script := script_of(argv, step.stdin)) is not None:
            step.kind = "group" if argv[0] == "eval" else "shell"
            step.argv, step.blocks = argv[1:], [self.reader.parse(script, depth + 1)]
            return
        self.programs.append([program(argv[0]), *argv[1:]])
        does = effect(argv, step.stdin)
        self.writes += does.writes
        self.looks_up |= does.looks_up
        if found := scope(argv) or self._added_scope(layers):
            self.tests[step] = found
        else:
            self.unknown |= does.unknown or ("xargs" in wrappers and not does.looks_up)
        if found and _detaches(layers):
            self.background = True
            step.then = "&"

    def _added_scope(self, layers: list[list[str]]) -> Scope:
        lines = [" ".join(layer) for layer in layers]
        matches = [
            match for pattern in self.test_commands for line in lines if (match := re.search(pattern, line))
        ]
        if not matches or not _may_run(layers[-1]):
            return None
        extra = matches[0].string[matches[0].end() :].split(" ")[1:]
        return "part" if any(word == "-k" or not word.startswith("-") for word in extra) else "whole"


def _may_run(argv: list[str]) -> bool:
    """A command that only reads or prints may mention the user's test command without running it."""
    does = effect(argv, "")
    return does.unknown and not does.looks_up


def _detaches(layers: list[list[str]]) -> bool:
    """Whether a wrapper returns before the wrapped command has ended, or without its status."""
    for outer, inner in pairwise(layers):
        own = outer[: len(outer) - len(inner)]
        if outer[0] in ("docker", "docker-compose", "podman") and {"-d", "--detach", "-dit", "-itd"} & set(
            own
        ):
            return True
        if outer[0] == "watch" or (outer[0] == "find" and outer[-1] == ";"):
            return True
    return False
