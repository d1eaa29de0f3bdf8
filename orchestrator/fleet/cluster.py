"""Reaches a Temporal cluster, and says what its errors mean."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import tenacity
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from rebut.core.errors import GapError, UsageError

_PATIENCE = timedelta(seconds=20)
_PASSING = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.CANCELLED,
)
_REFUSALS = {
    RPCStatusCode.NOT_FOUND: "check --namespace",
    RPCStatusCode.UNAUTHENTICATED: "check TEMPORAL_API_KEY",
    RPCStatusCode.PERMISSION_DENIED: "check --namespace and TEMPORAL_API_KEY",
    RPCStatusCode.INVALID_ARGUMENT: "check --namespace and --task-queue",
}


class Connection(NamedTuple):
    client: Client
    queue: str

    @property
    def address(self) -> str:
        return self.client.service_client.config.target_host

    async def has_workers(self) -> bool:
        # A worker whose audits are all running stops polling for activities, but not for workflows.
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        service = self.client.workflow_service
        return bool((await service.describe_task_queue(request, timeout=_PATIENCE)).pollers)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except RPCError as error:
            said = f"Temporal at {self.address} answered: {error.message.rstrip('.')}"
            if cure := _REFUSALS.get(error.status):
                raise UsageError(f"{said}; {cure}") from None
            raise GapError(f"{said}; run the same command again when the cluster is well") from None


class Cluster(NamedTuple):
    """What is None comes from Temporal's own variables and profile, as do TLS and the API key."""

    address: str | None = None
    namespace: str | None = None
    queue: str | None = None

    async def connect(self) -> Connection:
        try:
            config = ClientConfig.load_client_connect_config()
        except (RuntimeError, OSError) as error:
            raise UsageError(
                f"Temporal's settings cannot be used ({error}); check its profile and the TEMPORAL_ variables"
            ) from None
        address = config["target_host"] = self.address or config.get("target_host", "localhost:7233")
        config["namespace"] = self.namespace or config.get("namespace", "default")
        # The SDK's core would write its log to standard output, into the report.
        quiet = Runtime(telemetry=TelemetryConfig(logging=None))
        try:
            client = await asyncio.wait_for(
                Client.connect(**config, runtime=quiet), _PATIENCE.total_seconds()
            )
        except ValueError as error:
            raise UsageError(
                f"cannot connect to {address!r} ({error}); write the address as HOST:PORT"
            ) from None
        except (RuntimeError, TimeoutError) as error:
            raise GapError(
                f"cannot reach Temporal at {address} ({str(error)[:300] or 'no answer'}); "
                "check the address, and TEMPORAL_TLS and TEMPORAL_API_KEY if it needs them"
            ) from None
        connection = Connection(client, self.queue or "rebut")
        with connection.explained():
            await connection.has_workers()  # the first call that the namespace and the key have to pass
        return connection


def through_outages() -> tenacity.AsyncRetrying:
    """Tries until it is cancelled."""

    def is_passing(error: BaseException) -> bool:
        return isinstance(error, RPCError) and error.status in _PASSING

    return tenacity.AsyncRetrying(retry=tenacity.retry_if_exception(is_passing), wait=tenacity.wait_fixed(1))
