"""How close a whole `rebut review` process comes to the ideal schedule of its model calls.

python benchmarks/schedule.py [--latency SECONDS] [CASE...]
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.model import Model, claim, confirmed, found
from support.repos import Repo

# Files, changed lines in each, and agents at once.
CASES = {"10": (1, 10, 8), "1000": (10, 100, 8), "10000": (50, 200, 8), "50000": (250, 200, 64)}


def make_change(folder, files, lines, others=0):
    def module(number, operator):
        return "".join(f"def f{number}_{n}(x):\n    return x {operator} {n}\n\n\n" for n in range(lines))

    rest = {f"lib{n // 500}/o{n}.py": f"def g{n}(x):\n    return len(x) + {n}\n" * 10 for n in range(others)}
    repo = Repo(folder).write(rest).commit({f"pkg/m{n}.py": module(n, "+") for n in range(files)})
    return repo.write({f"pkg/m{n}.py": module(n, "-") for n in range(files)})


def first_added_line(request):
    file = re.search(r"^### (\S+)", request.text, re.MULTILINE)[1]
    line, quote = re.search(r"^ *(\d+) \+ (.*)", request.text, re.MULTILINE).groups()
    return claim(quote, file, int(line))


def script(model):
    """Every shard has one defect, which every lens finds and a refuter confirms."""
    model.finder = lambda request: found(first_added_line(request))
    model.refuter = lambda request: confirmed(first_added_line(request))


def ideal_rounds(finders, refuters, concurrency):
    """No schedule beats a full limiter, and the last shard's refuter has to follow its finders."""
    return max(math.ceil((finders + refuters) / concurrency), math.ceil(finders / concurrency) + 1)


def measure(files, lines, concurrency, latency):
    with tempfile.TemporaryDirectory() as folder, Model(latency) as model:
        repo = make_change(Path(folder, "repo"), files, lines)
        script(model)
        env = os.environ | {"OPENAI_BASE_URL": model.url, "REBUT_CACHE_DIR": f"{folder}/cache"}
        command = [
            Path(sys.executable).with_name("rebut"),
            "review",
            "--model=scripted",
            f"--concurrency={concurrency}",
        ]
        started = time.monotonic()
        done = subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True)
        seconds = time.monotonic() - started
        assert done.returncode == 1, done.stdout + done.stderr
        prompts = [
            r.text
            for r in model.asked("finder")
            if first_added_line(r) == first_added_line(model.requests[0])
        ]
        shared = len(os.path.commonprefix(prompts)) / max(map(len, prompts))  # noqa: RUF071
        return len(model.asked("finder")), len(model.asked("refuter")), seconds, shared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=10)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    print(
        "| Changed lines | Agents at once | Calls | Ideal | Measured | Ratio | Shared prefix |\n|-|-|-|-|-|-|-|"
    )
    for name in arguments.cases:
        files, lines, concurrency = CASES[name]
        finders, refuters, seconds, shared = measure(files, lines, concurrency, arguments.latency)
        ideal = ideal_rounds(finders, refuters, concurrency) * arguments.latency
        ratio = f"{seconds / ideal:.2f}" if ideal else ""
        times = f"{ideal:.0f} s | {seconds:.1f} s | {ratio}"
        print(
            f"| {int(name):,} | {concurrency} | {finders + refuters} | {times} | {shared:.0%} |", flush=True
        )


if __name__ == "__main__":
    main()
