"""CPU time and memory that the four probes add to rebut's own process. The tests' processes do not count.

python benchmarks/probes.py [--keep FOLDER] [CASE...]
"""

import argparse
import asyncio
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from doors import CASES
from schedule import make_change  # isort: split

from rebut.lenses.probes import PROBES
from support.projects import bench_for
from support.repos import Repo

TEST = "from pkg.m0 import f0_0\n\n\ndef test_zero():\n    assert f0_0(1) == 1\n"


def make(folder, case, tested):
    repo = make_change(folder, *CASES[case])
    if tested:
        repo.write({"tests/test_m0.py": TEST}).git("add", "tests")
        repo.git("commit", "-qm", "Add a test")


def peak():
    """In MiB. getrusage would count the parent's too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(folder):
    async def run(bench):
        return await asyncio.gather(*(probe(bench) for probe in PROBES.values()))

    with bench_for(Repo(folder), python=sys.executable, no_cache=True, mutation_seconds=5) as bench:
        seconds, memory = time.process_time(), peak()
        results = asyncio.run(run(bench))
        assert not any(result.gap for result in results), results
        print(f"{time.process_time() - seconds:.2f} s, {peak() - memory:.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="where the repositories are made, or found from last time")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cases", nargs="*", default=["10", "5000", "50000", "wide"])
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(arguments.measure)
    print("| Case | No tests | One test |\n|-|-|-|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in arguments.cases:
            cells = []
            for tested in (False, True):
                if not (folder := Path(arguments.keep or scratch, f"{case}-{tested}")).exists():
                    make(folder, case, tested)
                command = [sys.executable, __file__, f"--measure={folder}"]
                cells.append(subprocess.check_output(command, text=True).strip())
            print(f"| {case} | {' | '.join(cells)} |", flush=True)
    return None


if __name__ == "__main__":
    main()
