"""Reads from a package.json which runner its tests use, and with what options."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from rebut.core.bench.packages import table
from rebut.core.snapshot import Tree

# Words keep their quotes, so that the shell expands what it would for npm.
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\;&|()])+|[;&|()]+""")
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
    scripts = table(tree, folder / "package.json", "scripts")
    found = filter(None, map(_step, _commands(scripts, "test", set())))
    return list({repr(step): step for step in found}.values())


def _commands(scripts: Mapping[str, object], name: str, seen: set[str]) -> Iterator[list[str]]:
    seen.add(name)
    words: list[str] = []
    for word in [*_WORD.findall(str(scripts.get(name, ""))), ";"]:
        if word[0] not in ";&|()":
            words.append(word)
            continue
        variables = [word for word in words if re.match(r"\w+=", word)]
        program, *rest = [word for word in words if word not in (*variables, "cross-env")] or [""]
        wanted = [word.strip("'\"") for word in rest] if program in _MANAGERS else []
        called = [script for script in scripts if any(fnmatchcase(script, word) for word in wanted)]
        passed = rest[rest.index("--") + 1 :] if "--" in rest else []
        for script in (script for script in called if script not in seen):
            yield from ([*variables, *command, *passed] for command in _commands(scripts, script, seen))
        yield [] if called else words
        words = []


def _step(words: Sequence[str]) -> Step | None:
    for runner, pattern in _PROGRAMS.items():
        at = next((at for at, word in enumerate(words) if pattern.search(word.strip("'\""))), None)
        if at is None or (runner == "node" and "--test" not in words):
            continue
        before, rest = [word for word in words[:at] if word not in _WRAPPERS], list(words[at + 1 :])
        variables = [word for word in before if re.match(r"\w+=", word)]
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
