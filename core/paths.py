"""Where rebut keeps things. None of it is in the work tree, where a change could supply its own."""

import os
from pathlib import Path


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "rebut"


def cache_folder() -> Path:
    if folder := os.environ.get("REBUT_CACHE_DIR"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "rebut"
