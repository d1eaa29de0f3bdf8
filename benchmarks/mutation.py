"""How soon the `mutation` probe answers, beside mutmut and beside one run of the suite for each mutant.

python benchmarks/mutation.py FOLDER

FOLDER holds checkouts, each with a .venv that has the project, pytest and mutmut. The last commit is reviewed.
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rebut.core.filekinds import is_test

CAP = 4
"""mutmut is stopped once it has taken this many times rebut's time."""


def timed(command, folder, seconds=None):
    """The seconds, the exit status (None if stopped) and the output."""
    start = time.monotonic()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        try:
            output, status = run.communicate(timeout=seconds)[0], run.returncode
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            output, status = "", None
    return time.monotonic() - start, status, output


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).splitlines()


def mutmut(checkout, tests, seconds):
    changed = git(checkout, "diff", "--name-only", "HEAD~1", "HEAD", "--", "*.py")
    sources = [path for path in changed if not is_test(path)]
    tops = sorted({path.split("/")[0] for path in sources})
    settings = {
        "source_paths": tops,
        "only_mutate": sources,
        "also_copy": sorted({path.split("/")[0] for path in git(checkout, "ls-files")}.difference(tops)),
        "pytest_add_cli_args_test_selection": tests,
    }
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["cp", "-a", *(p for p in checkout.iterdir() if p.name != ".venv"), folder], check=True
        )
        with Path(folder, "pyproject.toml").open("a") as file:
            print(
                "\n[tool.mutmut]",
                *(f"{k} = {json.dumps(v)}" for k, v in settings.items()),
                sep="\n",
                file=file,
            )
        return timed([checkout / ".venv/bin/mutmut", "run", "--max-children", "1"], folder, seconds)[:2]


def measure(checkout):
    review = [Path(sys.executable).with_name("rebut"), "review", "--range", "HEAD~1..HEAD", "--model", "none"]
    ours, _, output = timed([*review, "--lens", "mutation", "--no-cache", "--format", "json"], checkout)
    note = json.loads(output)["coverage"][0]["reason"]
    if not (counts := re.match(r"of (\d+) mutants.*?(\d+) left untried", note)):
        print(f"{checkout.name}: {note}")
        return None
    tried = int(counts[1]) - int(counts[2])
    tests = [path for path in git(checkout, "ls-files") if re.search(r"(^|/)test(_\w+)?\.py$", path)]
    tests = [path for path in tests if not path.startswith("bench")]
    suite = timed([checkout / ".venv/bin/python", "-m", "pytest", "-q", *tests], checkout)[0]
    theirs, status = mutmut(checkout, tests, CAP * ours)
    ending = {None: "stopped", 0: "done"}.get(status, "failed")
    print(
        f"{checkout.name}: {tried} mutants, rebut {ours:.1f} s, suite {suite:.1f} s, mutmut {theirs:.1f} s {ending}"
    )
    return tried * suite / ours, None if status else theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    checkouts = sorted(path.parent for path in parser.parse_args().folder.resolve().glob("*/.venv"))
    rows = list(filter(None, map(measure, checkouts)))
    for rival, ratios in zip(("the suite for each mutant", "mutmut"), zip(*rows, strict=True), strict=True):
        known = list(filter(None, ratios))
        print(f"{rival}: median {statistics.median(known):.1f} times rebut's time, on {len(known)} commits")


if __name__ == "__main__":
    main()
