"""How often `regression` and `tampering` stop a real commit, and what they cost beside a plain run of its tests.

python benchmarks/history.py CHECKOUTS CASES [--only TEXT] [--last N] [--cost]

CASES has a JSON object on each line: repo, commit and pytest_args, and `checkout` where the folder in CHECKOUTS
is not named as in `sqlparse-f66d12c2`. Each checkout has the project's `.venv`, and is only read.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import rebut

PROBES = ["regression", "tampering"]
SHOWN = {"lens", "state", "severity", "title", "file", "line"}


def git(folder, *args):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", *identity, *args], cwd=folder, text=True)


@contextmanager
def checkout(source, case):
    """A copy with the same environment and ignored build products, whose settings hold the case's options."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / source.name
        shutil.copytree(source, folder, symlinks=True)
        for link in folder.glob(".venv/lib/*/site-packages/*"):
            if link.name.endswith((".pth", "_finder.py")):
                link.write_text(link.read_text().replace(str(source.resolve()), str(folder)))
        git(folder, "reset", "-q", "--hard")
        options = [argument for argument in case["pytest_args"] if argument.startswith("-")]
        (folder / "rebut.toml").write_text(f"test_args = {json.dumps(options)}\n")
        (folder / ".git/info/exclude").write_text("rebut.toml\n.venv\n")
        yield folder


def timed(command, folder):
    """Its seconds on the clock, and those of CPU with all its children."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.monotonic(), cpu()
    subprocess.run(command, cwd=folder, capture_output=True)
    return time.monotonic() - start, cpu() - used


def review(folder, **target):
    report = rebut.review(folder, model="none", lens=PROBES, **target)
    return {
        "status": report.exit_status,
        "findings": [finding.model_dump(include=SHOWN) for finding in report.findings],
        "gaps": [entry.reason for entry in report.coverage if entry.status == "failed"],
    }


def cost(folder, case, commits):
    """Clock and CPU seconds, as medians of three, taking turns. The plain run has its bytecode."""
    plain = [".venv/bin/python", "-m", "pytest", "-q", *case["pytest_args"]]
    ours = [
        Path(sys.executable).with_name("rebut"),
        "review",
        "--model=none",
        "--no-cache",
        f"--range={commits}",
    ]
    ours += [f"--lens={probe}" for probe in PROBES]
    timed([*plain, "--collect-only"], folder)
    rounds = [(*timed(plain, folder), *timed(ours, folder)) for _ in range(3)]
    medians = (round(statistics.median(column), 2) for column in zip(*rounds, strict=True))
    return dict(zip(("plain_seconds", "plain_cpu", "seconds", "cpu"), medians, strict=True))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--only", action="append", help="a part of a checkout's name")
    parser.add_argument("--last", type=int, default=1, help="commits up to each case's, merges aside")
    parser.add_argument("--cost", action="store_true")
    args = parser.parse_args()
    total = Counter()
    for case in map(json.loads, args.cases.read_text().splitlines()):
        name = case.get("checkout") or f"{case['repo'].partition('/')[2]}-{case['commit'][:8]}"
        if args.only and not any(part in name for part in args.only):
            continue
        with checkout(args.checkouts / name, case) as folder:
            for commit in git(folder, "rev-list", "--no-merges", f"-{args.last}", case["commit"]).split():
                git(folder, "checkout", "-qf", commit)
                commits = f"{commit}~..{commit}"
                row = cost(folder, case, commits) if args.cost else review(folder, range=commits)
                print(json.dumps({"case": name, "commit": commit[:8], **row}), flush=True)
                if not args.cost:
                    total.update(["commits", f"exit {row['status']}"])
                    total.update({"{lens} {state} {severity}".format(**found) for found in row["findings"]})
    print(dict(total))


if __name__ == "__main__":
    main()
