"""Under `block`, keeps the agent's own tool calls off the gates themselves."""

import os
import re

from rebut.core.files import MAX_SETTINGS_BYTES, read_at_most
from rebut.core.paths import BASELINE, cache_folder_name, user_settings_name
from rebut.gates.actions import Action
from rebut.gates.adapters import ADAPTERS, text_of
from rebut.gates.calls import Call
from rebut.gates.places import is_within

_SETTINGS = ("rebut.toml", BASELINE, *(file for agent in ADAPTERS.values() for file in agent.hook_files))
_OWN_COMMANDS = (
    rf"""\brebut(?:-hook[ \t]+["']?(?:{"|".join(ADAPTERS)})\b"""
    r"""|(?:["', \t]|\\\n)+(off|dismiss|init(?=[^\n;|&]{0,200} --r))\b(?! (?:-h|--help)))"""
)
_HARMLESS = ("cat", "grep", "rg", "ls", "head", "tail", "git")


def trespass(call: Call, action: Action, root: str) -> str:
    """What the call would switch off, dismiss or rewrite; empty if it leaves the gates alone."""
    for arguments in action.rebut_commands(call):
        verb = next((word for word in arguments if not word.startswith("-")), "")
        removes = verb == "init" and any(word.startswith("--r") for word in arguments)
        if (verb in ("off", "dismiss") or removes) and not {"-h", "--help"} & {*arguments}:
            return f"rebut {verb}"
    if any(argv[0] == "rebut-hook" for argv in action.programs):
        return "rebut-hook"
    if not action.may_write:
        return ""
    if target := _protected_target(action, root):
        return target
    if "pyproject.toml" in action.files and _touches_own_table(call, root):
        return "[tool.rebut] of pyproject.toml"
    return _named_in_text(call, action) if action.command and action.command.writes_unknown else ""


def _protected_target(action: Action, root: str) -> str:
    files = [os.path.join(folder, name) for folder in (root, os.path.expanduser("~")) for name in _SETTINGS]
    protected = [os.path.realpath(path) for path in (*files, user_settings_name(), cache_folder_name())]
    deletes = any(argv[0] in ("rm", "mv", "find") for argv in action.programs)
    for target in action.targets:
        for path in protected:
            above = is_within(path, target) and not is_within(root, target) and os.path.exists(path)
            if (deletes and above) or (is_within(target, path) and not is_within(root, path)):
                return os.path.basename(path)
    return ""


def _named_in_text(call: Call, action: Action) -> str:
    """What the parser did not reach, such as the end of a huge command, is judged by its text."""
    text = call.command
    for word in (word for argv in action.programs if argv[0] in _HARMLESS for word in argv[1:]):
        text = text.replace(word, "", 1)
    if hidden := re.search(_OWN_COMMANDS, text):
        return f"rebut {hidden[1]}" if hidden[1] else "rebut-hook"
    names = (*_SETTINGS, "tool.rebut", "rebut/gates/projects", ".cache/rebut", cache_folder_name())
    return next((name for name in names if name in text), "")


def _touches_own_table(call: Call, root: str) -> bool:
    """The rest of pyproject.toml is the agent's to edit."""
    data = read_at_most(os.path.join(root, "pyproject.toml"), MAX_SETTINGS_BYTES) or b""
    old = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    tables = re.findall(r"(?m)^\[tool\.rebut.*(?:\n(?!\[).*)*", old)
    if isinstance(whole := call.arguments.get("content"), str):
        whole = whole.replace("\r\n", "\n")
        return whole.count("[tool.rebut") != len(tables) or not all(
            table.strip() in whole for table in tables
        )
    text = text_of(call.arguments)
    return "tool.rebut" in text or (bool(tables) and bool(re.search(r"\b(intensity|block)\b", text)))
