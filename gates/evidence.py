"""Whether what the tools showed bears on an edit or on a closing message."""

# ruff: noqa: RUF001

import os
import re
from collections.abc import Sequence

from rebut.gates.reading.words import content, plain, take
from rebut.gates.rules import Claims
from rebut.gates.settings import Settings
from rebut.gates.state import State
from rebut.gates.traces import Traces, forms, masked, trace

_WHOLE_SUITE = (
    r"\b(all (of )?(the |\d+ )?tests|(whole|full|entire|complete) (test )?suite|test suite)\b(?! (in|for|of|that) )"
    r"|все тесты(?! (в|для) )|весь набор|(所有|全部|整个)的?测试|测试全部"
)
# Words that fit any repository and any verdict, so that finding them shows nothing.
_COMMON = (
    "code file* project repo* bug* issue* problem* error* wrong use used other* else check* look* find try see "
    "false positive reproduc* dead end ruled regression* anything review* "
    "код* файл* проект* ошиб* баг* проблем* друг* прове* найд* нашел обнаруж* "
    "没有 发现 其他 问题 错误 代码 文件 项目 检查 存在 支持 无法 不能"
)
_MOST_TERMS = 24
_MOST_QUOTED_LINES = 60


def uninformed(
    state: State, traces: Traces, root: str, source: Sequence[str], tests: Sequence[str]
) -> list[str]:
    """A look-up bears on a source file that it names. Any will do for a test or a new file."""
    look_ups = [entry for entry in state.evidence if entry[0] in ("read", "consult")]
    if not look_ups:
        return [*source, *tests]
    if any(entry[0] == "consult" for entry in look_ups):
        return []
    seen = traces.read(entry[1:] for entry in look_ups)
    return [
        name
        for name in source
        if name not in state.turn_changes
        and os.path.exists(os.path.join(root, name))
        and trace(os.path.basename(name).partition(".")[0]) not in seen
    ]


def task_terms(prompt: str) -> list[str]:
    """The traces of the files and identifiers that a task names. A verdict may leave those unsaid."""
    prompt = masked(prompt[:4000])
    names = re.findall(r"(?a)`([^`\n]+)`|\b([\w/-]+(?:\.[a-z]{1,4}\b|_\w+|[a-z][A-Z]\w*|(?=\()))", prompt)
    traced = {trace(quoted or name) for quoted, name in names}
    return [term.hex() for term in traced if term][:_MOST_TERMS]


def task_topics(prompt: str) -> list[str]:
    words = [word for word in content(plain(masked(prompt[:2000]))) if word.isalpha()]
    return [topic.hex() for topic in forms(_telling(words))]


def read_claims(text: str, state: State, traces: Traces, settings: Settings, root: str) -> Claims:
    from rebut.gates.reading.closings import read_closing

    closing, claims = read_closing(text), Claims()
    claims.success, claims.tests_pass = closing.success_claim, closing.claims_tests_pass
    if claims.tests_pass and state.tests == "partial":
        claims.suite_passes = bool(re.search(_WHOLE_SUITE, text.lower()))
    claims.negative = closing.negative_verdict or any(
        re.search(own, text) for own in settings.verdict_patterns
    )
    claims.evidenced = (
        claims.negative and bool(state.evidence) and _evidenced(closing.subjects, state, traces)
    )
    if lines := [line for quote in closing.quoted_output for line in quote.splitlines()][:_MOST_QUOTED_LINES]:
        seen = traces.recent()
        parts = (part for line in lines for part in line.replace(root, " ").replace("…", "...").split("..."))
        claims.unseen_quote = next((part.strip() for part in parts if seen.rfind(trace(part)) < 0), "")
    return claims


def _evidenced(subjects: list[str], state: State, traces: Traces) -> bool:
    """A verdict that names nothing, such as "no bug found", is about the task."""
    seen = traces.read(entry[1:] for entry in state.evidence)
    if not (own := forms(_telling(subjects))) and any(entry[0] == "tests" for entry in state.evidence):
        return True
    wanted = [*(own or map(bytes.fromhex, state.topics)), *map(bytes.fromhex, state.terms)]
    return not wanted or any(word in seen for word in wanted)


def _telling(words: list[str]) -> list[str]:
    return [word for word in dict.fromkeys(words) if take(_COMMON, f" {word} ")[0] == 0][:_MOST_TERMS]
