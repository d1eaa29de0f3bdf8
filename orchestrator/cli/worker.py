"""rebut worker"""

import argparse
from typing import TYPE_CHECKING

from rebut.cli import flags

if TYPE_CHECKING:
    from rebut.fleet.cluster import Cluster


def register(add_command: flags.AddCommand) -> None:
    parser = add_command(
        "worker",
        help="run the audits that are submitted to a Temporal cluster",
        description="Serves `rebut audit --temporal`, with this machine's endpoint, key and git credentials.",
    )
    add_cluster(parser, "the cluster (TEMPORAL_ADDRESS, or localhost:7233)")
    parser.add_argument("--audits", type=int, default=2, metavar="N", help="audits at once, here (2)")
    parser.add_argument(
        "--concurrency", type=int, metavar="N", help="agents at once, on all the queue's workers together (8)"
    )
    parser.add_argument(
        "--model", metavar="NAME", help="the model (or REBUT_MODEL) of an audit that names none"
    )
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="PREFIX",
        help="clone only from under this URL or folder; repeatable (any URL; a folder only with a local cluster)",
    )
    flags.add_sandbox(parser)
    parser.set_defaults(run=run)


def add_cluster(parser: argparse.ArgumentParser, address_help: str) -> argparse._ArgumentGroup:
    text = "TLS and an API key are set as for Temporal's own command: TEMPORAL_API_KEY, TEMPORAL_TLS_*, or a profile."
    group = parser.add_argument_group("on a Temporal cluster", text)
    group.add_argument("--temporal", metavar="ADDRESS", help=address_help)
    group.add_argument("--namespace", metavar="NAME", help="its namespace (TEMPORAL_NAMESPACE, or default)")
    group.add_argument("--task-queue", metavar="NAME", help="the fleet's task queue (rebut)")
    return group


def cluster_from(arguments: argparse.Namespace) -> "Cluster":
    from rebut.fleet.cluster import Cluster

    return Cluster(arguments.temporal, arguments.namespace, arguments.task_queue)


def run(arguments: argparse.Namespace) -> int:
    from rebut.api import run_blocking
    from rebut.cli.output import tell
    from rebut.fleet.worker import Terms, serve

    terms = Terms(flags.options_from(arguments), arguments.allow, arguments.audits)
    try:
        run_blocking(serve(cluster_from(arguments), terms, tell))
    except KeyboardInterrupt:
        tell("stopped")
    return 0
