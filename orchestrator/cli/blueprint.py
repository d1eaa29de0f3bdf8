"""rebut blueprint"""

import argparse
from functools import partial

from rebut.cli import documents, flags
from rebut.core.errors import UsageError
from rebut.core.freeze import BLUEPRINT_FILE

_VERBS = ("check", "freeze", "revise")


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "blueprint",
        aliases=["bc"],
        usage="rebut blueprint REQUEST|DOC [--to FILE]\n       rebut blueprint check|freeze [FILE]\n"
        "       rebut blueprint revise [FILE] --why TEXT [--from FILE]",
        help="turn a request or a document into a reviewed, frozen plan",
        description="Drafts requirements, architecture, criteria and a plan, checks that they trace to each other, "
        "reviews them in rounds and freezes them. check and freeze need no model.",
    )
    parser.add_argument(
        "words", nargs="+", metavar="REQUEST|DOC", help="what to build, or a file that says so"
    )
    parser.add_argument("--to", metavar="FILE", help=f"the new blueprint ({BLUEPRINT_FILE})")
    documents.add_max_rounds(parser)
    group = parser.add_argument_group("revise")
    group.add_argument(
        "--why", metavar="TEXT", help="the reason; with no new text, a model makes this change"
    )
    group.add_argument("--from", dest="source", metavar="FILE", help="the new text")
    group.add_argument("--by", metavar="NAME", help="who decided it (git's user.name)")
    group.add_argument("--no-review", action="store_true", help="skip the review rounds, and record that")
    flags.add_effort(parser)
    flags.add_output(parser, ("text", "json"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    import rebut.building as building

    verb, *rest = arguments.words
    if verb != "revise" and (arguments.why or arguments.source or arguments.by or arguments.no_review):
        raise UsageError(
            "--why, --from, --by and --no-review belong to rebut blueprint revise; leave them out"
        )
    if verb not in _VERBS:
        source = " ".join(arguments.words)
        work = partial(building.blueprint, source, to=arguments.to)
        return documents.run_on(arguments, [source, arguments.to or BLUEPRINT_FILE], work)
    if len(rest) > 1 or arguments.to:
        raise UsageError(f"rebut blueprint {verb} takes one file; put a request that starts so in quotes")
    file = rest[0] if rest else BLUEPRINT_FILE
    if verb == "revise":
        own = {"why": arguments.why or "", "source": arguments.source, "by": arguments.by}
        work = partial(building.revise, file, review=not arguments.no_review, **own)
        return documents.run_on(arguments, [file, arguments.source], work)
    act = building.freeze if verb == "freeze" else building.check_blueprint
    return documents.run_on(arguments, [file], lambda **_: act(file))
