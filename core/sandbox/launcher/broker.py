"""Stands in for namespaces where they are not to be had, by answering the calls that seccomp pauses."""

import _thread
import errno
import resource
import select

from . import Request
from .files import METADATA, PATHS, Files
from .network import Network
from .processes import descendants, is_descendant
from .question import Question

# Where the other calls name a process, if not in their first argument.
TARGET = {"setpriority": 1, "fcntl": 2}


class Broker:
    def __init__(self, request: Request) -> None:
        self.network, self.files = Network(request), Files(request)
        self.closing = False
        """Once set, no process can leave its group, so killing the groups catches them all."""

    def serve(self, listener: int) -> None:
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # Each claimed port holds a descriptor.
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        while waiting.poll()[0][1] & select.POLLIN:
            try:
                question = Question(listener)
            except OSError:  # The caller was interrupted.
                continue
            if self.closing:
                return
            if question.name == "connect":  # It may block.
                _thread.start_new_thread(self._settle, (question,))
            else:
                self._settle(question)

    def _settle(self, question: Question) -> None:
        try:
            self._decide(question)
        except OSError as error:
            try:
                question.answer(error.errno or errno.EPERM)
            except OSError:  # The caller is gone.
                return

    def _decide(self, question: Question) -> None:
        if question.name == "socket":
            self.network.create(question)
        elif question.name == "bind":
            self.network.bind(question)
        elif question.name == "connect":
            self.network.connect(question)
        elif question.name in METADATA:
            self.files.change_metadata(question)
        elif question.name in PATHS:
            self.files.redirect(question)
        elif question.name in ("setsid", "setpgid") or _aims_inside(question):
            question.proceed()
        else:
            question.answer(errno.ESRCH)


def _aims_inside(question: Question) -> bool:
    """At a process, the caller (0) or a group (negative). No group spans sessions, and the run has its own."""
    target = question.numbers[TARGET.get(question.name, 0)]
    if target < 0:
        return any(process.group == -target for process in descendants())
    return target == 0 or is_descendant(target)
