"""Starts the review that a stop asked for, in a process that can outlive the hook."""

import os
import sys
import time

from rebut.gates.calls import Wish

GO_ON = b"!"
"""The hook's parting word. If the review's input ends without it, the hook was cancelled."""


def start_and_wait(wish: Wish, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    output = wish.output
    reader, writer = os.pipe()
    try:
        # -P, or a package of the project's could stand in for one of ours.
        command = [sys.executable, "-P", "-m", "rebut.delivery.detached", wish.root, wish.log, wish.job]
        streams = [(os.POSIX_SPAWN_DUP2, source, to) for to, source in enumerate((reader, output, output))]
        child = os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setsid=True)
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.02)
        os.write(writer, GO_ON)
    finally:
        for file in (output, reader, writer):
            os.close(file)
