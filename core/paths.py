"""Where rebut keeps things. Caches and logs are outside the work tree, where a change could supply its own.

The hooks take these as text, since importing pathlib would cost them half a Python start.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

BASELINE = ".rebut/dismissed.toml"


def user_settings_name() -> str:
    return os.path.join(_below("XDG_CONFIG_HOME", "~/.config"), "config.toml")


def cache_folder_name() -> str:
    return os.path.abspath(os.environ.get("REBUT_CACHE_DIR") or _below("XDG_CACHE_HOME", "~/.cache"))


def config_folder() -> "Path":
    from pathlib import Path

    return Path(user_settings_name()).parent


def cache_folder() -> "Path":
    from pathlib import Path

    return Path(cache_folder_name())


def program_folders() -> list[str]:
    """PATH without its relative entries, through which a repository could supply its own `git` or `node`."""
    return [
        folder for folder in os.environ.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(folder)
    ]


def _below(variable: str, default: str) -> str:
    """A relative folder would be one in the repository, and the XDG specification says to ignore it."""
    folder = os.path.expanduser(os.environ.get(variable, ""))
    return os.path.join(folder if os.path.isabs(folder) else os.path.expanduser(default), "rebut")
