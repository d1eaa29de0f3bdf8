"""One conformance suite, run on every kind of machine that this one can pose as."""

import asyncio
import errno
import fcntl
import functools
import os
import pickle
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import rebut.core.sandbox
from rebut.core.errors import GapError
from rebut.core.sandbox import Policy, seatbelt

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="poses as other machines with seccomp")

MIB = 1 << 20
NOBODY = 65534
SYSTEM_PYTHON = "/usr/bin/python3"

# Plays rebut, on a machine that refuses the system calls named in its first argument.
DRIVER = """
import asyncio, pickle, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
sys.path.insert(0, sys.argv[2])
from rebut.core.errors import GapError
from rebut.core.sandbox import backend, run
from rebut.core.sandbox.launcher import kernel, seccomp
kernel.call("prctl", kernel.PR_SET_NO_NEW_PRIVS, 1)
seccomp.install([(sys.argv[1], seccomp.REFUSE, [])])

async def answer(jobs):
    if not jobs:
        return backend()
    return await asyncio.gather(*(run(job[0], job[1], cwd=job[1].root, seconds=job[2]) for job in jobs))

while sys.stdin.buffer.peek():
    try:
        reply = asyncio.run(answer(pickle.load(sys.stdin.buffer)))
    except (GapError, KeyboardInterrupt) as error:
        reply = error
    sys.stdout.buffer.write(pickle.dumps(reply))
    sys.stdout.flush()
"""

ATTEMPT = """
import os, socket
def allowed(*statements):
    for statement in statements:
        try:
            exec(statement)
        except OSError:
            continue
        print(statement)
"""


@dataclass(frozen=True)
class Machine:
    backend: str | None
    refused: str = ""
    unprivileged: bool = False
    waived: bool = False


ISOLATING = {
    "namespaces": Machine("namespaces"),
    "namespaces-alone": Machine("namespaces", "landlock_create_ruleset", unprivileged=True),
    "ubuntu": Machine("landlock", "mount"),
    "docker": Machine("landlock", "unshare pidfd_getfd", unprivileged=True),
}
BARE = Machine(None, "unshare landlock_create_ruleset")
isolating = pytest.mark.parametrize("machine", ISOLATING.values(), ids=ISOLATING)
everywhere = pytest.mark.parametrize(
    "machine", [*ISOLATING.values(), replace(BARE, waived=True)], ids=[*ISOLATING, "waived"]
)


@functools.cache
def can_become_nobody():
    check = [SYSTEM_PYTHON, "-c", "import sys, ctypes; assert sys.version_info >= (3, 11)"]
    return os.geteuid() == 0 and Path(SYSTEM_PYTHON).exists() and subprocess.run(check).returncode == 0


class Driver:
    def __init__(self, machine, folder, prefix=()):
        self.user = NOBODY if machine.unprivileged and can_become_nobody() else None
        self.python = SYSTEM_PYTHON if self.user else os.path.realpath(sys.executable)
        self.process = subprocess.Popen(
            [*prefix, self.python, "-I", "-S", "-c", DRIVER, machine.refused, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"HOME": str(folder / "tools/home"), "API_KEY": "secret"},
            user=self.user,
            group=self.user,
            start_new_session=True,
        )

    def send(self, *jobs):
        self.process.stdin.write(pickle.dumps(jobs))
        self.process.stdin.flush()

    def receive(self):
        return pickle.load(self.process.stdout)

    def ask(self, *jobs):
        self.send(*jobs)
        return self.receive()


@contextmanager
def open_folder():
    """Unlike pytest's own, it has a short path that any user can reach."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def installation():
    with open_folder() as folder:
        source = Path(rebut.core.sandbox.__file__).parent
        shutil.copytree(source, folder / "rebut/core/sandbox")
        for name in ("errors.py", "scratch.py"):
            shutil.copy(source.parent / name, folder / "rebut/core")
        (folder / "tools/home").mkdir(parents=True)
        (folder / "tools/home/key").write_text("secret")
        subprocess.run(["chmod", "-R", "a+rwX", folder], check=True)
        yield folder


@pytest.fixture(scope="module")
def drivers(installation):
    with ExitStack() as stack:

        @functools.cache
        def start(machine, _purpose=None):
            driver = Driver(machine, installation)
            stack.enter_context(driver.process)
            if machine.backend and driver.ask() != machine.backend:
                pytest.skip(f"this machine cannot provide {machine.backend}")
            return driver

        yield start


class Box:
    def __init__(self, driver, machine, folder):
        self.driver, self.outside, self.root = driver, folder, folder / "run"
        self.root.mkdir()
        self.policy = Policy(self.root, waived=machine.waived)

    def job(self, command, seconds=30, readable=(), **changes):
        if self.driver.user:  # Only the sandbox, not file modes, may stand in the way.
            subprocess.run(["chown", "-hR", str(self.driver.user), self.outside], check=True)
        return command, replace(self.policy, readable=tuple(readable), **changes), seconds

    def run(self, command, **changes):
        reply = self.driver.ask(self.job(command, **changes))
        assert isinstance(reply, list), reply
        return reply[0]

    def shell(self, script, **changes):
        return self.run(["sh", "-ec", script], **changes)

    def python(self, code, readable=(), **changes):
        (self.root / "script.py").write_text(ATTEMPT + textwrap.dedent(code))
        command = [self.driver.python, "-S", "script.py"]
        return self.run(command, readable=[Path(sys.base_prefix), *readable], **changes)

    def allowed(self, statements, **changes):
        """Which of these Python statements succeed."""
        result = self.python(f"allowed(*{statements!r})", **changes)
        assert result.status == 0, result.output
        return result.output.splitlines()


@pytest.fixture
def box(machine, drivers):
    with open_folder() as folder:
        yield Box(drivers(machine), machine, folder)


def plant(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@everywhere
def test_a_failing_or_missing_command_is_a_result(box):
    result = box.shell(r"cat; echo out; echo err >&2; printf '\377'; exit 3")
    assert (result.status, result.output, result.stopped) == (3, "out\nerr\n\ufffd", None)
    missing = box.run(["no-such-program"])
    assert missing.status == 127 and "no-such-program" in missing.output
    assert box.shell("kill -TERM $$").status == 128 + signal.SIGTERM


@everywhere
def test_nothing_is_inherited(box):
    env = dict(line.split("=", 1) for line in box.run(["env"], env={"GRANTED": "a b"}).output.splitlines())
    assert set(env) == {"PATH", "LANG", "HOME", "TMPDIR", "GRANTED"}
    assert Path(env["HOME"]).parent == Path(env["TMPDIR"]).parent == box.root
    assert box.run(["ls", "/proc/self/fd"]).output.split() == ["0", "1", "2", "3"]  # 3 is ls's own.
    assert not list(box.root.iterdir())


@isolating
def test_the_change_cannot_steer_the_launcher(box):
    escaped = box.outside / "escaped"
    for name in ("sitecustomize.py", "ctypes.py", "launcher/__init__.py"):
        plant(box.root / name, f"open({str(escaped)!r}, 'w')")
    (box.root / "link").symlink_to(plant(box.outside / "private/key").parent)
    result = box.shell("cat link/key", env={"PYTHONPATH": str(box.root)}, readable=[box.root / "link"])
    assert result.status == 1 and "secret" not in result.output and not escaped.exists()


@isolating
def test_nothing_outside_the_root_changes(box):
    files = [plant(box.outside / "tools/file"), plant(box.outside / "private/file")]
    (box.root / "link").symlink_to(files[0])
    before = [(file.stat().st_mode, file.stat().st_mtime_ns) for file in files]
    attempts = [
        attempt.replace("FILE", repr(str(path)))
        for path in [*files, "link"]
        for attempt in (
            "open(FILE, 'a')",
            "open(FILE, 'r+')",
            "os.truncate(FILE, 0)",
            "os.chmod(FILE, 0o777)",
            "os.chown(FILE, os.getuid(), -1)",
            "os.utime(FILE, (1, 1))",
            "os.setxattr(FILE, 'user.note', b'x')",
            "os.fchmod(os.open(FILE, os.O_RDONLY), 0o777)",
            "os.utime(os.open(FILE, os.O_RDONLY))",
            "os.link(os.path.realpath(FILE), 'hard')",
            "os.rename(os.path.realpath(FILE), 'moved')",
            "os.unlink(os.path.realpath(FILE))",
            "open(os.path.realpath(FILE) + '.new', 'w')",
        )
    ]
    assert box.allowed(attempts, readable=[files[0].parent]) == []
    assert [(file.stat().st_mode, file.stat().st_mtime_ns) for file in files] == before
    assert [file.read_text() for file in files] == ["secret", "secret"]


@isolating
def test_files_under_the_root_behave_as_usual(box):
    result = box.shell("""
        mkdir -p a/b; echo x > a/b/f; chmod 751 a/b/f; touch -d @1000 a/b/f; chown "$(id -u)" a/b/f
        ln -s /nowhere a/link; touch -h -d @2000 a/link; ln a/b/f a/hard; cp -a a c; tar cf t.tar c; rm -r c
        tar xf t.tar; mv c/b/f "$TMPDIR/f"; stat -c '%a %Y' "$TMPDIR/f" c/link; echo done > /dev/stderr
    """)
    assert result.output == "751 1000\n777 2000\ndone\n"


@isolating
def test_only_what_the_policy_names_can_be_read(box, installation):
    opt = box.outside / "opt"
    shown = [plant(opt / "tool"), plant(opt / "app/.venv/module"), box.outside / "alias/file"]
    (box.outside / "alias").symlink_to(plant(box.outside / "target/file").parent)
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as shared:
        Path(shared.name).chmod(0o666)
        withheld = [
            plant(opt / "app/.env"),
            plant(opt / "token"),
            plant(box.outside / "other-run/file"),
            installation / "tools/home/key",
            f"/proc/{box.driver.process.pid}/environ",
            f"/proc/{box.driver.process.pid}/root{opt}/app/.env",
            shared.name,
        ]
        reads = [f"open({str(path)!r}).read()" for path in shown + withheld]
        allowed = box.allowed(
            [*reads, f"open({shared.name!r}, 'r+')"],
            readable=[opt, opt / "app/.venv", box.outside / "alias", installation / "tools", Path("/")],
            hidden=(opt / "app", opt / "token"),
        )
    assert allowed == reads[: len(shown)]


@isolating
def test_no_capability_is_left(box):
    assert box.shell("grep -E '^Cap(Eff|Prm)' /proc/self/status | cut -f2").output.split() == ["0" * 16] * 2


@isolating
def test_outside_processes_are_out_of_reach(box):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=box.driver.user, process_group=0) as victim:
        attempts = [
            f"os.kill({victim.pid}, 9)",
            f"os.killpg({victim.pid}, 9)",
            f"import signal; signal.pidfd_send_signal(os.pidfd_open({victim.pid}), 9)",
            f"import resource; resource.prlimit({victim.pid}, resource.RLIMIT_CPU, (0, 0))",
            f"import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {victim.pid})",
            f"os.setpriority(os.PRIO_PROCESS, {victim.pid}, 19)",
            f"open('/proc/{victim.pid}/mem', 'rb')",
        ]
        assert box.allowed(attempts) == []
    assert victim.returncode == 0


@isolating
def test_the_users_terminal_is_out_of_reach(box):
    master, terminal = os.openpty()
    with os.fdopen(master), os.fdopen(terminal):
        os.fchmod(terminal, 0o666)
        name = os.ttyname(terminal)
        assert box.allowed([f"os.open({name!r}, os.O_RDWR)", f"os.open({name!r}, os.O_RDONLY)"]) == []


@contextmanager
def host_socket(family, kind, address):
    with socket.socket(family, kind) as server:
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        yield server


@isolating
def test_the_hosts_services_are_out_of_reach(box):
    tools = plant(box.outside / "tools/file").parent
    stream, datagram, unix = socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.AF_UNIX
    with (
        host_socket(socket.AF_INET, stream, ("127.0.0.1", 0)) as tcp,
        host_socket(socket.AF_INET, datagram, ("127.0.0.1", 0)) as udp,
        host_socket(unix, stream, str(box.outside / "a.sock")) as private,
        host_socket(unix, stream, str(tools / "b.sock")) as readable,
        host_socket(unix, stream, f"\0{box.outside}") as abstract,
        host_socket(unix, datagram, str(box.outside / "log.sock")) as log,
    ):
        (box.root / "link.sock").symlink_to(private.getsockname())
        port = tcp.getsockname()[1]
        paths = [private.getsockname(), readable.getsockname(), abstract.getsockname(), "link.sock"]
        attempts = [
            *(f"socket.create_connection(({host!r}, {port}))" for host in ("localhost", "::ffff:127.0.0.1")),
            *(f"socket.socket(socket.AF_UNIX).connect({path!r})" for path in paths),
            f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {log.getsockname()!r})",
            # A server of its own on the same port must not open the way.
            f"s = socket.create_server(('127.0.0.2', {port})); socket.socket().connect({tcp.getsockname()})",
        ]
        box.allowed(attempts, readable=[tools])
        assert select.select([tcp, udp, private, readable, abstract, log], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "machine", [ISOLATING["namespaces"], ISOLATING["ubuntu"]], ids=["namespaces", "ubuntu"]
)
def test_there_is_no_way_to_or_from_another_address(box, machine, installation):
    """rebut runs in a network of the test's own, in which a second interface stands for the outside."""
    network = "ip link set lo up; ip link add v0 type veth; ip addr add 192.0.2.1 dev v0; ip link set v0 up"
    prefix = ["unshare", "-Urn", "sh", "-ec", f'PATH=$PATH:/usr/sbin; {network}; exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces and iproute2")
    box.driver = Driver(machine, installation, prefix)
    attempts = [
        "s = socket.create_server(('', 8000)); socket.create_connection(('192.0.2.1', 8000), 5)",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('192.0.2.1', 53))",
    ]
    knock = "import socket; print(socket.socket().connect_ex(('192.0.2.1', 8001)))"
    serve = "import socket, time; s = socket.create_server(('', 8001)); open('ready', 'w'); time.sleep(60)"
    with box.driver.process:
        assert box.allowed(attempts, waived=True) == attempts
        assert box.allowed(attempts) == []
        box.driver.send(box.job([box.driver.python, "-S", "-c", serve], readable=[Path(sys.base_prefix)]))
        wait_until((box.root / "ready").exists)
        beside = ["nsenter", "-U", "-n", "--preserve-credentials", f"-t{box.driver.process.pid}"]
        answer = subprocess.check_output([*beside, sys.executable, "-S", "-c", knock])
        box.driver.process.kill()
    assert int(answer) == errno.ECONNREFUSED


@isolating
def test_a_granted_port_and_socket_answer(box):
    def shout(server):
        with server.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.sendall(stream.read().upper())

    path = box.outside / "db.sock"
    with (
        host_socket(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)) as tcp,
        host_socket(socket.AF_UNIX, socket.SOCK_STREAM, str(path)) as unix,
    ):
        for server in (tcp, unix):
            threading.Thread(target=shout, args=(server,), daemon=True).start()
        port = tcp.getsockname()[1]
        code = f"""
            unix = socket.socket(socket.AF_UNIX)
            unix.connect({str(path)!r})
            for client in (socket.create_connection(("localhost", {port})), unix):
                client.sendall(b"hello")
                client.shutdown(socket.SHUT_WR)
                print(client.makefile().read())
        """
        assert box.python(code, ports=(port,), sockets=(path,)).output == "HELLO\nHELLO\n"


@isolating
def test_a_suite_reaches_its_own_servers(box):
    result = box.python("""
        import asyncio

        async def greet(reader, writer):
            writer.write(b"hello")
            writer.close()

        async def main():
            port = 0
            for host, target in [("127.0.0.1", "localhost"), ("0.0.0.0", "0.0.0.0"), ("", "127.0.0.1")]:
                async with await asyncio.start_server(greet, host, port) as server:
                    port = server.sockets[0].getsockname()[1]  # A fixed port from the second round on.
                    reader, writer = await asyncio.open_connection(target, port)
                    print((await reader.read()).decode())
            for path in (os.environ["TMPDIR"] + "/own.sock", "relative.sock"):
                async with await asyncio.start_unix_server(greet, path):
                    reader, writer = await asyncio.open_unix_connection(path)
                    print((await reader.read()).decode())

        asyncio.run(main())
    """)
    assert result.output == "hello\n" * 5


@isolating
def test_a_fixed_port_serves_each_run_though_the_host_has_it(box):
    with host_socket(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)) as host:
        code = f"""
            server = socket.create_server({host.getsockname()})
            socket.create_connection({host.getsockname()}).sendall(b"own")
            print(server.accept()[0].recv(9).decode())
            allowed("socket.create_server({host.getsockname()})")
        """
        assert box.python(code).output == "own\n"
        assert not select.select([host], [], [], 0)[0]


@isolating
def test_multiprocessing_terminals_and_signals_work(box):
    result = box.python("""
        import multiprocessing, pty, subprocess
        from multiprocessing.shared_memory import SharedMemory

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(abs, [-1, -2]))
            memory = SharedMemory(create=True, size=1)
            memory.buf[0] = 7
            again = SharedMemory(memory.name)
            print(again.buf[0])
            memory.unlink()
            master, terminal = pty.openpty()
            subprocess.run(["sh", "-c", "test -t 1 && printf terminal"], stdout=terminal)
            print(os.read(master, 99).decode())
            child = subprocess.Popen(["sleep", "60"], start_new_session=True)
            os.killpg(child.pid, 15)
            print(child.wait())
    """)
    assert result.output == "[1, 2]\n7\nterminal\n-15\n"


@pytest.mark.parametrize("machine", [ISOLATING["namespaces"]], ids=["namespaces"])
def test_a_hard_coded_tmp_is_private_and_counts_as_disk(box):
    name = f"{box.outside}.note"
    assert box.shell(f"echo x > {name}; cat {name}").output == "x\n"
    assert not Path(name).exists()
    assert (
        box.shell("for n in 1 2 3; do head -c 3M /dev/zero > /tmp/$n; done", disk=4 * MIB).stopped == "disk"
    )


TOOLS = {
    "git": "git init -q; git -c user.name=a -c user.email=a@b commit --allow-empty -mok; git log --format=%s",
    "node": """node -e '
        const server = require("http").createServer((_, reply) => reply.end("ok")).listen(0, () =>
            require("http").get(`http://localhost:${server.address().port}`, {agent: false}, (reply) => {
                reply.on("data", (text) => console.log(String(text))).on("end", () => server.close())
            }))'""",
}


@isolating
@pytest.mark.parametrize("tool", TOOLS)
def test_real_tools_work(box, tool):
    if not (program := shutil.which(tool)):
        pytest.skip(f"{tool} is not installed")
    folder = Path(program).resolve().parent
    result = box.shell(f"PATH={folder}:$PATH; {TOOLS[tool]}", readable=[folder.parent])
    assert result.output.splitlines()[-1:] == ["ok"], result.output


@everywhere
def test_the_time_limit_stops_a_run_and_keeps_its_output(box):
    result = box.shell("trap '' TERM; echo begun; sleep 60", seconds=0.3)
    assert (result.stopped, result.status, result.output) == ("time", 137, "begun\n")


@everywhere
def test_memory_counts_all_processes_but_not_reservations(box):
    code = "import time; os.fork(); os.fork(); held = b'x' * (30 << 20); time.sleep(60)"
    assert box.python(code, memory=90 * MIB).stopped == "memory"
    code = "import mmap, time; held = mmap.mmap(-1, 1 << 36, mmap.MAP_PRIVATE, 0); time.sleep(0.1)"
    assert box.python(code, memory=90 * MIB).status == 0


@everywhere
@pytest.mark.parametrize(
    "script",
    [
        "exec cat /dev/zero > big",
        "mkdir deep; for n in 1 2 3; do head -c 2M /dev/zero > deep/$n; done; sleep 60",
        "exec 3>a 4>b; rm a b; head -c 3M /dev/zero >&3; head -c 3M /dev/zero >&4; sleep 60",
    ],
    ids=["one file", "many files", "deleted files"],
)
def test_the_disk_limit_stops_a_run(box, script):
    assert box.shell(script, disk=4 * MIB).stopped == "disk"


@everywhere
def test_output_keeps_its_head_and_tail(box):
    endless = box.shell("echo first; yes", output=1000)
    assert (
        endless.stopped == "output" and endless.output.startswith("first\ny\n") and len(endless.output) < 1100
    )
    long = box.shell("echo first; head -c 5M /dev/zero; echo last")
    head, count, tail = re.split(r"\n\[(\d+) bytes left out\]\n", long.output)
    assert long.stopped is None and head.startswith("first\n") and tail.endswith("last\n")
    assert len(head) + int(count) + len(tail) == 5 * MIB + len("first\nlast\n")


def is_held(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@everywhere
@pytest.mark.parametrize("ending", ["exit", "time", "interrupt", "kill"])
def test_no_process_outlives_the_run(box, machine, drivers, ending):
    """Every process of the run inherits a lock, which is free only when all have gone."""
    if ending == "kill":
        box.driver = drivers(machine, "to be killed")
    lock = plant(box.root / "lock")
    script = """exec 9<lock; flock 9; (setsid sh -c 'touch ready; exec sleep 60' &)
        until test -e finish; do sleep 0.01; done"""
    box.driver.send(box.job(["sh", "-c", script], seconds=0.3 if ending == "time" else 50))
    wait_until((box.root / "ready").exists)
    assert ending == "time" or is_held(lock)
    if ending == "kill":
        os.killpg(box.driver.process.pid, signal.SIGKILL)
        wait_until(lambda: not is_held(lock))
        return
    if ending == "exit":
        plant(box.root / "finish")
    if ending == "interrupt":  # asyncio turns it into a cancellation.
        os.killpg(box.driver.process.pid, signal.SIGINT)
    assert isinstance(box.driver.receive(), KeyboardInterrupt if ending == "interrupt" else list)
    assert not is_held(lock)


@everywhere
def test_runs_go_on_side_by_side(box):
    script = "touch $0; until test $(ls | wc -l) = 8; do sleep 0.02; done; echo $0"
    results = box.driver.ask(*(box.job(["sh", "-c", script, str(n)]) for n in range(8)))
    assert [result.output for result in results] == [f"{n}\n" for n in range(8)]


def test_any_thread_may_run_a_command(tmp_path):
    def run_in_own_loop(word):
        policy = Policy(tmp_path, waived=True)
        return asyncio.run(rebut.core.sandbox.run(["echo", word], policy, cwd=tmp_path, seconds=30)).output

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run_in_own_loop, "abc")) == ["a\n", "b\n", "c\n"]


@pytest.mark.parametrize("machine", [BARE], ids=["bare"])
def test_without_a_sandbox_nothing_runs(box):
    error = box.driver.ask(box.job(["touch", "ran"]))
    assert isinstance(error, GapError) and "\n" not in str(error)
    assert all(word in str(error) for word in ("unshare", "Landlock", "--no-sandbox"))
    assert not (box.root / "ran").exists()


def test_the_seatbelt_profile_bars_busy_ports_and_keeps_paths_as_text(tmp_path, monkeypatch):
    rows = ["tcp4 0 0 127.0.0.1.5432 *.* LISTEN", "tcp46 0 0 *.6379 *.* LISTEN", "tcp4 0 0 *.99 *.* CLOSED"]
    netstat = plant(tmp_path / "netstat", "#!/bin/sh\n" + "".join(f"echo '{row}'\n" for row in rows))
    netstat.chmod(0o755)
    monkeypatch.setattr(seatbelt, "NETSTAT", netstat)
    root = plant(tmp_path / '"))(allow default)/file').parent
    command = seatbelt.wrap(["true"], {"DYLD_X": "y"}, Policy(root, ports=(5432,)))
    profile = command[command.index("-p") + 1]
    assert re.findall(r'deny network-outbound .*:(\d+)"', profile) == ["6379"]
    assert "allow default" not in profile and any(word.endswith(f"={root}") for word in command)
    assert command[-3:] == ["/usr/bin/env", "DYLD_X=y", "true"]
