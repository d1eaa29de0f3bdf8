"""Temporal's dev server on loopback, workers for it, and repositories to audit."""

import asyncio
import os
import socket
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

from rebut.fleet.cluster import Cluster
from rebut.fleet.worker import Terms, serve
from support import shop
from support.cli import COMMAND
from support.repos import Repo
from support.tools import program


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def process(command, **more):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **more) as started:
        try:
            yield started
        finally:
            started.kill()


@contextmanager
def dev_server(folder, *options):
    """Yields its address."""
    port = free_port()
    address = f"127.0.0.1:{port}"
    command = [
        program("temporal"),
        "server",
        "start-dev",
        "--headless",
        "--ip",
        "127.0.0.1",
        "--port",
        str(port),
    ]

    def is_up():
        assert server.poll() is None, (folder / "server.log").read_text()
        with suppress(Exception):
            return asyncio.run(Cluster(address).connect())

    with (
        (folder / "server.log").open("w") as log,
        process([*command, *options], env={"HOME": str(folder)}, stdout=log, stderr=log) as server,
    ):
        until(is_up)
        yield address


@contextmanager
def worker_process(cluster, folder, *options, **variables):
    """With a cache and a temporary folder of its own, as on another machine."""
    (folder / "temp").mkdir(parents=True, exist_ok=True)
    env = os.environ | {"REBUT_CACHE_DIR": str(folder / "cache"), "TMPDIR": str(folder / "temp")} | variables
    command = [*COMMAND, "worker", *flags(cluster), *map(str, options)]
    with (folder / "log").open("w") as log, process(command, env=env, cwd=folder, stderr=log) as worker:
        yield worker


def wait_until_serving(folder):
    until(lambda: "serving" in (folder / "log").read_text())


@contextmanager
def worker_thread(cluster, *allowed, audits=2, **options):
    """In this process, which spares the imports. It yields what the worker has told."""
    told = []
    with in_thread(serve(cluster, Terms(options, list(map(str, allowed)), audits), told.append)) as serving:
        until(lambda: told or (serving.done() and serving.result()))
        yield told


@contextmanager
def in_thread(work):
    """Yields its future. On the way out the work is cancelled, as by Ctrl-C, and has cleaned up."""
    running = Future()

    async def main():
        running.set_result(task := asyncio.ensure_future(work))
        return await task

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(asyncio.run, main())
        try:
            yield done
        finally:
            if not done.done():
                running.result().get_loop().call_soon_threadsafe(running.result().cancel)


def flags(cluster):
    return ["--temporal", cluster.address, "--task-queue", cluster.queue]


def released_shop(folder):
    """A release and a change with one defect. The folder's name is in the change, so that no two are alike."""
    repo = Repo(folder).commit({"shop.py": shop.BEFORE})
    repo.git("tag", "v1.0")
    return repo.commit({"shop.py": f"{shop.AFTER}    # {folder.name}.\n"})


def histories(cluster):
    return b"".join(event.SerializeToString() for event in events(cluster))


def events(cluster):
    """Of every workflow of the cluster's queue, the runs that were continued included."""

    async def read():
        client, queue = await cluster.connect()
        await asyncio.sleep(1)  # the list lags behind
        runs = [run async for run in client.list_workflows(f"TaskQueue = '{queue}'")]
        handles = [client.get_workflow_handle(run.id, run_id=run.run_id) for run in runs]
        return [event for handle in handles for event in (await handle.fetch_history()).events]

    return asyncio.run(read())


@contextmanager
def relay(address, tls=None):
    """A way to the cluster on loopback, which speaks TLS if given a context, and can be cut."""
    state = SimpleNamespace(is_cut=False)

    async def pump(reader, writer):
        with closing(writer), suppress(OSError):
            while (data := await reader.read(65536)) and not state.is_cut:
                writer.write(data)

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*address.split(":"))
        with suppress(asyncio.CancelledError):
            await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    async def run():
        async with await asyncio.start_server(connect, "127.0.0.1", 0, ssl=tls) as server:
            state.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            await asyncio.Future()

    with in_thread(run()):
        until(lambda: hasattr(state, "address"))
        yield state
