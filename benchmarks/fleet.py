"""Audits a minute on one worker and on three, with the model's latency as the bottleneck.

python benchmarks/fleet.py [--latency SECONDS] [--audits N]

It needs the extra `temporal`, and Temporal's own command on PATH.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rebut.fleet.cluster import Cluster
from support.cli import COMMAND
from support.fleet import dev_server, flags, process, released_shop, wait_until_serving, worker_process
from support.model import Model, confirmed, found
from support.shop import BOUNDARY

LENSES = ("correctness", "contract", "intent", "lifecycle", "security")
FLEET_LIMIT = 32  # above what three workers ask for


def measure(cluster, folder, repos, workers, latency):
    """The seconds that the submitting command takes, and the most calls at once."""
    with Model(latency) as model, ExitStack() as stack:
        model.finder, model.refuter = found(BOUNDARY), confirmed(BOUNDARY)
        options = ["--allow", repos[0].parent, "--concurrency", FLEET_LIMIT, "--model", "scripted"]
        for number in range(workers):
            own = folder / f"{cluster.queue}-{number}"
            stack.enter_context(worker_process(cluster, own, *options, OPENAI_BASE_URL=model.url))
            wait_until_serving(own)
        asked = [*(f"--repo={repo}" for repo in repos), *(f"--lens={lens}" for lens in LENSES)]
        began = time.monotonic()
        with process([*COMMAND, "audit", *flags(cluster), *asked], stdout=subprocess.DEVNULL) as submitter:
            status = submitter.wait()
        assert (status, len(model.requests)) == (1, len(repos) * (len(LENSES) + 1))
        return time.monotonic() - began, model.peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=40)
    parser.add_argument("--audits", type=int, default=12)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, dev_server(Path(name)) as address:
        folder, seconds = Path(name), {}
        repos = [released_shop(folder / "repos" / f"shop{n}").root for n in range(arguments.audits)]
        for workers in (1, 3):
            cluster = Cluster(address, queue=f"workers-{workers}")
            seconds[workers], peak = measure(cluster, folder, repos, workers, arguments.latency)
            rate = 60 * len(repos) / seconds[workers]
            print(
                f"{workers} worker(s): {seconds[workers]:.0f} s, {rate:.1f} audits a minute, {peak} calls at once"
            )
        print(f"three against one: {seconds[1] / seconds[3]:.2f}; load average {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
