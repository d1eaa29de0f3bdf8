"""Interruptions, outages, and clusters that are not as the user thinks."""

import asyncio
import datetime
import json
import signal
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rebut.core.schemas import Usage
from rebut.core.store import Store
from rebut.fleet.job import Job
from rebut.fleet.shelf import shelved_answers
from rebut.fleet.submit import open_fleet
from support.cli import COMMAND
from support.fleet import (
    events,
    flags,
    free_port,
    histories,
    in_thread,
    process,
    relay,
    released_shop,
    until,
    worker_thread,
)
from support.model import confirmed, error, found
from support.shop import BOUNDARY


@pytest.fixture
def shop(tmp_path, model):
    """Its finder answers, and its first refuter never does."""
    model.finder = found(BOUNDARY)
    model.refuter = lambda request: (
        model.hang(request) if len(model.asked("refuter")) == 1 else confirmed(BOUNDARY)
    )
    return released_shop(tmp_path / "shop")


async def submit(cluster, shop, told, notify=None, **options):
    job = Job(
        url=str(shop.root), head=shop.git("rev-parse", "HEAD"), options={"lens": ["correctness"], **options}
    )
    async with open_fleet(cluster, told.append) as fleet:
        return await fleet.audit(job, notify)


def calls(model):
    return len(model.asked("finder")), len(model.asked("refuter"))


def test_ctrl_c_stops_the_audit_and_the_same_command_resumes_it(cluster, model, shop, command, tmp_path):
    asked = ["audit", *flags(cluster), f"--repo={shop.root}", "--lens=correctness"]
    # With room for one audit, the second can start only if the first has really stopped.
    with worker_thread(cluster, tmp_path, audits=1):
        with process([*COMMAND, *asked], stderr=subprocess.PIPE, text=True) as submitter:
            until(lambda: model.asked("refuter"))
            submitter.send_signal(signal.SIGTERM)
            assert (submitter.wait(60), submitter.stderr.read()) == (130, "rebut: interrupted\n")
        done = command(tmp_path, *asked)
    assert (done.returncode, done.stderr, calls(model), model.in_flight) == (1, "", (1, 2), 1)


def test_the_same_audit_is_joined_and_only_its_starter_stops_it(cluster, model, shop, tmp_path):
    told, seen, answer = [], [], threading.Event()
    model.refuter = lambda _: answer.wait(60) and confirmed(BOUNDARY)
    with worker_thread(cluster, tmp_path), in_thread(submit(cluster, shop, [], seen.append)) as first:
        until(lambda: ("finding", "started") in [(event.kind, event.status) for event in seen])
        with in_thread(submit(cluster, shop, told)):
            until(lambda: told)
        assert ("joined" in told[0], "goes on" in told[1]) == (True, True)
        with in_thread(submit(cluster, shop, told)) as third:
            until(lambda: told[2:])
            answer.set()
            assert first.result(60) == third.result(60)
    assert calls(model) == (1, 1)


def test_a_command_that_joined_takes_over_when_the_starter_is_stopped(cluster, model, shop, tmp_path):
    told = []
    with worker_thread(cluster, tmp_path), ExitStack() as starter:
        starter.enter_context(in_thread(submit(cluster, shop, [])))
        until(lambda: model.asked("refuter"))
        with in_thread(submit(cluster, shop, told)) as joined:
            until(lambda: told)
            starter.close()
            assert (joined.result(60).outcome, calls(model)) == ("defects", (1, 2))


@pytest.mark.parametrize(
    ("options", "outcome", "spent"), [({}, "defects", 3), ({"max_calls": 2}, "incomplete", 2)]
)
def test_a_stopped_worker_hands_on_its_answers_and_its_spending(
    cluster, model, shop, tmp_path, options, outcome, spent
):
    with in_thread(submit(cluster, shop, [], no_cache=True, **options)) as done:
        with worker_thread(cluster, tmp_path):
            until(lambda: model.asked("refuter"))
        with worker_thread(cluster, tmp_path):
            report = done.result(120)
    assert (report.outcome, report.usage.calls, len(model.requests), calls(model)[0]) == (
        outcome,
        spent,
        spent,
        1,
    )


def test_a_stopped_worker_hands_on_its_time_even_as_the_audits_loop_closes(
    cluster, model, shop, tmp_path, monkeypatch
):
    call_soon = asyncio.BaseEventLoop.call_soon_threadsafe

    def closing(loop, callback, *args, **more):
        handle = call_soon(loop, callback, *args, **more)
        if sys._getframe(1).f_globals["__name__"] == "rebut.fleet.worker":
            raise RuntimeError("Event loop is closed")
        return handle

    monkeypatch.setattr(asyncio.BaseEventLoop, "call_soon_threadsafe", closing)
    with in_thread(submit(cluster, shop, [], no_cache=True, max_seconds=600)) as done:
        with worker_thread(cluster, tmp_path):
            until(lambda: model.asked("refuter"))
            later = SimpleNamespace(monotonic=lambda: time.monotonic() + 600)
            monkeypatch.setattr("rebut.core.budget.time", later)
        with worker_thread(cluster, tmp_path):
            report = done.result(120)
    assert (report.outcome, report.usage.seconds > 600, calls(model)) == ("incomplete", True, (1, 1))
    assert "max_seconds" in " ".join(report.gaps)


def test_a_worker_that_is_cut_off_hangs_up_and_all_go_on_afterwards(
    cluster, model, shop, tmp_path, monkeypatch
):
    told = []
    with relay(cluster.address) as way:
        distant = cluster._replace(address=way.address)
        monkeypatch.setattr("rebut.fleet.share._TRUSTED_SECONDS", 5)
        monkeypatch.setattr("rebut.fleet.workflows.LEASE_SECONDS", 10)
        with worker_thread(distant, tmp_path) as log, in_thread(submit(distant, shop, told)) as done:
            until(lambda: model.asked("refuter"))
            way.is_cut = True
            until(lambda: any("lost touch" in line for line in log) and told)
            way.is_cut = False
            assert done.result(120).outcome == "defects"
    assert ("does not answer" in told[0], calls(model)) == (True, (1, 2))


def test_a_rate_limit_is_waited_out(cluster, model, shop, tmp_path):
    limited = error(429, "Slow down", {"retry-after": "0"})
    model.finder = lambda _: limited if len(model.requests) < 4 else found()
    with (
        worker_thread(cluster, tmp_path),
        in_thread(submit(cluster, shop, [], lens=["intent", "security"])) as done,
    ):
        assert (done.result(60).outcome, len(model.requests)) == ("clean", 5)


def test_answers_outlast_an_outage_and_the_run_of_the_workflow_that_took_them(cluster, tmp_path, monkeypatch):
    records = {str(number): Usage(calls=number) for number in range(30)}

    async def shelve(way):
        connection, loop = await cluster._replace(address=way.address).connect(), asyncio.get_running_loop()
        async with shelved_answers(connection, loop, "subject") as safe:
            for key, record in records.items():
                way.is_cut = key == "29"
                Store(tmp_path, "answers").put(key, record)
                await safe()
        way.is_cut = False
        while True:
            async with shelved_answers(await cluster.connect(), loop, "subject"):
                if Store(tmp_path, "answers").get("29", Usage):
                    return {key: Store(tmp_path, "answers").get(key, Usage) for key in records}
            await asyncio.sleep(0.3)

    monkeypatch.setattr("rebut.fleet.shelf._PATIENCE_SECONDS", 0.5)
    with worker_thread(cluster), relay(cluster.address) as way, in_thread(shelve(way)) as done:
        assert done.result(60) == records
    assert any(
        event.HasField("workflow_execution_continued_as_new_event_attributes") for event in events(cluster)
    )


def test_with_no_worker_the_submitter_says_so_and_gives_up(
    cluster, model, shop, command, tmp_path, monkeypatch
):
    monkeypatch.setattr("rebut.fleet.submit.PATIENCE_SECONDS", 1.5)
    done = command(tmp_path, "audit", *flags(cluster), f"--repo={shop.root}")
    assert (done.returncode, done.stderr.count(f"no worker serves the task queue {cluster.queue}")) == (3, 2)
    assert b"its submitter was stopped" in histories(cluster)


@pytest.mark.parametrize("door", [["worker"], ["audit", "--repo=."]])
def test_a_wrong_cluster_gets_one_line(address, door, command, tmp_path):
    for given, status, cure in [
        ([f"--temporal=127.0.0.1:{free_port()}"], 3, "check the address"),
        (["--temporal=not an address"], 2, "HOST:PORT"),
        ([f"--temporal={address}", "--namespace=absent"], 2, "check --namespace"),
    ]:
        done = command(tmp_path, *door, *given)
        assert (done.returncode, cure in done.stderr, done.stderr.count("\n")) == (status, True, 1), done


def certify(folder):
    """One self-signed certificate, for the server and the client alike."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=cluster.invalid")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("cluster.invalid")]), False)
    pem = serialization.Encoding.PEM
    (folder / "cert").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(folder / "cert"), str(folder / "key")


def test_tls_a_key_and_a_namespace_come_from_temporals_variables(
    cluster, model, command, tmp_path, monkeypatch
):
    shop, (cert, key) = released_shop(tmp_path / "shop"), certify(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key)
    tls.set_alpn_protocols(["h2"])
    tls.verify_mode = ssl.CERT_REQUIRED
    with relay(cluster.address, tls) as way:
        secure = cluster._replace(address=way.address)
        asked = ["audit", *flags(secure), f"--repo={shop.root}", "--lens=correctness", "--format=json"]
        assert "TEMPORAL_TLS" in command(tmp_path, *asked).stderr
        variables = {"SERVER_CA_CERT_PATH": cert, "CLIENT_CERT_PATH": cert, "CLIENT_KEY_PATH": key}
        for name, value in (variables | {"SERVER_NAME": "cluster.invalid"}).items():
            monkeypatch.setenv(f"TEMPORAL_TLS_{name}", value)
        monkeypatch.setenv("TEMPORAL_API_KEY", "the-clusters-key")
        monkeypatch.setenv("TEMPORAL_NAMESPACE", "other")
        with in_thread(secure.connect()) as connected:
            assert connected.result(60).client.api_key == "the-clusters-key"
        with worker_thread(secure, tmp_path):
            assert json.loads(command(tmp_path, *asked).stdout)["outcome"] == "clean"
        history = histories(secure._replace(namespace="other"))
    assert (b"shop" in history, b"the-clusters-key" in history) == (True, False)
