"""--estimate, for review and audit"""

import argparse

from rebut.cli import flags


def add_flag(parser: argparse.ArgumentParser) -> None:
    text = "print the calls, tokens and price range as text or JSON, and call no model"
    parser.add_argument("--estimate", action="store_true", help=text)


def run(arguments: argparse.Namespace, *, audit: bool = False) -> int:
    from rebut.api import run_blocking
    from rebut.audit import audit_request
    from rebut.cli.output import Output
    from rebut.core.errors import UsageError
    from rebut.estimate import FORMATS, estimate
    from rebut.options import make_request

    if arguments.format not in (None, *FORMATS):
        raise UsageError(f"an estimate cannot be written as {arguments.format}; choose text or json")
    output, options = Output(arguments.format, arguments.output, FORMATS), flags.options_from(arguments)
    options["own_files"] = output.own_files()
    if audit:
        request, _ = audit_request(".", arguments.paths, arguments.config, options)
    else:
        request = make_request(".", arguments.paths, options)
    output.write(run_blocking(estimate(request)))
    return 0
