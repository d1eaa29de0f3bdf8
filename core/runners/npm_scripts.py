"""Reads from a package.json which runner its tests use, and with what options."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import PurePosixPath

from rebut.core.bench.packages import table
from rebut.core.errors import GapError
from rebut.core.runners.results import storable
from rebut.core.snapshot import Tree

MAX_SCRIPTS, MAX_SCRIPT_CHARS, MAX_SCRIPT_DEPTH = 2000, 20_000, 20

# Words keep their quotes, so that the shell expands what it would for npm.
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\;&|()])+|[;&|()]+""")
_VARIABLE = re.compile(r"\w+=")
_MANAGERS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all")
_WRAPPERS = ("cross-env", "env", "npx", "exec", "--", "pnpm", "yarn", "npm")
_PROGRAMS = {
    "vitest": re.compile(r"(^|/)vitest(\.mjs)?$"),
    "jest": re.compile(r"(^|/)jest(\.js)?$|^(react-scripts|craco|react-app-rewired)$"),
    "node": re.compile(r"^(node|tsx)$"),
}
_SWITCHES = re.compile(
    r"-[iuwb]|--(no-.*|experimental-(?!loader).*|enable-.*|expose.*|trace-.*|test|test-(only|force-exit)|run"
    r"|watch.*|coverage|collectCoverage|ci|verbose|silent|bail|runInBand|passWithNoTests|forceExit|globals|dom"
    r"|detectOpenHandles|colors?|update.*|ui|typecheck|allowOnly|isolate|logHeapUsage|randomize|onlyChanged)"
)
# Whatever would stop, spread, shuffle, report on or judge the run.
_DROPPED = re.compile(
    r"-[iuwb]|--(test|run|watch.*|.*[cC]overage.*|bail|runInBand|m(ax|in)Workers|.*reporter.*|outputFile.*|json"
    r"|.*shard|update.*|ui|randomize|onlyChanged|changed.*|typecheck.*|test-concurrency|.*[pP]arallelism)"
)
_TAKE_MANY = re.compile(r"--(\w+Patterns|projects|selectProjects|roots|testMatch|setupFiles\w*|reporters)")


@dataclass(frozen=True)
class Step:
    """One command of the script, in the shell's own words."""

    runner: str
    variables: Sequence[str] = ()
    program: Sequence[str] = ()
    options: Sequence[str] = ()
    paths: Sequence[str] = ()


def steps(tree: Tree, folder: PurePosixPath) -> list[Step]:
    """Those of the `test` script that start a runner that rebut knows."""
    scripts = _Scripts(table(tree, folder / "package.json", "scripts"), folder)
    found = filter(None, map(_step, scripts.commands("test")))
    return list({repr(step): step for step in found}.values())


class _Scripts:
    def __init__(self, scripts: Mapping[str, object], folder: PurePosixPath) -> None:
        self._scripts, self._folder = scripts, folder
        self._followed: set[str] = set()
        self._chars = 0

    def commands(self, name: str, depth: int = 0) -> Iterator[list[str]]:
        """The words of each command of a script. One that calls other scripts gives way to theirs."""
        for words in _split(self._follow(name, depth)):
            variables = list(filter(_VARIABLE.match, words))
            program, *rest = [w for w in words if not _VARIABLE.match(w) and w != "cross-env"] or [""]
            wanted = [word.strip("'\"") for word in rest] if program in _MANAGERS else []
            called = [script for script in self._scripts if any(fnmatchcase(script, word) for word in wanted)]
            passed = rest[rest.index("--") + 1 :] if "--" in rest else []
            if not called:
                yield words
            for script in called:
                if script not in self._followed:
                    yield from ([*variables, *inner, *passed] for inner in self.commands(script, depth + 1))

    def _follow(self, name: str, depth: int) -> str:
        text = storable(str(self._scripts.get(name, "")))
        self._followed.add(name)
        self._chars += len(text)
        if len(self._scripts) > MAX_SCRIPTS or self._chars > MAX_SCRIPT_CHARS or depth > MAX_SCRIPT_DEPTH:
            raise GapError(
                f"{self._folder / 'package.json'} is past the limit of {MAX_SCRIPTS:,} scripts, with a `test` script "
                f"of {MAX_SCRIPT_CHARS:,} characters and {MAX_SCRIPT_DEPTH} levels; set `test_command` and `junit_xml`"
            )
        return text


def _split(script: str) -> Iterator[list[str]]:
    runs = groupby(_WORD.findall(script), key=lambda word: word[0] in ";&|()")
    return (list(words) for is_joint, words in runs if not is_joint)


def _step(words: Sequence[str]) -> Step | None:
    for runner, pattern in _PROGRAMS.items():
        at = next((at for at, word in enumerate(words) if pattern.search(word.strip("'\""))), None)
        if at is None or (runner == "node" and "--test" not in words):
            continue
        before, rest = [word for word in words[:at] if word not in _WRAPPERS], list(words[at + 1 :])
        variables = list(filter(_VARIABLE.match, before))
        # Coverage tools and their like go, but not a node that is given options for the runner.
        program = [*(before[before.index("node") :] if "node" in before else ()), words[at]]
        if runner == "jest" and "jest" not in words[at]:
            if rest[:1] != ["test"]:
                return None
            program.append(rest.pop(0))
        elif runner == "vitest" and rest[:1] in (["run"], ["watch"], ["dev"]):
            del rest[0]
        return Step(runner, variables, program, *_sorted_out(rest))
    return None


def _sorted_out(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options that are kept, and the paths."""
    options, paths, taker = list[str](), list[str](), ""
    for word in words:
        if re.match(r"\d?[<>]", word):
            break
        name = word.partition("=")[0] if word.startswith("-") else taker
        if word.startswith("-"):
            taker = "" if "=" in word or _SWITCHES.fullmatch(word) else name
        elif not _TAKE_MANY.fullmatch(taker):
            taker = ""
        if not name:
            paths += [] if re.fullmatch(r"\d+%?|true|false", word) else [word]
        elif name != "--" and not _DROPPED.fullmatch(name):
            options.append(word)
    return options, paths
