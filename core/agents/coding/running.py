"""One headless run of a coding agent, which ends with all its children however we end."""

import asyncio
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rebut.core.agents.coding.dialect import Job, Launch
from rebut.core.agents.protocol import DEPTH_CAP, FatalError
from rebut.core.errors import GapError
from rebut.core.paths import program_folders

MAX_OUTPUT_BYTES = 16_000_000
_POLL_SECONDS = 0.02
# They would point the agent at the user's checkout, or tell it that it runs inside the caller's conversation.
_NOT_INHERITED = re.compile(r"GIT_.*|REBUT_API_KEY|OLDPWD|CLAUDECODE|CLAUDE_PROJECT_DIR|GEMINI_CLI_IDE_.*")


class Run(NamedTuple):
    status: int
    output: str
    complaint: str


async def run_agent(name: str, launch: Launch, job: Job, seconds: float) -> Run:
    """The streams are files, so that a child which outlives the agent cannot hold the run open."""
    streams = job.folder / "stdout", job.folder / "stderr"
    process = _start(name, launch, job, *streams)
    try:
        with _group_ended(process):
            async with asyncio.timeout(seconds):
                while process.poll() is None and _fit(streams):
                    await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        raise GapError(f"{name} gave no answer in {seconds:g} s; raise call_seconds") from None
    if not _fit(streams):
        raise GapError(f"{name} printed over {MAX_OUTPUT_BYTES:,} bytes; run it by hand to see why")
    return Run(process.returncode, *(file.read_text(encoding="utf-8", errors="replace") for file in streams))


def _start(name: str, launch: Launch, job: Job, output: Path, complaint: Path) -> subprocess.Popen[bytes]:
    env = {
        variable: value for variable, value in os.environ.items() if not _NOT_INHERITED.fullmatch(variable)
    }
    env |= {DEPTH_CAP: "1", "PATH": os.pathsep.join(program_folders()), "PWD": str(job.copy), "NO_COLOR": "1"}
    with (
        Path(job.file("stdin", launch.stdin)).open("rb") as stdin,
        output.open("wb") as stdout,
        complaint.open("wb") as stderr,
    ):
        try:
            return subprocess.Popen(
                [name, *launch.arguments],
                cwd=job.copy,
                env={**env, **launch.env},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise FatalError(f"{name} cannot be started ({error.strerror}); reinstall it") from None


@contextmanager
def _group_ended(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """A watcher waits on a pipe that only we hold, so that the group ends even if we are killed."""
    watch = ["/bin/sh", "-c", f"read -r _; kill -s KILL -- -{process.pid}"]
    quiet = subprocess.DEVNULL
    try:
        with subprocess.Popen(
            watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ):
            yield
    finally:
        if process.poll() is None:  # the watcher could not be started, or its signal is on the way
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _fit(streams: tuple[Path, Path]) -> bool:
    return all(file.stat().st_size <= MAX_OUTPUT_BYTES for file in streams)
