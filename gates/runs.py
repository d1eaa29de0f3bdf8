"""What a command that ran tests has shown."""

import shlex

from rebut.gates.actions import Action
from rebut.gates.calls import Call
from rebut.gates.places import Project, resolve
from rebut.gates.reading.commands import Command, read_command
from rebut.gates.reading.outputs import read_test_output
from rebut.gates.reading.paths import label
from rebut.gates.settings import Settings

_NOT_STARTED = (126, 127)
_PYTEST_RAN_NOTHING = (4, 5)
_PREPARING = ("cd", "export", "source", ".", "set", "echo")


def judge(
    call: Call, action: Action, project: Project, settings: Settings, tree_moved: bool
) -> tuple[str, str]:
    """`passed`, `failed`, `none_ran` or `unknown`, and the program. `tree_moved`: source changed while it ran."""
    assert action.command
    steps = [(argv, read_command(shlex.join(argv), settings.test_commands)) for argv in action.programs[:50]]
    last = max((index for index, (_, step) in enumerate(steps) if step.runs_tests), default=0)
    runner = steps[last][0][0] if steps else ""
    folder = action.folder_at(call, runner)
    named = [resolve(folder, word) for word in (steps[last][0][1:] if steps else []) if label(word) == "test"]
    if not any(map(project.relative, named or [folder])):
        return "none_ran", runner  # another project's tests
    outcome = _outcome(call, action.command)
    if outcome == "passed" and tree_moved:
        redirects = call.command[call.command.rfind(f"{runner} ") :].partition(">")[2]
        writes_later = any(step.writes or step.writes_unknown for _, step in steps[last + 1 :])
        writes_later |= any(name in redirects and label(name) != "other" for name in action.command.writes)
        if writes_later or not (action.files or action.command.writes_unknown):
            return "unknown", runner  # it ran on a tree that is gone
    return outcome, runner


def _outcome(call: Call, command: Command) -> str:
    if call.ending in ("error", "unfinished") or (command.background and "wait" not in call.command):
        return "unknown"
    if call.ending == "killed":
        return "failed"
    shown = read_test_output(call.text)
    if call.status is None or command.exit_masked:
        printed = " ".join(
            word for argv in command.programs if argv[0] in ("echo", "printf") for word in argv[1:]
        )
        return "unknown" if printed and read_test_output(printed) == shown else shown
    if call.status == 0:
        return shown if shown in ("none_ran", "failed") else "passed"
    if call.status in _NOT_STARTED or (call.status in _PYTEST_RAN_NOTHING and "pytest" in call.command):
        return "none_ran"
    # The status may be that of another step, such as a linter or a `cd`.
    alone = sum(argv[0] not in _PREPARING for argv in command.programs) == 1 and "cd: " not in call.text[:200]
    return shown if shown in ("failed", "none_ran") else "failed" if alone else "unknown"
