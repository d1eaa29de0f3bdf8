"""What the gates' log knows of a coding agent's task, in the engine's terms."""

from dataclasses import replace
from typing import NamedTuple

from rebut.core.delivery import Disposition, Trail
from rebut.core.snapshot.recorded import Recorded
from rebut.gates.kept import recall
from rebut.gates.log import Log, read_state, restore
from rebut.gates.places import Project
from rebut.gates.state import State
from rebut.gates.traces import masked
from rebut.options import Request
from rebut.render.agent import clipped
from rebut.render.words import one_line


def for_the_log(text: str) -> str:
    return clipped(masked(one_line(text)), 400)


class Red(NamedTuple):
    tree: Recorded | None
    """None when it is no longer kept."""
    before_source: bool


class Task:
    """With no log it is empty, and changes nothing."""

    def __init__(self, project: Project, log: str | None) -> None:
        self.project, self.log = project, log
        self.state = read_state(log) if log else State()

    @classmethod
    def behind(cls, request: Request) -> "Task":
        """The latest conversation's, unless the change is not the working tree's, or that has left its branch."""
        project = Project(str(request.git.root.resolve()))
        log = project.latest_conversation() if request.target.is_of_the_work_tree else None
        if seen := restore(f"{log}.tree").get("head") if log else "":
            shared = request.git.text("merge-base", seen, "HEAD", ok=(0, 1, 128))
            log = log if shared == seen else None
        return cls(project, log)

    def applied_to(self, request: Request) -> Request:
        """Its start becomes the base, and its coding agent the author."""
        author = request.settings.author or self.state.author or None
        return request._replace(
            target=replace(request.target, start=self._kept(request, self.state.base)),
            settings=request.settings.model_copy(update={"author": author}),
        )

    def reds(self, request: Request) -> list[Red]:
        reds = [Red(self._kept(request, red["tree"]), red["before_source"]) for red in self.state.reds]
        return [red for red in reds if red.tree or not request.target.named]

    def trail(self) -> Trail:
        answers = list(self.state.answers.values())
        return Trail.model_validate({"timeline": self.state.timeline, "dispositions": answers})

    def record(self, answers: list[Disposition]) -> None:
        if self.log and answers:
            with Log(self.log) as log:
                for answer in answers:
                    log.record(
                        "answer", disposition=answer.model_dump() | {"reason": for_the_log(answer.reason)}
                    )
            self.state = log.state

    def _kept(self, request: Request, name: str) -> Recorded | None:
        kept = recall(self.project, name) if name else None
        return Recorded(*kept) if kept and (not kept[0] or request.git.commit(kept[0])) else None
