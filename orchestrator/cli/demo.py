"""rebut demo"""

import argparse
import sys
from pathlib import Path

from rebut.cli import flags

_NOTICE = (
    "This demo replays recorded, model-written answers, so it needs no key and calls no model.\n"
    "The citation check, the regression probe and the reproduction really run.\n"
)


def register(add_command: flags.AddCommand) -> None:
    parser = add_command("demo", help="review a bundled example change; needs no key", description=_NOTICE)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the example repository in DIR")
    flags.add_sandbox(parser)
    flags.add_output(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from rebut.cli.output import Output, live_progress
    from rebut.core.scratch import scratch_folder
    from rebut.demo import RECORDED, review_example, write_example

    output = Output(arguments.format, arguments.output)
    for_people = output.printed == "text"
    settings = RECORDED.model_copy(update={"no_sandbox": bool(arguments.no_sandbox)})
    print(_NOTICE, file=sys.stdout if for_people else sys.stderr, flush=True)
    with scratch_folder() as scratch, live_progress() as on_event:
        report = review_example(write_example(arguments.keep or scratch / "shop"), settings, on_event)
    output.write(report)
    if for_people and not arguments.keep:
        print("\nTo fix the defect and try `rebut replay`, run `rebut demo --keep DIR` and go to DIR.")
    return 3 if report.gaps else 0
