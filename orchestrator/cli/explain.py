"""rebut explain"""

import argparse
import json
import sys

from rebut.cli import flags

_KEYS = ("command", "path", "task", "text")


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "explain",
        help="show how the gates read a command, path, task or closing message",
        description='Reads JSON lines such as {"command": "pytest | tail"} on stdin and answers a line each. '
        f"Each holds one of the keys {', '.join(_KEYS)}. Exits 2 if any line was bad.",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    status = 0
    for number, line in enumerate(sys.stdin.buffer, start=1):
        try:
            answer = explain(json.loads(line.decode("utf-8-sig", errors="replace")))
        except (ValueError, RecursionError) as error:
            cause = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            answer = {
                "error": f"line {number}: {cause}; give an object with a string under one of {', '.join(_KEYS)}"
            }
            status = 2
        print(json.dumps(answer), flush=True)
    return status


def explain(case: object) -> dict[str, object]:
    from rebut.gates.reading import closings, commands, paths, tasks

    given = {key: case[key] for key in _KEYS if key in case} if isinstance(case, dict) else {}
    match list(given.items()):
        case [("command", str(text))]:
            command = commands.read_command(text)
            return {
                "runs_tests": command.runs_tests,
                "writes": command.writes,
                "exit_masked": command.exit_masked,
            }
        case [("path", str(text))]:
            return {"label": paths.label(text)}
        case [("task", str(text))]:
            return {"label": "vague" if tasks.is_vague(text) else "concrete"}
        case [("text", str(text))]:
            closing = closings.read_closing(text)
            return {"negative_verdict": closing.negative_verdict, "success_claim": closing.success_claim}
    raise ValueError("more than one thing to explain" if len(given) > 1 else "nothing to explain")
