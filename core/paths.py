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


def _below(variable: str, default: str) -> str:
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "rebut")
