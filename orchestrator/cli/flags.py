"""The flags that several commands share."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from rebut.options import Options

AddCommand = Callable[..., argparse.ArgumentParser]
_FORMATS = ("text", "json", "markdown", "sarif", "html", "github", "gitlab")


def add_target(parser: argparse.ArgumentParser, *, paths: bool = True) -> None:
    group = parser.add_argument_group("what to review")
    if paths:
        group.add_argument("paths", nargs="*", metavar="PATH", help="only the changes under these paths")
    group.add_argument("--base", metavar="REF", help="everything since the merge base with REF")
    group.add_argument("--staged", action="store_true", help="the staged changes")
    group.add_argument("--range", metavar="A..B", help="the commits that B has and A has not")
    group.add_argument(
        "--diff", metavar="FILE", help="a unified diff, applied or not; - reads standard input"
    )
    group.add_argument(
        "--brief", metavar="TEXT", help="what the change is meant to do; it may name the target"
    )
    group.add_argument("--spec", metavar="FILE", help="a spec in Markdown, to hold the change against")


def add_effort(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how to review")
    group.add_argument(
        "--model", metavar="NAME", help="the model (or REBUT_MODEL); none runs only the probes"
    )
    group.add_argument("--critic", metavar="MODEL", help="a second opinion, from a model of another family")
    group.add_argument("--depth", choices=["quick", "full"], help="quick is two lenses and four findings")
    group.add_argument(
        "--lens", action="append", metavar="NAME", help="run only this lens or probe; repeatable"
    )
    group.add_argument("--max-findings", type=int, metavar="N", help="findings to verify in each shard (12)")
    group.add_argument("--verifiers", type=int, metavar="N", help="refuters for each finding (1)")
    group.add_argument("--concurrency", type=int, metavar="N", help="agents at once (8)")
    group.add_argument(
        "--fail-on", choices=["critical", "major", "minor"], help="what gives exit status 1 (major)"
    )
    group.add_argument(
        "--no-cache", action="store_true", default=None, help="use no earlier answer or test result"
    )
    add_sandbox(group)
    add_budget(parser)


def add_budget(parser: argparse.ArgumentParser) -> None:
    budget = parser.add_argument_group("budget")
    budget.add_argument("--max-calls", type=int, metavar="N", help="model calls")
    budget.add_argument("--max-tokens", type=int, metavar="N", help="tokens, in and out")
    budget.add_argument("--max-cost", type=float, metavar="USD", help="US dollars, at list prices")
    budget.add_argument("--max-seconds", type=float, metavar="S", help="wall time")


def add_sandbox(parser: argparse._ActionsContainer) -> None:
    text = "run the project's code without isolation, on a machine that is isolated already"
    parser.add_argument("--no-sandbox", action="store_true", default=None, help=text)


def add_output(parser: argparse.ArgumentParser, formats: Sequence[str] = _FORMATS) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=formats, help="text, unless --output's suffix says")
    group.add_argument(
        "--output", action="append", metavar="[FORMAT:]FILE", help="write the report to FILE; repeatable"
    )


def add_finding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the finding's id")
    parser.add_argument("--report", type=Path, metavar="FILE", help="take the finding from this JSON report")


def options_from(arguments: argparse.Namespace) -> "Options":
    from rebut.core.snapshot.target import MAX_PATCH_BYTES
    from rebut.options import Options

    given = {name: value for name, value in vars(arguments).items() if name in Options.__annotations__}
    if given.get("diff") == "-":
        given["diff"] = sys.stdin.buffer.read(MAX_PATCH_BYTES + 1)
    return cast(Options, given)
