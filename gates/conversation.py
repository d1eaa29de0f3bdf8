"""One hook call's hold on a conversation: its log, its settings, and the decision being made."""

from __future__ import annotations

import os
from contextlib import suppress

from rebut.core.errors import UsageError
from rebut.gates import settings as gate_settings
from rebut.gates.calls import Decision
from rebut.gates.log import Log
from rebut.gates.places import Project
from rebut.gates.settings import Settings
from rebut.gates.traces import Traces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from rebut.gates.adapters import Claude
    from rebut.gates.rules import Objection
    from rebut.gates.state import State
    from rebut.gates.tree import Tree


class Conversation:
    def __init__(self, agent: Claude, project: Project, log: Log, decision: Decision) -> None:
        self.agent, self.project, self.log, self.decision = agent, project, log, decision
        self.traces = Traces(log.path)

    @property
    def state(self) -> State:
        return self.log.state

    @property
    def settings(self) -> Settings:
        return Settings(self.state.settings)

    @property
    def on(self) -> bool:
        return self.settings.enabled if self.state.switch is None else self.state.switch

    @property
    def tree(self) -> Tree:
        from rebut.gates.tree import Tree

        return Tree(self.project.root, self.log, self.settings)

    def keep_tree(self) -> str:
        """The tree as of the last look. Empty if it cannot be kept."""
        from rebut.gates.kept import keep

        if not (self.on and self.tree.in_git):
            return ""
        try:
            return keep(self.project, *self.tree.uncommitted())
        except OSError as error:
            self.log.faults.append(f"The tree could not be kept for the review: {error}")
            return ""

    def level(self, gate: str) -> str:
        return self.settings.level(gate) if self.on else "off"

    def say(self, message: str, about: Sequence[str] = ()) -> str:
        from rebut.gates.messages import say

        return say(self.settings, message, about)

    def deny(self, gates: list[str], message: str, about: Sequence[str]) -> None:
        self.log.record("denied", gates=gates)
        self.decision.action = "deny"
        self.decision.reasons.append(self.say(message, about))

    def remind(self, objections: list[Objection]) -> None:
        """Each reminder comes once in a task."""
        for objection in objections:
            if self.level(objection.gate) != "off" and objection.message not in self.state.told:
                self.log.record("told", about=objection.message)
                self.decision.notes.append(self.say(objection.message, objection.about))

    def trace(self, text: str) -> list[int]:
        """The project's own path is left out, or its words would bear on everything."""
        if cut := self.traces.cut():
            self.log.record("traces_cut", bytes=cut)
        return self.traces.add(text.replace(self.project.root, " "))

    def read_settings(self, *, guarded: bool = False, prompted: bool = False) -> None:
        """A `guarded` change came about in the agent's own tool call, and waits until the person has `prompted`."""
        if self.state.tampered and not prompted:
            return
        if (stamp := gate_settings.stamp(self.project.root)) == self.state.stamp:
            return
        try:
            values, problems = gate_settings.load(self.project.root)
        except UsageError as error:
            values, problems = self.state.settings, [str(error)]
        if guarded and values != self.state.settings:
            self.log.record("tampering")
            self.decision.warnings.append(self.say("tampered"))
        else:
            self.log.record("settings", values=values, problems=problems, stamp=stamp)

    def read_project(self, *, takes_spec: bool, guarded: bool = False) -> None:
        """Copies what was recorded with no conversation id. A spec goes to the first that comes for it."""
        if not os.path.exists(self.project.log):
            return
        with Log(self.project.log) as shared:
            if guarded and shared.state.switch is False:
                shared.record("switch", on=True)
                self.decision.warnings.append(self.say("switched_back"))
            if shared.state.switch != self.state.switch:
                self.log.record("switch", on=shared.state.switch)
            if shared.state.findings != self.state.findings:
                self.log.record("review", findings=shared.state.findings)
            if shared.state.verdict != self.state.verdict:
                self.log.record("verdict", verdict=shared.state.verdict)
            if takes_spec and shared.state.spec:
                self.log.record("spec", spec=shared.state.spec)
                shared.record("spec", spec=None)
        self.log.faults += shared.faults

    def take_up_spec_file(self) -> None:
        from rebut.core.spec import read_spec
        from rebut.gates.project import for_the_log, spec_path

        with suppress(UsageError):  # then there is no spec, and the grill says how to record one
            spec = for_the_log(read_spec(spec_path(self.project, self.settings)))
            if spec != self.state.spec:
                self.log.record("spec", spec=spec)
