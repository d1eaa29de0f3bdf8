"""rebut explain"""

import argparse
import json
import sys
from collections.abc import Sequence

from rebut.cli import flags
from rebut.core.errors import UsageError

_KEYS = ("command", "path", "task", "text")
_MOST_BYTES = 32_000_000  # of a line, as of a hook's payload


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "explain",
        help="show how the gates read a command, path, task or closing message",
        description='Reads JSON lines such as {"command": "pytest | tail"} on stdin and answers a line each. '
        f"Each holds one of the keys {', '.join(_KEYS)}. Exits 2 if any line was bad.",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.gates.places import Project
    from rebut.gates.project import checked_settings

    own = checked_settings(Project.at("."))
    status = 0
    for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(_MOST_BYTES + 1), b""), start=1):
        if len(line) > _MOST_BYTES:
            raise UsageError(f"line {number} is over {_MOST_BYTES:,} bytes; shorten it")
        try:
            case = json.loads(line.decode("utf-8-sig", errors="replace"))
            answer = explain(case, own.test_commands, own.test_paths)
        except (ValueError, RecursionError) as error:
            cause = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            cure = f"give an object with a string under one of {', '.join(_KEYS)}"
            answer, status = {"error": f"line {number}: {cause}; {cure}"}, 2
        print(json.dumps(answer), flush=True)
    return status


def explain(
    case: object, test_commands: Sequence[str] = (), test_paths: Sequence[str] = ()
) -> dict[str, object]:
    from rebut.gates.reading import closings, commands, paths, tasks

    given = {key: case[key] for key in _KEYS if key in case} if isinstance(case, dict) else {}
    match list(given.items()):
        case [("command", str(text))]:
            command = commands.read_command(text, test_commands)
            return {
                "runs_tests": command.runs_tests,
                "writes": command.writes,
                "exit_masked": command.exit_masked,
            }
        case [("path", str(text))]:
            return {"label": paths.label(text, test_paths)}
        case [("task", str(text))]:
            return {"label": "vague" if tasks.is_vague(text) else "concrete"}
        case [("text", str(text))]:
            closing = closings.read_closing(text)
            return {"negative_verdict": closing.negative_verdict, "success_claim": closing.success_claim}
    raise ValueError("more than one thing to explain" if len(given) > 1 else "nothing to explain")
