"""Runs the real command in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

COMMAND = [sys.executable, "-P", "-m", "rebut"]


def rebut(cwd, *args, **more):
    return subprocess.run([*COMMAND, *args], cwd=cwd, capture_output=True, text=True, timeout=120, **more)


def user_settings(text):
    file = Path(os.environ["XDG_CONFIG_HOME"], "rebut/config.toml")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file
