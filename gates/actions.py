"""What a tool call does: which files it writes, and whether it looks something up or runs tests."""

from __future__ import annotations

import os
import re

from rebut.gates.calls import Call
from rebut.gates.places import Project, checksum, resolve
from rebut.gates.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rebut.gates.reading.commands import Command

_TOOLS = {
    "shell": "bash pwsh powershell run_shell_command shell exec_command",
    "edit": "write edit multiedit notebookedit apply_patch write_file edit_file replace str_replace_editor",
    "read": "read grep glob ls lsp notebookread read_file read_text_file read_many_files grep_search read_image "
    "search_file_content list_directory view_image",
    "consult": "websearch webfetch web_search web_fetch google_web_search askuserquestion ask_user_question "
    "ask_user request_user_input",
}
_MCP_LOOK_UPS = {"read", "search", "fetch", "get", "list", "find", "query", "grep", "docs"}
_MOST_GLOBBED = 200
_MOST_MOVES = 50


class Action:
    """Its role is shell, edit, read (the project), consult (the web or the person), rebut (our own) or other."""

    def __init__(self, call: Call, project: Project, settings: Settings) -> None:
        self.role = _role(call, settings)
        self.key = checksum(call.command if self.role == "shell" else repr([call.tool, call.paths]))
        self.command: Command | None = None
        self.targets = [resolve(call.workdir, path) for path in call.paths] if self.role == "edit" else []
        if self.role == "shell":
            from rebut.gates.reading.commands import read_command

            self.command = read_command(call.command, settings.test_commands)
            self._moves = [argv for argv in self.programs if argv[0] in ("cd", "pushd") and argv[1:]][
                :_MOST_MOVES
            ]
            self.targets = [path for named in self.command.writes for path in self._expand(call, named)]
        self.files = [name for path in self.targets if (name := project.relative(path))]
        self.source: list[str] = []
        self.tests: list[str] = []
        for name in self.files:
            from rebut.gates.reading.paths import label

            kind = label(name, settings.test_paths)
            if kind != "other":
                (self.source if kind == "source" else self.tests).append(name)

    @property
    def looks_up(self) -> bool:
        return self.command.looks_up if self.command else self.role in ("read", "consult")

    @property
    def may_write(self) -> bool:
        return self.role in ("edit", "shell") and not self.looks_up

    @property
    def programs(self) -> list[list[str]]:
        return self.command.programs if self.command else []

    def rebut_commands(self, call: Call) -> list[list[str]]:
        """The arguments of each call to rebut itself, by its command line or its MCP server."""
        if self.role == "rebut":
            return [[call.tool.partition("rebut_")[2].lstrip("_")]]
        return [
            argv[index + 1 :]
            for argv in self.programs
            for index, word in enumerate(argv)
            if os.path.basename(word) == "rebut" and argv[0] not in ("echo", "printf", "grep", "rg", "git")
        ]

    def folder_at(self, call: Call, word: str) -> str:
        """Where the command has gone by the time that it gets to `word`."""
        folder, start, place = call.workdir, 0, max(0, call.command.rfind(word))
        for argv in self._moves:
            start = call.command.find(argv[0] + " ", start, place) + 1
            if not start:
                break
            subshell_ended = call.command.count(")", start, place) > call.command.count("(", start, place)
            if not subshell_ended:
                folder = os.path.join(folder, os.path.expanduser(_expanded(argv[-1], call.command)))
        return os.path.realpath(folder)

    def _expand(self, call: Call, named: str) -> list[str]:
        path = resolve(self.folder_at(call, named), _expanded(named, call.command))
        if "$" in path or "`" in path:
            return []  # only the shell knows; the change is seen afterwards
        if "*" in path or "?" in path:
            from glob import iglob
            from itertools import islice

            return list(islice(iglob(path), _MOST_GLOBBED))
        return [path]


def _expanded(path: str, command: str) -> str:
    """Fills in the variables that the command does not set itself."""
    if "$" not in path or any(f"{name}=" in command for name in re.findall(r"\$\{?(\w+)", path)):
        return path
    return os.path.expandvars(path.replace("$PWD", "."))


def _role(call: Call, settings: Settings) -> str:
    added = {"shell": settings.shell_tools, "edit": settings.edit_tools, "read": settings.read_tools}
    if role := next((role for role, names in added.items() if call.tool in names), None):
        return role
    name = call.tool.lower()
    if name.startswith(("mcp__rebut__", "mcp_rebut_")):
        return "rebut"
    if name == "str_replace_editor" and call.command == "view":
        return "read"
    is_mcp = name.startswith("mcp_")
    for role, names in _TOOLS.items():
        if any(
            name == known or (is_mcp and "_" in known and name.endswith(f"_{known}"))
            for known in names.split()
        ):
            return role
    looks_up = is_mcp and not _MCP_LOOK_UPS.isdisjoint(name.replace("-", "_").split("_"))
    return "consult" if looks_up else "other"
