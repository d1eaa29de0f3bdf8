"""A system call that seccomp has paused until the broker answers it."""

import ctypes
import os
import struct

from .kernel import AT_FDCWD, NUMBERS, call

RECEIVE, SEND, ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
CONTINUE, AT_NUMBER, AND_ANSWER = 1, 1, 2
NAMES = {number: name for name, number in NUMBERS.items()}
PATH_MAX = 4096


class Question:
    """The caller can change its memory after we have read it. So whatever rests on that memory, the broker
    does itself, on its own copy. It lets a call proceed only on its numbers, or where Landlock decides.
    """

    def __init__(self, listener: int) -> None:
        """Waits for the next call."""
        self.listener = listener
        message = ctypes.create_string_buffer(80)
        call("ioctl", listener, RECEIVE, message)
        self.id, self.thread, number, *self.pointers = struct.unpack("QI4xi12x6q", message.raw)
        self.numbers = struct.unpack_from("i4x" * 6, message.raw, 32)
        self.name = NAMES[number]

    def memory(self, argument: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, self.pointers[argument])
        finally:
            os.close(descriptor)

    def rewrite(self, argument: int, content: bytes) -> None:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            os.pwrite(descriptor, content, self.pointers[argument])
        finally:
            os.close(descriptor)

    def text(self, argument: int) -> str:
        return os.fsdecode(self.memory(argument, PATH_MAX).partition(b"\0")[0])

    def locate(self, path: str, folder: int = AT_FDCWD, flags: int = 0) -> "Pinned":
        """The file that the caller means. An empty path means `folder` itself."""
        here = f"/proc/{self.thread}/"
        if path.startswith("/proc/self/"):
            path = here + path.removeprefix("/proc/self/")
        start = here + ("cwd" if folder == AT_FDCWD else f"fd/{folder}")
        return Pinned(os.path.join(start, path), flags) if path else Pinned(start)

    def answer(self, error: int = 0) -> None:
        call("ioctl", self.listener, SEND, struct.pack("QqiI", self.id, 0, -error, 0))

    def proceed(self) -> None:
        call("ioctl", self.listener, SEND, struct.pack("QqiI", self.id, 0, 0, CONTINUE))

    def give(self, descriptor: int, flags: int, *, replacing: int | None = None) -> None:
        """Answers with our descriptor, or puts it in the place of one of the caller's. Closes ours."""
        how = AND_ANSWER if replacing is None else AT_NUMBER
        message = struct.pack("QIIII", self.id, how, descriptor, replacing or 0, flags & os.O_CLOEXEC)
        try:
            call("ioctl", self.listener, ADD_DESCRIPTOR, message)
        finally:
            os.close(descriptor)


class Pinned:
    """A file that cannot be swapped between its check and its use. `handle` leads to it, `real` names it."""

    def __init__(self, path: str, flags: int = 0) -> None:
        self.descriptor = os.open(path, os.O_PATH | flags)
        self.handle = f"/proc/self/fd/{self.descriptor}"

    @property
    def real(self) -> str:
        return os.readlink(self.handle)

    def __enter__(self) -> "Pinned":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)
