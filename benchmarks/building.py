"""How much longer a whole `rebut build` process takes for four independent items than for one.

python benchmarks/building.py [--latency SECONDS] [OPTION OF rebut build...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.building import blueprint_text, honest, passes, project
from support.cli import COMMAND
from support.model import Model
from support.repos import Repo

TARGET = 1.3


def measure(items, latency, options):
    with tempfile.TemporaryDirectory() as folder, Model(latency) as model:
        os.environ.update(XDG_CACHE_HOME=f"{folder}/cache", XDG_CONFIG_HOME=f"{folder}/config")
        os.environ.update(REBUT_MODEL="scripted", OPENAI_BASE_URL=model.url, OPENAI_API_KEY="none")
        model.coder, model.checker = honest, passes
        file = project(Repo(Path(folder, "repo")), blueprint_text(items))
        began = time.monotonic()
        done = subprocess.run(
            [*COMMAND, "build", "--format", "json", *options], cwd=file.parent, capture_output=True, text=True
        )
        seconds = time.monotonic() - began
        if done.returncode:
            sys.exit(f"the build of {items} ended with status {done.returncode}:\n{done.stderr}")
        calls = json.loads(done.stdout)["usage"]["calls"]
        print(f"{items} at once: {seconds:.1f} s, {calls} calls, at most {model.peak} in flight")
        return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=10)
    arguments, options = parser.parse_known_args()
    one, four = (measure(items, arguments.latency, options) for items in (1, 4))
    print(f"four take {four / one:.2f} times as long as one; the target is {TARGET}")
    sys.exit(four / one > TARGET)
