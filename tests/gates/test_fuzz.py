"""Each reader gives a valid result or a clear refusal, whatever it is handed."""

import json
import shlex
import tomllib
from pathlib import Path

import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rebut.core.agents.coding import DIALECTS
from rebut.core.errors import UsageError
from rebut.core.spec import DIMENSIONS, criteria, parse_spec, write_spec
from rebut.gates import settings as gate_settings
from rebut.gates.adapters import ADAPTERS
from rebut.gates.log import Log, read_state
from rebut.gates.reading.closings import read_closing
from rebut.gates.reading.commands import read_command
from rebut.gates.reading.outputs import read_test_output
from rebut.gates.reading.tasks import is_continuation, is_vague, waives_questions
from rebut.hook import answer
from rebut.install.document import Document, Found
from rebut.install.edits import Item, Setting
from support.hooks import AGENTS, FAILED, SPEC, Player, Reply

fuzzed = settings(max_examples=80, suppress_health_check=list(HealthCheck))
ANY = st.text(st.characters(), max_size=6)  # surrogates too


def texts(pieces, between=""):
    """`pieces` are parted by ¦."""
    return st.lists(st.sampled_from(pieces.split("¦")) | ANY, max_size=14).map(between.join)


def values(keys, leaves):
    return st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | leaves,
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(keys.split()), inner, max_size=4)
        ),
        max_leaves=8,
    )


WORDS = (
    "pytest¦go test¦cargo¦npm run¦yarn workspace¦uv run¦env¦timeout 5¦xargs¦find -exec¦bash -c¦eval¦python¦-m¦-c¦--¦"
    "sed -i¦git¦rm¦mv -t¦tar¦cd¦cd ..¦tox¦make¦just¦rails¦nx¦mise x¦docker run¦ssh¦test¦exit¦set -e¦rebut¦fee.py¦~x¦"
    "*.py¦a.{c,h}¦$A¦A=1¦;¦&&¦||¦|¦&¦>¦>&¦<<E¦<<<¦\nE\n¦(¦)¦$(¦`¦{¦}¦'¦\"¦''¦!¦if¦then¦else¦fi¦for a in¦do¦done¦"
    "case¦esac¦f()¦f¦[[¦]]¦$'\\x00'¦²"
)
COMMANDS = texts(WORDS, " ")
RESULTS = texts(
    "Output:¦Exit Code: ¦Exit code ¦Signal: ¦\n¦1¦[exit code: ¦]¦Error: ¦*** Add File: ¦"
    "fee.py¦/¦..¦~¦\0¦\ud800¦1 failed"
)
ARGUMENTS = values("command cmd file_path path workdir content llmContent stdout error isError", RESULTS)


@fuzzed
@given(COMMANDS)
def test_what_follows_a_finished_command_cannot_hide_it(rest):
    command = read_command(f"touch first\n{rest}")
    assert "first" in command.writes or command.writes_unknown
    assert command.runs_tests or not (command.exit_masked or command.whole_suite)
    assert not command.looks_up


@fuzzed
@given(
    st.lists(st.text("ab $*'\"\\;&|(){}#é`<>!", min_size=1, max_size=6), min_size=1, max_size=3, unique=True)
)
def test_a_quoted_name_is_read_as_the_shell_reads_it(names):
    command = read_command(shlex.join(["touch", *(paths := [f"a/{name}" for name in names])]))
    assert command.writes == paths or command.writes_unknown
    assert not command.runs_tests


@fuzzed
@given(
    name=st.sampled_from(AGENTS),
    event=st.sampled_from([*ADAPTERS["claude"].events, "Novel"]),
    tool=st.sampled_from(["Bash", "bash", "run_shell_command", "Write", "apply_patch", "Read", None]),
    given=ARGUMENTS | COMMANDS,
    result=ARGUMENTS | RESULTS,
)  # fmt: skip
def test_any_payload_is_understood(project, name, event, tool, given, result):
    fields = (
        "tool_response",
        "error",
        "prompt",
        "last_assistant_message",
        "source",
        "transcript_path",
        "model",
    )
    player = Player(name, project.root, "../odd\ud800")
    payload = player.payload(event, tool_name=tool, tool_input=given, **dict.fromkeys(fields, result))
    assert "did not check" not in Reply.of(answer(name, payload)).warning


LOG = next((Path(__file__).parents[1] / "formats/v1/gates/project").glob("conversation-*.jsonl")).read_bytes()


@fuzzed
@given(
    cut=st.integers(0, len(LOG)), junk=st.binary(max_size=8) | ARGUMENTS.map(lambda v: json.dumps(v).encode())
)
def test_a_torn_log_holds_its_whole_lines_and_takes_more(tmp_path_factory, cut, junk):
    folder = tmp_path_factory.mktemp("log")
    (folder / "whole").write_bytes(LOG[: LOG.rfind(b"\n", 0, cut + 1) + 1])
    (folder / "torn").write_bytes(b"%b\n%b" % (junk, LOG[:cut]))
    for name in ("whole", "torn"):
        with Log(str(folder / name)) as log:
            log.record("told", about="last")
    (folder / "torn.fold").unlink()
    assert vars(read_state(str(folder / "torn"))) == vars(read_state(str(folder / "whole")))


MARKDOWN = texts(
    "\n¦\n¦\r\n¦\u2028¦# ¦## ¦### ¦Goal¦Scope¦**¦:¦```¦~~~¦````¦---¦===¦- ¦1. ¦  ¦<!--¦-->¦\\¦text"
)


@fuzzed
@given(MARKDOWN, st.integers(0, len(SPEC)))
def test_a_spec_is_refused_or_can_be_written_and_read_again(inserted, at):
    try:
        spec = parse_spec(SPEC[:at] + inserted + SPEC[at:])
    except UsageError as error:
        assert "give each dimension a heading" in str(error)
        return
    again = parse_spec(write_spec(spec))
    assert all(criteria(again))
    assert [[*filter(str.isalnum, again[name])] for name in DIMENSIONS] == [
        [*filter(str.isalnum, spec[name])] for name in DIMENSIONS
    ]


PROSE = texts(
    "all tests pass¦done¦fixed¦not¦impossible¦if¦add¦fee.py¦just do it¦yes¦нет¦готово¦完成¦不¦`¦```¦\n¦\"¦'¦?¦.¦,¦:¦"
    "3 passed¦Ran 2 tests in¦OK¦0 failures¦\x1b[31m¦$ ¦Output:",
    " ",
)


@fuzzed
@given(PROSE)
def test_prose_reads_the_same_with_either_line_end(text):
    text = text.replace("\r", "")
    for read in (read_closing, read_test_output, is_vague, is_continuation, waives_questions):
        assert read(text.replace("\n", "\r\n")) == read(text)
    assert read_closing(text).success_claim or not read_closing(text).claims_tests_pass
    assert read_test_output(f"{text}\n{FAILED}") == "failed"


@fuzzed
@given(st.dictionaries(st.sampled_from(["red", "intensity", "enabled", "spec_file", "review_wait", "test_commands"]),
                       values("a b", texts("block¦off¦(¦a{9999999999}¦.md¦../"))))  # fmt: skip
def test_each_setting_is_taken_or_named(tmp_path, table):
    try:
        text = tomlkit.dumps({"gates": table})
        given = tomllib.loads(text.encode().decode())["gates"]
    except (ValueError, TypeError):  # TOML cannot hold it
        return
    (tmp_path / "rebut.toml").write_bytes(text.encode())
    taken, problems = gate_settings.load(str(tmp_path))
    assert sorted([*taken, *(problem.split()[0].removeprefix("gates.") for problem in problems)]) == sorted(
        given
    )
    assert gate_settings.Settings(taken).level("red") in ("off", *gate_settings.INTENSITIES)


LINES = st.lists(st.sampled_from([
    "a = 1", "[b]", "[[c]]", "# note", "", "  ", "[mcp_servers]", "[mcp_servers.db]", "mcp_servers.x.y = 1",
    "mcp_servers = {}", "mcp_servers = 3", "mcp_servers = {db = {a = 1}}", "#:schema s",
    "d = '''\ngrace = 9\n\n[mcp_servers.rebut]\nargs = [\"mcp\"]\n'''",
]), max_size=6).map("\n".join)  # fmt: skip
JSON = values("hooks Stop a", ANY).map(json.dumps) | texts('{¦}¦[¦]¦"hooks"¦"Stop"¦:¦,¦/*¦*/¦//¦\n¦"¦1')
EDITS = {
    "a.toml": [
        Setting("a.toml", ("mcp_servers", "rebut"), {"args": ["mcp"]}),
        Setting("a.toml", ("grace",), 9),
    ],
    "a.json": [
        Item("a.json", ("hooks", "Stop"), {"command": "rebut-hook"}),
        Setting("a.json", ("a", "rebut"), 1),
    ],
}


@fuzzed
@given(
    st.tuples(st.just("a.toml"), LINES) | st.tuples(st.just("a.json"), JSON), st.sampled_from(["\n", "\r\n"])
)
def test_init_refuses_a_file_or_gives_its_settings_back(tmp_path, file, newline):
    name, text = file
    (tmp_path / name).write_bytes(text.replace("\n", newline).encode(errors="replace"))
    document = Document(tmp_path / name, name, Found())
    try:
        before = document.reach(())[1]
        for edit in EDITS[name]:
            assert document.standing(edit) == "absent"
            document.add(edit)
    except UsageError as error:
        assert name in str(error)
        return
    for edit in EDITS[name]:
        document.remove(edit)
    assert json.dumps(document.reach(())[1], sort_keys=True) == json.dumps(before, sort_keys=True)


PRINTED = {
    "claude": {"result": "a", "is_error": False, "subtype": "success", "structured_output": {},
               "usage": {"input_tokens": 1, "output_tokens": 1}, "modelUsage": {"m": {"outputTokens": 1}}},
    "codex": {"type": "turn.completed", "usage": {"input_tokens": 1, "output_tokens": 1}, "error": {"message": "a"}},
    "gemini": {"response": "a", "error": None, "stats": {"models": {"m": {"tokens": {"prompt": 1, "cached": 1}}}}},
    "dsh": {},
}  # fmt: skip
ODD = values("message type text", texts("turn.failed¦item.completed"))


def altered(value, data):
    if data.draw(st.integers(0, 5)) == 5:
        return data.draw(ODD)
    return {key: altered(inner, data) for key, inner in value.items()} if isinstance(value, dict) else value


@fuzzed
@given(st.sampled_from(sorted(DIALECTS)), st.none() | st.integers(0, 200), st.data())
def test_what_a_coding_agent_prints_is_an_answer_or_an_error(name, cut, data):
    said = DIALECTS[name].understand(json.dumps(altered(PRINTED.get(name), data))[:cut], "")
    assert all(isinstance(text, str) for text in (said.text, said.model, said.error))
    assert all(type(count) is int and count >= 0 for count in said.tokens or ())
