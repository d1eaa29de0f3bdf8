"""The gates' hooks and slash command, for each coding agent."""

import shlex
from collections.abc import Iterator

from rebut.gates.adapters import ADAPTERS
from rebut.install.edits import Edit, File, Item

_HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "dsh": ".dsh/rebut-hooks.json",
}
# Apart from the server's patch, which must also load where DSH has no bridge for hooks.
DSH_HOOKS_PATCH = ".dsh/rebut-hooks.patch.yml"
_DSH_BRIDGE = f"""\
- insert:
    - id: rebut-hooks
      name: '@deepseek-ai/dsh-hooks-claude-code'
      config:
        configPath: {_HOOK_FILES["dsh"]}
"""
_SECONDS = 30
# These two run a hook wherever the conversation's shell has gone.
_ROOTS = {"claude": '"$CLAUDE_PROJECT_DIR"', "codex": '"$(git rev-parse --show-toplevel)"'}

_ABOUT = "Show where rebut's gates stand, or switch them (status, on or off)"
_RELAY = (
    "rebut's hook has acted on this command, and has added the status to this message in a note marked [rebut]. "
    "Show that status to the person. If there is no such note, say that rebut's hooks are not running and that "
    "`rebut doctor` tells why. Do nothing else."
)
_SKILL = f"---\nname: rebut\ndescription: {_ABOUT}. Only for the person to invoke.\n---\n\n{_RELAY}\n"
_COMMANDS = {
    "claude": File(
        ".claude/commands/rebut.md",
        f"---\ndescription: {_ABOUT}\nargument-hint: status|on|off\ndisable-model-invocation: true\n---\n\n{_RELAY}\n",
    ),
    "codex": File(".codex/skills/rebut/SKILL.md", _SKILL),
    "gemini": File(
        ".gemini/commands/rebut.toml",
        f'description = "{_ABOUT}"\nprompt = """\n$rebut {{{{args}}}}\n\n{_RELAY}\n"""\n',
    ),
    "dsh": File(".dsh/skills/rebut/SKILL.md", _SKILL),
}


def gate_edits(agent: str, program: str) -> Iterator[Edit]:
    start = shlex.quote(program)
    if program.startswith("./") and agent in _ROOTS:
        start = _ROOTS[agent] + shlex.quote(program[1:])
    hook = {
        "type": "command",
        # Where rebut is missing the shell exits 127, which Gemini CLI would take for a denial of every tool.
        "command": f"{start} {agent} || exit 1",
        "timeout": _SECONDS * 1000 if agent == "gemini" else _SECONDS,
    }
    for event in ADAPTERS[agent].events:
        yield Item(_HOOK_FILES[agent], ("hooks", event), {"hooks": [hook]})
    yield _COMMANDS[agent]
    if agent == "dsh":
        yield File(DSH_HOOKS_PATCH, _DSH_BRIDGE)
