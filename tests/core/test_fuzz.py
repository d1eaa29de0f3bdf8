"""Whatever the readers are given, they return a valid result or a clear error."""

import asyncio
import json
from contextlib import suppress

import pytest
import tomlkit
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from rebut.core.agents import wire
from rebut.core.agents.protocol import Reply
from rebut.core.agents.tools import reading_tools
from rebut.core.baseline import add_dismissal, read_baseline
from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.paths import BASELINE
from rebut.core.prices import Tokens, price
from rebut.core.schemas import Dismissal
from rebut.core.settings import Settings, load_settings
from rebut.core.snapshot import Target, take_snapshot
from rebut.lenses.finder import Claims
from rebut.verifiers.refuter import Verdict
from support.shop import AFTER, BEFORE, BOUNDARY, PATCH, with_script

with_fixtures = settings(suppress_health_check=list(HealthCheck))
WORDS = st.text(max_size=8) | st.sampled_from(
    ["\0", "'", '"', "\\", "~nobody!/x", "..", "[]", "{}", "claude:", "none"]
)
SCALARS = st.booleans() | st.integers() | st.floats() | WORDS
ANYTHING = st.recursive(SCALARS, lambda p: st.lists(p) | st.dictionaries(WORDS, p), max_leaves=4)
AWKWARD = st.sampled_from([None, -1, 10**400, '"\\ud83d"', "[" * 2000, json.loads("[" * 300 + "]" * 300)])
CALL = {"name": "report_findings", "arguments": json.dumps({"findings": [BOUNDARY]})}
CHAT = {
    "model": "m",
    "choices": [
        {"finish_reason": "stop", "message": {"content": "", "tool_calls": [{"id": "a", "function": CALL}]}}
    ],
    "usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}},
}
RESPONSE = {
    "status": "completed",
    "output": [
        {"type": "message", "content": [{"refusal": ""}]},
        {"type": "function_call", "call_id": "a", **CALL},
    ],
    "usage": {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 1}},
}


def damaged(value):
    """`value`, with one part at any depth replaced or encoded twice."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()

    def put(key, part):
        (copy := value.copy())[key] = part
        return copy

    deeper = [damaged(value[key]).map(lambda part, key=key: put(key, part)) for key in keys]
    return st.one_of(*deeper, ANYTHING, AWKWARD, st.just(json.dumps(value)))


@st.composite
def edited(draw, data):
    """`data`, with a few spans dropped, doubled or overwritten."""
    for _ in range(draw(st.integers(0, 3))):
        start, length = draw(st.integers(0, len(data))), draw(st.integers(0, 12))
        spare = st.sampled_from(
            [b"\n", b"\r\n", b"../", b"9" * 30, b".git/", data[start : start + length] * 2]
        )
        data = data[:start] + draw(st.binary(max_size=4) | spare) + data[start + length :]
    return data


@pytest.mark.parametrize(
    ("schema", "sound"), [(Claims, {"findings": [BOUNDARY]}), (Verdict, with_script(patch=PATCH).arguments)]
)
@given(data=st.data())
def test_an_answer_is_refused_or_can_be_written_down_again(schema, sound, data):
    try:
        answer = schema.parse(json.dumps(data.draw(damaged(sound))))
    except ValueError as error:
        assert 0 < len(str(error).encode()) < 2000
    else:
        assert schema.parse(answer.model_dump_json()) == answer


@pytest.mark.parametrize(("read", "sound"), [(wire.chat_reply, CHAT), (wire.responses_reply, RESPONSE)])
@given(data=st.data())
def test_a_reply_is_refused_or_can_be_cached_and_priced(read, sound, data):
    body = json.loads(json.dumps(data.draw(damaged(sound))))
    try:
        reply = read(body)
    except (ValueError, LookupError, TypeError, AttributeError):  # which the endpoint takes for no reply
        return
    assert Reply.model_validate_json(reply.model_dump_json()).calls == reply.calls
    assert min(tokens := reply.tokens or Tokens()) >= 0
    assert 0 <= price("gpt-4o", tokens) < 1e6


def test_the_tools_give_text_or_an_error_and_never_a_secret(changed):
    pieces = st.sampled_from(
        [".env", "shop.py", "..", "/", ".", "*", ":(glob)", "-e", "(", "{1}", "\\", "\n", "K"]
    )
    text = st.lists(pieces | WORDS, max_size=3).map("".join)
    arguments = {"path": text, "pattern": text, "start": st.integers(), "end": st.integers()}

    @given(st.fixed_dictionaries({}, optional=arguments))
    @example({"path": ".env", "pattern": "K"})
    def check(given):
        for tool in tools:
            with suppress(ValueError):
                assert (
                    b"hunter2" not in asyncio.run(tool.use(tool.arguments.parse(json.dumps(given)))).encode()
                )

    with take_snapshot(Git(changed.write({".env": "K=hunter2"}).root), Target()) as snapshot:
        tools = reading_tools(snapshot)
        check()


NAMES = st.sampled_from([*Settings.model_fields, "projects", "tool", "lenses", "base-url", "run", "finder"])
TABLE = st.dictionaries(NAMES | WORDS, ANYTHING, max_size=2)


@with_fixtures
@given(st.dictionaries(NAMES, ANYTHING | TABLE, max_size=2), st.booleans())
def test_settings_are_refused_or_leave_the_endpoint_and_sandbox_alone(
    tmp_path, monkeypatch, table, are_the_users
):
    data = tomlkit.dumps(table).encode()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "rebut").mkdir(exist_ok=True)
    (tmp_path / "rebut/config.toml").write_bytes(data * are_the_users)
    try:
        loaded = load_settings(tmp_path, {}, {"rebut.toml": data * (not are_the_users)}.get)
    except UsageError as error:
        assert "toml" in str(error) or "go together" in str(error)
    else:
        guarded = {"base_url", "api_key", "roles", "no_sandbox", "grants"}
        assert are_the_users or loaded.model_dump(include=guarded) == Settings().model_dump(include=guarded)


@with_fixtures
@given(
    edited(b'version = 1\n# ours\n[[dismissed]]\nid = "a"\nseverity = "minor"\nreason = """why"""\n'),
    st.text(),
)
def test_a_dismissal_is_read_back_or_the_baseline_is_left_as_it_was(tmp_path, before, reason):
    (file := tmp_path / BASELINE).parent.mkdir(exist_ok=True)
    file.write_bytes(before)
    try:
        add_dismissal(tmp_path, dismissal := Dismissal(id="new", reason=reason))
    except UsageError as error:
        assert (BASELINE in str(error), file.read_bytes()) == (True, before)
    else:
        assert read_baseline(file.read_bytes()) == read_baseline(before) | {"new": dismissal}


def test_a_diff_is_refused_or_read_and_writes_nothing(repo, tmp_path):
    repo.commit({"shop.py": BEFORE, "old.py": "a = 1\n"}).write(
        {"shop.py": AFTER, "old.py": None, "new.py": "a = 1\n"}
    )
    repo.write({"logo.png": b"\0"}).git("add", "-A")
    sound, files = repo.git("diff", "--cached", "-U1").encode(), set(tmp_path.rglob("*"))

    @settings(max_examples=settings().max_examples // 3)  # each starts git a dozen times
    @given(edited(sound))
    def check(diff):
        try:
            with take_snapshot(Git(repo.root), Target(diff=diff)) as snapshot:
                paths = [change.path for change in snapshot.changes]
        except UsageError as error:
            assert diff != sound and "diff" in str(error)
        else:
            assert paths == ["new.py", "shop.py"] or diff != sound
            assert not any({"..", ".git", ""} & set(path.split("/")) for path in paths)

    check()
    assert set(tmp_path.rglob("*")) == files
