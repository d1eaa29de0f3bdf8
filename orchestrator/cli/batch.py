"""rebut audit --temporal, with --repo or --repos"""

import argparse
import json
from collections import Counter

from rebut.api import run_blocking
from rebut.cli import flags
from rebut.cli.output import Output, tell
from rebut.cli.worker import cluster_from
from rebut.core.errors import UsageError
from rebut.core.schemas import Report
from rebut.fleet.batch import Ending, Entry, audit_all, read_entries
from rebut.fleet.job import wishes
from rebut.fleet.submit import open_fleet
from rebut.render.words import one_line

_NAME = "{repo}"


def run(arguments: argparse.Namespace) -> int:
    for flag in ("comment", "estimate", "range"):
        if getattr(arguments, flag):
            cure = "write it as URL#A..B" if flag == "range" else "run it in a checkout"
            raise UsageError(f"--{flag} cannot be used with --repo or --repos; {cure}")
    if arguments.base == "":
        raise UsageError("--base is empty; name a ref, or leave it out")
    entries = read_entries(arguments.repo, arguments.repos)
    wished = wishes(arguments.paths, arguments.config, flags.options_from(arguments))
    is_alone = len(arguments.repo) == 1 and not arguments.repos
    results = _Alone(arguments, entries[0]) if is_alone else _Many(arguments, entries)

    async def submit() -> None:
        async with open_fleet(cluster_from(arguments), tell) as fleet:
            await audit_all(fleet, entries, wished, arguments.base, results.add)

    run_blocking(submit())
    return results.close()


def _output(arguments: argparse.Namespace, entry: Entry) -> Output:
    return Output(arguments.format, [name.replace(_NAME, entry.name) for name in arguments.output or ()])


class _Alone:
    """One --repo reads as an audit in its checkout does."""

    def __init__(self, arguments: argparse.Namespace, entry: Entry) -> None:
        self._output = _output(arguments, entry)

    def add(self, entry: Entry, ending: Ending) -> None:
        if not isinstance(ending, Report):
            raise ending
        self._output.write(ending, log=True)
        self._status = ending.exit_status

    def close(self) -> int:
        return self._status


class _Many:
    """A line for each repository as it ends, and its report in files of its own."""

    def __init__(self, arguments: argparse.Namespace, entries: list[Entry]) -> None:
        if not all(_NAME in name for name in arguments.output or ()):
            raise UsageError(
                f"each repository needs a file of its own; put {_NAME} in the name of each --output"
            )
        self._outputs = {entry: _output(arguments, entry) for entry in entries if arguments.output}
        self._printed = self._outputs[entries[0]].printed if self._outputs else arguments.format
        if self._printed not in (None, "text", "json"):
            raise UsageError(f"many reports cannot be printed as {self._printed}; add --output '{_NAME}.EXT'")
        self._outcomes: Counter[str] = Counter()

    def add(self, entry: Entry, ending: Ending) -> None:
        if not isinstance(ending, Report):
            self._outcomes["not audited"] += 1
            self._print(entry, f"Not audited: {ending}", error=str(ending))
            return
        self._outcomes[ending.outcome] += 1
        if self._outputs and (unsaved := self._outputs[entry].save(ending)):
            self._outcomes["not saved"] += 1
            tell(*unsaved.values())
        self._print(entry, ending.summary, report=ending.model_dump(mode="json"))

    def _print(self, entry: Entry, summary: str, **fields: object) -> None:
        is_json = self._printed == "json"
        print(
            json.dumps({"repo": str(entry), **fields}) if is_json else one_line(f"{entry}: {summary}"),
            flush=True,
        )

    def close(self) -> int:
        tell(", ".join(f"{count} {outcome}" for outcome, count in self._outcomes.most_common()))
        if self._outcomes["defects"]:
            return 1
        return 0 if self._outcomes.keys() <= {"clean", "needs_review"} else 3
