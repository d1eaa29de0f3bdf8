"""A cluster's workflows outlive the release that started them."""

import asyncio
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.converter import DataConverter
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from rebut.core.errors import UsageError
from rebut.fleet.job import Job
from rebut.fleet.workflows import Audit, Shelf, Slots

FOLDER = Path(__file__).parent / "v1/fleet"


def history(name):
    return WorkflowHistory.from_json(name, (FOLDER / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["rebut-audit", "rebut-answers", "rebut-slots"])
def test_a_history_replays(name):
    replayer = Replayer(workflows=[Audit, Shelf, Slots], workflow_runner=UnsandboxedWorkflowRunner())
    assert asyncio.run(replayer.replay_workflow(history(name))).replay_failure is None


def test_a_submitted_audit_opens_whole_and_a_newer_one_is_refused():
    payloads = history("rebut-audit").events[0].workflow_execution_started_event_attributes.input.payloads
    [sent] = asyncio.run(DataConverter.default.decode(payloads))
    assert Job.received(sent).sent().items() >= sent.items()
    with pytest.raises(UsageError, match="newer rebut"):
        Job.received(sent | {"version": 2, "more": True})
