"""The broker's files: what Landlock does not guard, and what it can only grant for the whole machine."""

import errno
import os
import struct

from . import Request, within
from .kernel import AT_EMPTY_PATH, AT_FDCWD, call
from .question import Pinned, Question

AT_SYMLINK_NOFOLLOW = 0x100
TIOCGPTN = 0x80045430
# Where each call has its (folder or descriptor, path, first value, flags).
METADATA = {
    "chmod": (None, 0, 1, None),
    "fchmod": (0, None, 1, None),
    "fchmodat": (0, 1, 2, None),
    "chown": (None, 0, 1, None),
    "lchown": (None, 0, 1, None),
    "fchown": (0, None, 1, None),
    "fchownat": (0, 1, 2, 4),
    "utimensat": (0, 1, 2, 3),
}
# Where each call has its paths.
PATHS = {"open": [0], "openat": [1], "link": [0, 1], "linkat": [1, 3], "unlink": [0], "unlinkat": [1]}


class Files:
    def __init__(self, request: Request) -> None:
        self.root = request.root
        self.shared_memory = os.open(request.shared_memory, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
        self.terminals: dict[str, Pinned] = {}

    def change_metadata(self, question: Question) -> None:
        """Modes, owners and times change under the root only."""
        value = METADATA[question.name][2]
        with _subject(question) as file:
            if not within(file.real, self.root):
                raise OSError(errno.EPERM, "outside the root")
            if "chmod" in question.name:
                call("fchmodat", AT_FDCWD, file.handle, question.numbers[value])
            elif "chown" in question.name:
                call("fchownat", AT_FDCWD, file.handle, *question.numbers[value : value + 2])
            else:
                times = question.memory(value, 32).ljust(32, b"\0") if question.pointers[value] else 0
                call("utimensat", AT_FDCWD, file.handle, times)
        question.answer()

    def redirect(self, question: Question) -> None:
        """Gives the run a /dev/shm and terminals of its own. Landlock decides about every other path."""
        try:
            paths = [question.text(argument) for argument in PATHS[question.name]]
        except OSError:
            return question.proceed()
        if all(os.path.dirname(path) == "/dev/shm" for path in paths):
            return self._use_shared_memory(question, *map(os.path.basename, paths))
        if "open" in question.name and (paths[0] == "/dev/ptmx" or paths[0] in self.terminals):
            return self._open_terminal(question, paths[0])
        return question.proceed()

    def _use_shared_memory(self, question: Question, name: str, new_name: str = "") -> None:
        folder = self.shared_memory
        if "open" in question.name:
            flags, mode = _open_arguments(question)
            return question.give(os.open(name, flags | os.O_NOFOLLOW, mode, dir_fd=folder), flags)
        if "unlink" in question.name:
            os.unlink(name, dir_fd=folder)
        else:
            call("linkat", folder, name, folder, new_name)
        return question.answer()

    def _open_terminal(self, question: Question, path: str) -> None:
        flags = _open_arguments(question)[0] & ~os.O_NOFOLLOW | os.O_NOCTTY
        if path in self.terminals:
            return question.give(os.open(self.terminals[path].handle, flags), flags)
        import fcntl

        master = os.open(path, flags)
        (number,) = struct.unpack("I", fcntl.ioctl(master, TIOCGPTN, bytes(4)))
        # Pinned, because the number may pass to one of the user's terminals once this one is closed.
        if stale := self.terminals.get(name := f"/dev/pts/{number}"):
            os.close(stale.descriptor)
        self.terminals[name] = Pinned(name)
        return question.give(master, flags)


def _open_arguments(question: Question) -> tuple[int, ...]:
    return question.numbers[PATHS[question.name][0] + 1 :][:2]


def _subject(question: Question) -> Pinned:
    folder_at, path_at, _, flags_at = METADATA[question.name]
    folder = AT_FDCWD if folder_at is None else question.numbers[folder_at]
    flags = 0 if flags_at is None else question.numbers[flags_at]
    if path_at is None or not question.pointers[path_at]:
        return question.locate("", folder)
    if not (path := question.text(path_at)) and not flags & AT_EMPTY_PATH:
        raise OSError(errno.ENOENT, "empty path")
    follow = question.name != "lchown" and not flags & AT_SYMLINK_NOFOLLOW
    return question.locate(path, folder, 0 if follow else os.O_NOFOLLOW)
