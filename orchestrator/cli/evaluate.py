"""rebut eval"""

import argparse
from functools import partial
from pathlib import Path

from rebut.cli import flags
from rebut.core.errors import GapError, UsageError

_MINING_SECONDS = 600


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "eval",
        help="measure reviews on changes with known answers",
        description="Compares one plain prompt with lenses, refuters, reproduction and the critic, on the same "
        "cases. The exit status is 3 when a case could not run, or mining found nothing.",
    )
    parser.add_argument(
        "suite", nargs="?", type=Path, default=Path("rebut-suite"), help="the suite's folder (rebut-suite)"
    )
    parser.add_argument("--case", action="append", metavar="ID", help="run only this case; repeatable")
    group = parser.add_argument_group("where cases come from")
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--mine", type=Path, metavar="REPO", help="add REPO's bug fixes to the suite, and stop"
    )
    source.add_argument("--martian", type=Path, metavar="DIR", help="run Martian's benchmark, from a copy")
    source.add_argument("--aacr", type=Path, metavar="DIR", help="run AACR-Bench, from a copy")
    group.add_argument(
        "--checkouts", type=Path, metavar="DIR", help="a benchmark's clones, as DIR/OWNER/NAME"
    )
    mining = parser.add_argument_group(f"limits on mining, besides --max-seconds ({_MINING_SECONDS})")
    mining.add_argument("--commits", type=int, default=500, metavar="N", help="commits to look at (500)")
    mining.add_argument(
        "--fixes", type=int, default=12, metavar="N", help="fixes to keep, two cases each (12)"
    )
    mining.add_argument("--lines", type=int, default=60, metavar="N", help="changed lines in a case (60)")
    mining.add_argument(
        "--min-lines", type=int, default=1, metavar="N", help="changed lines in a fix, at least (1)"
    )
    flags.add_effort(parser)
    flags.add_output(parser, ("text", "json", "html", "martian"))
    parser.set_defaults(run=lambda arguments: _mine(arguments) if arguments.mine else _run(arguments))


def _mine(arguments: argparse.Namespace) -> int:
    from rebut.api import run_blocking
    from rebut.cli.output import tell
    from rebut.evaluation.mining import Limits, mine
    from rebut.evaluation.suite import add_to_suite
    from rebut.options import make_request

    request = make_request(arguments.mine, (), flags.options_from(arguments))
    seconds = arguments.max_seconds or _MINING_SECONDS
    limits = Limits(arguments.commits, arguments.fixes, arguments.min_lines, arguments.lines, seconds)
    if min(limits) <= 0:
        raise UsageError("--commits, --fixes, --lines and --min-lines must each be 1 or more")
    if limits.min_lines > limits.lines:
        raise UsageError(f"--min-lines is above --lines ({limits.lines}); raise --lines too")
    if arguments.format or arguments.output:
        raise UsageError(
            "--mine writes a suite and no report; name its folder, as in rebut eval DIR --mine REPO"
        )
    endings = run_blocking(mine(request, limits, partial(add_to_suite, arguments.suite)))
    kept = endings.pop("kept", 0)
    tell(*(f"{count} left out: {reason}" for reason, count in endings.most_common()))
    if not kept:
        raise GapError(
            "no small commit has a test that fails before it and passes after; "
            "install the project's test dependencies, or raise --commits or --lines"
        )
    print(f"{kept} defective and {kept} clean cases are in {arguments.suite}")
    return 0


def _run(arguments: argparse.Namespace) -> int:
    from rebut.api import run_blocking
    from rebut.cli.output import Output, tell
    from rebut.evaluation import benchmarks
    from rebut.evaluation.running import evaluate
    from rebut.evaluation.showing import FORMATS
    from rebut.evaluation.suite import read_suite

    formats = dict(FORMATS)
    if bool(arguments.martian or arguments.aacr) != bool(arguments.checkouts):
        raise UsageError("--checkouts goes with --martian or --aacr; give both, or neither")
    if arguments.martian:
        pulls = benchmarks.read_golden(arguments.martian)
        suite = benchmarks.martian_suite(pulls, arguments.checkouts)
        formats["martian"] = partial(benchmarks.martian_results, pulls)
    elif arguments.format == "martian" or any(name.startswith("martian:") for name in arguments.output or ()):
        raise UsageError("the martian format is for that benchmark; give --martian, or choose another format")
    else:
        suite = (
            benchmarks.aacr_suite(arguments.aacr, arguments.checkouts)
            if arguments.aacr
            else read_suite(arguments.suite)
        )
    if unknown := set(arguments.case or ()) - {case.id for case in suite.cases}:
        raise UsageError(f"the suite has no case {min(unknown)}; name one by its id")
    suite.cases = [case for case in suite.cases if not arguments.case or case.id in arguments.case]
    if not suite.cases:
        raise UsageError("the suite has no case; add some with --mine REPO")
    output, ended = Output(arguments.format, arguments.output, formats), iter(range(1, len(suite.cases) + 1))
    evaluation = run_blocking(
        evaluate(
            suite, flags.options_from(arguments), lambda _: tell(f"{next(ended)} of {len(suite.cases)} ended")
        )
    )
    output.write(evaluation, log=True)
    return 3 if evaluation.gaps else 0
