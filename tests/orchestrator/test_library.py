import asyncio
import json
import logging
import os
import re
import signal
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path
from typing import TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelAuthenticationError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

import rebut
from support.model import confirmed, found
from support.shop import BOUNDARY

ONE = {"lens": ["correctness"]}
THREAD = {"configurable": {"thread_id": "1"}}
ROOT = Path(__file__).parents[2]
STEPS = [("lens", "started"), ("lens", "found"), ("finding", "started"), ("finding", "confirmed")]
EXAMPLES = [
    pytest.param(code, id=f"{page}-{number}")
    for page in ("README.md", "docs/library.md", "docs/models.md")
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    )
]


class Chat(BaseChatModel):
    """As a finder it reads a file and reports one defect. As a refuter it gives `verdict`."""

    verdict: str = "confirmed"
    _llm_type = property(lambda _: "scripted")

    def bind_tools(self, tools):
        return self.bind(tools=tools)

    def _generate(self, messages, stop=None, run_manager=None, tools=()):
        if self.verdict == "no key":
            raise ModelAuthenticationError("bad key")
        name = tools[-1]["function"]["name"]
        if name == "report_verdict":
            arguments = confirmed(BOUNDARY).arguments | {"verdict": self.verdict}
        elif isinstance(messages[-1], ToolMessage):
            assert messages[-2].additional_kwargs == {"signature": "sealed"}
            arguments = {"findings": [BOUNDARY] * ("total > 50" in messages[-1].content)}
        else:
            name, arguments = "read", {"path": "shop.py"}
        message = AIMessage(
            "",
            tool_calls=[{"name": name, "args": arguments, "id": "call"}],
            additional_kwargs={"signature": "sealed"},
            usage_metadata={"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


class Watcher(BaseCallbackHandler):
    def __init__(self):
        self.roles = []

    def on_chat_model_start(self, serialized, messages, *, name, **_):
        self.roles.append(name.partition("/")[0])


class State(TypedDict, total=False):
    repo: str
    lens: list[str]
    report: dict


def callers_graph(**options):
    builder = StateGraph(State).add_node("review", rebut.review_graph(**options)).add_edge(START, "review")
    return builder.compile(checkpointer=InMemorySaver())


def call(tool, **arguments):
    return tool.invoke({"type": "tool_call", "id": "1", "name": "review", "args": arguments})


@pytest.fixture
def scripted(model):
    model.finder, model.refuter = found(BOUNDARY), confirmed(BOUNDARY)
    return model


@pytest.mark.parametrize("code", EXAMPLES)
def test_each_example_runs(changed, scripted, monkeypatch, capsys, code):
    monkeypatch.chdir(changed.root)
    names = {"__name__": "example"}

    exec(code, names)

    if "review_with" in names:
        assert names["review_with"](Chat()).outcome == "defects"
    else:
        assert scripted.asked("refuter")
        assert capsys.readouterr().out


def test_the_stream_tells_progress_and_ends_with_the_report(changed, scripted):
    told = []

    async def collect():
        return [item async for item in rebut.stream(changed.root, on_event=told.append, **ONE)]

    *events, report = asyncio.run(collect())

    assert [(event.kind, event.status) for event in events] == STEPS
    assert (told, report.outcome) == (events, "defects")


def test_the_stream_raises_bad_input(tmp_path):
    async def first():
        return await anext(rebut.stream(tmp_path))

    with pytest.raises(rebut.UsageError, match="not a git repository"):
        asyncio.run(first())


def test_closing_the_stream_cancels_the_review(changed, model):
    model.finder = model.hang

    async def leave_early():
        async with aclosing(rebut.stream(changed.root, **ONE)) as items:
            await anext(items)
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert asyncio.run(leave_early()) == set()


@pytest.mark.parametrize("awaited", [False, True])
def test_the_graph_works_under_the_callers_checkpointer_and_callbacks(changed, caplog, recwarn, awaited):
    graph, watcher = callers_graph(model=Chat(), limiter=rebut.Limiter(1)), Watcher()
    given = {"repo": str(changed.root), **ONE}, THREAD | {"callbacks": [watcher], "max_concurrency": 1}

    state = asyncio.run(graph.ainvoke(*given, durability="sync")) if awaited else graph.invoke(*given)

    assert watcher.roles == ["finder", "finder", "refuter"]
    assert graph.get_state(THREAD).values == state
    assert len(list(graph.checkpointer.list(None))) > 1
    assert rebut.Report.model_validate(state["report"]).confirmed[0].line == 3
    assert (caplog.messages, recwarn.list) == ([], [])


def test_the_graph_tells_progress_on_the_custom_stream(changed, scripted):
    chunks = callers_graph().stream(
        {"repo": str(changed.root), **ONE}, THREAD, stream_mode="custom", subgraphs=True
    )

    assert [(event.kind, event.status) for _, event in chunks] == STEPS


def test_the_graph_runs_alone_and_the_state_beats_its_defaults(changed, scripted):
    state = rebut.review_graph(fail_on="minor", **ONE).invoke({"repo": changed.root, "fail_on": "critical"})

    assert list(state) == ["report"]
    assert (state["report"]["outcome"], len(state["report"]["findings"])) == ("clean", 1)


def test_the_tool_gives_a_short_text_and_the_report(changed, scripted):
    tool = rebut.review_tool(changed.root, **ONE)

    message = call(tool, target="Free shipping from fifty")

    assert message.content.startswith("DEFECTS")
    assert "shop.py:3" in message.content
    assert message.artifact["outcome"] == "defects"
    assert "Free shipping from fifty" in scripted.requests[0].text
    assert asyncio.run(tool.ainvoke({})).startswith("DEFECTS")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"base": "nowhere"}, "nowhere"), ({"depth": "deep"}, "quick"), ({"no_sandbox": True}, "no_sandbox")],
)
def test_a_bad_call_is_a_tool_error(changed, model, arguments, cause):
    message = call(rebut.review_tool(changed.root), **arguments)

    assert (message.status, model.requests) == ("error", [])
    assert cause in message.content


def test_chat_models_share_answers_only_when_configured_alike(changed):
    def review(chat):
        report = rebut.review(changed.root, model=chat, **ONE)
        return report.outcome, report.usage.input_tokens

    assert review(Chat()) == ("defects", 300)
    assert review(Chat()) == ("defects", 0)
    assert review(Chat(verdict="refuted")) == ("clean", 300)
    assert review(Chat().with_config(tags=["a"])) == ("defects", 300)
    assert review(Chat(verdict="refuted").with_config(tags=["a"])) == ("clean", 300)


def test_a_role_may_have_another_model_than_the_chat_model(changed, model):
    report = rebut.review(changed.root, model=Chat(), roles={"refuter": {"model": "stern"}}, **ONE)

    assert [request.body["model"] for request in model.requests] == ["stern"]
    assert report.findings[0].state == "refuted"


def test_a_failing_chat_model_is_a_gap(changed):
    report = rebut.review(
        changed.root, model=Chat(verdict="no key"), lens=["correctness", "intent"], concurrency=1
    )

    assert (report.outcome, report.usage.calls) == ("incomplete", 1)
    assert "bad key; check the model's name and key" in report.gaps[0]


def test_what_is_no_chat_model_is_refused(changed):
    with pytest.raises(rebut.UsageError, match="LangChain chat model"):
        rebut.review(changed.root, model=42)


def test_a_review_inside_a_running_loop_prints_nothing_and_leaves_nothing(changed, scripted, capfd):
    def surroundings():
        return dict(os.environ), Path.cwd(), logging.root.handlers[:], signal.getsignal(signal.SIGTERM)

    async def notebook_cell():
        return rebut.review(changed.root, **ONE)

    before = surroundings()

    assert asyncio.run(notebook_cell()).outcome == "defects"
    assert (surroundings(), *capfd.readouterr()) == (before, "", "")


def test_importing_loads_nothing_and_every_name_is_there():
    code = "import json, sys, rebut; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.run([sys.executable, "-P", "-c", code], capture_output=True).stdout)

    assert [name for name in loaded if name.startswith(("rebut.", "pydantic", "lang", "asyncio"))] == []
    assert all(getattr(rebut, name).__name__ == name for name in rebut.__all__)
