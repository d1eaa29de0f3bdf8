"""The coding agents: how each is recognised, and what each needs in a project."""

import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rebut.core.settings import Settings
from rebut.gates.adapters import ADAPTERS
from rebut.install import gates
from rebut.install.edits import Edit, File, Setting

_SKILLS = Path(__file__).parent.parent / "skills"
_DSH_PATCH = ".dsh/rebut.patch.yml"
# The hooks' patch is apart from the server's, which must also load where DSH has no bridge for hooks.
_DSH_HOOKS, _DSH_HOOKS_PATCH = ADAPTERS["dsh"].hook_files
_DSH_BRIDGE = f"""\
- insert:
    - id: rebut-hooks
      name: '@deepseek-ai/dsh-hooks-claude-code'
      config:
        configPath: {_DSH_HOOKS}
"""

# What the server reads from its environment. Only these names are written into a project, never a value.
_VARIABLES = (
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    *(
        f"REBUT_{name.upper()}"
        for name, field in sorted(Settings.model_fields.items())
        if isinstance(field.default, str | int | float | None)
    ),
    *("REBUT_CACHE_DIR", "REBUT_DEPTH_CAP", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"),
    *("VIRTUAL_ENV", "CONDA_PREFIX"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "SSL_CERT_FILE"),
)


@dataclass(frozen=True)
class Agent:
    name: str
    """Also its command, and its prefix as a model."""
    title: str
    signs: tuple[str, ...]
    """Files and folders that show a project to use it."""
    skills: str
    server: Callable[[list[str], list[str]], Edit]
    """From the server's command line, and the variables that must reach it."""
    login: tuple[str, ...]
    """The variables that it needs to serve as the model."""
    advice: str
    command: File
    """The slash command."""
    extras: tuple[Edit, ...] = ()
    hook_root: str = ""
    """How a hook's shell finds the project, if it starts wherever the conversation's has gone."""
    hook_timeout: int = gates.HOOK_SECONDS


@dataclass(frozen=True)
class Project:
    root: Path
    key_variables: tuple[str, ...] = ()
    """Those that the user's roles name."""

    def program(self, name: str) -> str:
        """How an agent can start one of rebut's commands, in words that suit other machines if there are any."""
        own = Path(sysconfig.get_path("scripts"), name)
        own = own if own.is_file() else Path(sys.argv[0]).absolute().with_name(name)
        if own.is_file() and own.parent.resolve().is_relative_to(self.root):
            return f"./{own.parent.resolve().relative_to(self.root) / name}"
        return str(own) if own.is_file() and not shutil.which(name) else name


def _claude(command: list[str], variables: list[str]) -> Edit:
    """It hands on its whole environment. Without `alwaysLoad` it may start a turn before the tools are listed."""
    entry = {"command": command[0], "args": command[1:], "alwaysLoad": True}
    return Setting(".mcp.json", ("mcpServers", "rebut"), entry)


def _codex(command: list[str], variables: list[str]) -> Edit:
    """It hands on only what is listed."""
    entry = {"command": command[0], "args": command[1:], "env_vars": variables}
    return Setting(".codex/config.toml", ("mcp_servers", "rebut"), entry)


def _gemini(command: list[str], variables: list[str]) -> Edit:
    env = {name: f"${name}" for name in _like_secrets(variables)}
    entry = {"command": command[0], "args": command[1:], "env": env}
    return Setting(".gemini/settings.json", ("mcpServers", "rebut"), entry)


def _dsh(command: list[str], variables: list[str]) -> Edit:
    lines = [
        "- insert:",
        "    - id: rebut-mcp",
        "      name: '@deepseek-ai/dsh-mcp-client'",
        "      config:",
        "        serverName: rebut",
        "        transport: stdio",
        f"        command: {json.dumps(command[0])}",
        f"        args: {json.dumps(command[1:])}",
        "        env:",
        *(f"          {name}: !!js process.env.{name} ?? ''" for name in _like_secrets(variables)),
    ]
    return File(_DSH_PATCH, "\n".join(lines) + "\n")


def _like_secrets(variables: list[str]) -> list[str]:
    """Gemini CLI and DSH withhold these from a server unless its entry names them."""
    return [
        name for name in variables if re.search("KEY|TOKEN|SECRET|PASSWORD|AUTH|CREDENTIAL", name.upper())
    ]


_CLAUDE = Agent(
    name="claude",
    title="Claude Code",
    signs=(".claude", "CLAUDE.md", ".mcp.json"),
    skills=".claude/skills",
    server=_claude,
    login=(),
    advice="restart it, and approve the rebut server when it asks",
    command=File(".claude/commands/rebut.md", gates.AS_MARKDOWN),
    hook_root='"$CLAUDE_PROJECT_DIR"',
)
_CODEX = Agent(
    name="codex",
    title="Codex",
    signs=(".codex",),
    skills=".agents/skills",
    server=_codex,
    login=("CODEX_HOME", "CODEX_API_KEY"),
    advice="restart it, and trust this project and, in /hooks, rebut's hooks: it skips all others in silence",
    command=File(".codex/skills/rebut/SKILL.md", gates.AS_SKILL),
    # It gives servers one second to start, which Python often misses, and then goes on without their
    # tools. `required = true` would wait too, but would stop Codex for anyone who lacks rebut.
    extras=(Setting(".codex/config.toml", ("mcp_optional_startup_grace_ms",), 9500),),
    hook_root='"$(git rev-parse --show-toplevel)"',
)
_GEMINI = Agent(
    name="gemini",
    title="Gemini CLI",
    signs=(".gemini", "GEMINI.md"),
    skills=".agents/skills",
    server=_gemini,
    login=("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
    advice="restart it, and trust this folder: it starts no server in any other",
    command=File(".gemini/commands/rebut.toml", gates.AS_TOML),
    hook_timeout=gates.HOOK_SECONDS * 1000,
)
_DSH = Agent(
    name="dsh",
    title="DSH",
    signs=(".dsh",),
    skills=".agents/skills",
    server=_dsh,
    login=("DEEPSEEK_API_KEY",),
    advice=f"it has no project settings, so start it with --patch {_DSH_PATCH} --patch {_DSH_HOOKS_PATCH}",
    command=File(".dsh/skills/rebut/SKILL.md", gates.AS_SKILL),
    extras=(File(_DSH_HOOKS_PATCH, _DSH_BRIDGE),),
)
AGENTS = {agent.name: agent for agent in (_CLAUDE, _CODEX, _GEMINI, _DSH)}


def detect(root: Path) -> dict[str, str]:
    """The agents in use, each with what shows that. None is run, and none of its own settings are read."""
    found = {}
    for name, agent in AGENTS.items():
        signs = [sign for sign in agent.signs if os.path.lexists(root / sign)]
        if signs or shutil.which(name):
            found[name] = signs[0] if signs else "on PATH"
    return found


def server_edit(agent: Agent, project: Project) -> Edit:
    variables = dict.fromkeys([*_VARIABLES, *project.key_variables, *agent.login])
    return agent.server([project.program("rebut"), "mcp"], list(variables))


def edits_for(agent: Agent, project: Project) -> list[Edit]:
    """All that an agent is given. Installing, updating, removing and checking follow from this."""
    skills = [
        File(f"{agent.skills}/{file.relative_to(_SKILLS)}", file.read_text(encoding="utf-8"))
        for file in sorted(_SKILLS.glob("*/**/*.md"))
    ]
    hooks = gates.hook_edits(agent.name, project.program("rebut-hook"), agent.hook_root, agent.hook_timeout)
    return [*agent.extras, server_edit(agent, project), *skills, *hooks, agent.command]
