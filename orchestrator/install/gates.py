"""The gates' hooks, and the words of their slash command in each form that an agent reads."""

import shlex
from collections.abc import Iterator

from rebut.gates.adapters import ADAPTERS
from rebut.install.edits import Item

HOOK_SECONDS = 30
_ABOUT = "Show where rebut's gates stand, or switch them (status, on or off)"
_RELAY = (
    "rebut's hook has acted on this command, and has added the status to this message in a note marked [rebut]. "
    "Show that status to the person. If there is no such note, say that rebut's hooks are not running and that "
    "`rebut doctor` tells why. Do nothing else."
)
AS_SKILL = f"---\nname: rebut\ndescription: {_ABOUT}. Only for the person to invoke.\n---\n\n{_RELAY}\n"
AS_MARKDOWN = (
    f"---\ndescription: {_ABOUT}\nargument-hint: status|on|off\ndisable-model-invocation: true\n---\n\n"
    f"{_RELAY}\n"
)
AS_TOML = f'description = "{_ABOUT}"\nprompt = """\n$rebut {{{{args}}}}\n\n{_RELAY}\n"""\n'


def hook_edits(agent: str, program: str, root: str, timeout: int) -> Iterator[Item]:
    start = root + shlex.quote(program[1:]) if root and program.startswith("./") else shlex.quote(program)
    # Where rebut is missing the shell exits 127, which Gemini CLI would take for a denial of every tool.
    hook = {"type": "command", "command": f"{start} {agent} || exit 1", "timeout": timeout}
    for event in ADAPTERS[agent].events:
        yield Item(ADAPTERS[agent].hook_files[0], ("hooks", event), {"hooks": [hook]})
