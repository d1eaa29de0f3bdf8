"""Runs the real command in a process of its own."""

import subprocess
import sys

COMMAND = [sys.executable, "-P", "-m", "rebut"]


def rebut(cwd, *args, **more):
    return subprocess.run([*COMMAND, *args], cwd=cwd, capture_output=True, text=True, timeout=120, **more)
