import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rebut
from rebut.core.agents.coding import exchange
from rebut.core.agents.protocol import Task
from rebut.lenses.finder import Claims
from support.cli import COMMAND
from support.model import claim, confirmed
from support.shop import BOUNDARY, with_script

ONE = {"lens": ["correctness"]}
AGENTS = ["claude", "codex", "gemini", "dsh"]
FOUND, NOTHING, UPHELD = {"findings": [BOUNDARY]}, {"findings": []}, confirmed(BOUNDARY).arguments
PS = shutil.which("ps")


class StandIns:
    def __init__(self, folder):
        self.folder = folder
        source = (Path(__file__).parents[1] / "support/stand_in.py").read_text()
        for name in AGENTS:
            (folder / name).write_text(f"#!{sys.executable} -S\n{source}")
            (folder / name).chmod(0o755)
        (folder / "git").symlink_to(shutil.which("git"))
        self.answer()

    def answer(self, finder=(NOTHING,), refuter=(UPHELD,)):
        (self.folder / "script.json").write_text(json.dumps({"finder": finder, "refuter": refuter}))

    @property
    def runs(self):
        return [SimpleNamespace(**json.loads(file.read_text())) for file in sorted(self.folder.glob("*.run"))]


@pytest.fixture(autouse=True)
def agents(tmp_path_factory, monkeypatch):
    """No test can reach a real agent, or its settings."""
    stand_ins = StandIns(tmp_path_factory.mktemp("bin"))
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "GOOGLE", "DSH", "DEEPSEEK")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("PATH", str(stand_ins.folder))
    return stand_ins


def users_file(name, text):
    (Path.home() / name).parent.mkdir(exist_ok=True)
    (Path.home() / name).write_text(text)


def assert_ended(processes):
    def alive():
        listing = subprocess.run(
            [PS, "-o", "stat=", "-p", ",".join(map(str, processes))], capture_output=True
        )
        return [state for state in listing.stdout.split() if not state.startswith(b"Z")]

    for _ in range(200):
        if not alive():
            return
        time.sleep(0.05)
    pytest.fail(f"{processes} still run")


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_serves_as_finder_and_refuter(changed, agents, name):
    agents.answer([FOUND])

    report = rebut.review(changed.root, model=f"{name}:", **ONE)

    assert [(finding.state, finding.evidence) for finding in report.findings] == [("confirmed", "argued")]
    assert [run.role for run in agents.runs] == ["finder", "refuter"]
    usage = report.usage
    assert usage.calls == 2
    assert name == "dsh" or (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (200, 60, 40)
    for run in agents.runs:
        assert "total > 50" in run.prompt
        assert "total > 50" not in " ".join(run.arguments)
        assert run.env["REBUT_DEPTH_CAP"] == "1"
        assert not Path(run.folder).exists()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude:opus", ["--restricted --strict-mcp-config", "--tools Read,Grep,Glob ", "--model opus"]),
        (
            "codex:llama3:8b",
            ["-s read-only", "--ignore-user-config", "shell_tool=false", "--model llama3:8b"],
        ),
        ("gemini:pro", ["--policy ", "-e none", "--allowed-mcp-server-names none", "--model pro"]),
    ],
)
def test_it_starts_read_only_with_the_named_model(changed, agents, model, expected):
    rebut.review(changed.root, model=model, **ONE)

    assert [words for words in expected if words not in " ".join(agents.runs[0].arguments)] == []


def test_the_copy_holds_nothing_that_an_agent_would_obey(changed, agents, tmp_path, monkeypatch):
    obeyed = [
        ".claude/settings.json",
        ".codex/config.toml",
        ".gemini/settings.json",
        ".agents/skills/a/SKILL.md",
    ]
    obeyed += [
        ".dsh/a",
        ".mcp.json",
        "AGENTS.md",
        "lib/claude.md",
        "lib/GEMINI.md",
        "CLAUDE.local.md",
        ".env",
    ]
    changed.write(
        dict.fromkeys([*obeyed, "ignored"], "PLANTED") | {".gitignore": "ignored", "lib/a.py": "a = 1"}
    )
    (tmp_path / "outside").write_text("PLANTED")
    for link, target in {"out": tmp_path / "outside", "lib/hop": "../out", "lib/in": "a.py"}.items():
        (changed.root / link).symlink_to(target)
    monkeypatch.setenv("PATH", f".:{agents.folder}:")

    rebut.review(changed.root, model="gemini:", **ONE)

    run = agents.runs[0]
    assert sorted(run.files) == [".gemini/settings.json", "lib/a.py", "lib/in", "shop.py"]
    assert "PLANTED" not in str(run.files)
    assert run.env["PATH"] == str(agents.folder)
    assert all((changed.root / name).exists() for name in obeyed)


def test_it_uses_our_tools_and_hands_in_a_reproduction(changed, agents):
    look = {"findings": None, "use_read": [{"path": "shop.py", "side": "base", "start": None}]}
    agents.answer([look, FOUND], [{"use_run": [{"command": "echo $((6 * 7))!"}]}, with_script().arguments])

    report = rebut.review(changed.root, model="codex:", **ONE)

    assert report.findings[0].evidence == "reproduced"
    assert "[shop.py has 9 lines]" in agents.runs[1].prompt
    assert "42!" in agents.runs[3].prompt


def test_bad_answers_and_quotes_are_sent_back(changed, agents):
    misquoted = {"findings": [claim("if total > 500:", "shop.py")]}
    agents.answer(["Looks fine to me.", misquoted, f"Mended:\n```json\n{json.dumps(FOUND)}\n```\n"])

    report = rebut.review(changed.root, model="gemini:", **ONE)

    assert [finding.quote.strip() for finding in report.confirmed] == [BOUNDARY["quote"]]
    assert "was not accepted" in agents.runs[1].prompt
    assert "Correct or drop each" in agents.runs[2].prompt


@pytest.mark.parametrize("answer", ["No defects.", {}, {"findings": None}])
def test_no_valid_answer_is_a_gap(changed, agents, answer):
    agents.answer([answer])

    report = rebut.review(changed.root, model="claude:", **ONE)

    assert (report.outcome, len(agents.runs)) == ("incomplete", 3)


def test_an_answer_is_cached_until_any_file_changes(changed, agents):
    changed.write({"other.txt": "one"})

    def calls():
        return rebut.review(changed.root, ["shop.py"], model="claude:", **ONE).usage.calls

    assert [calls(), calls()] == [1, 0]
    changed.write({"other.txt": "two"})
    assert calls() == 1
    assert agents.runs[0].prompt == agents.runs[1].prompt


def test_the_budget_holds(changed, agents):
    report = rebut.review(changed.root, model="dsh:", lens=["correctness", "security"], max_calls=1)

    assert (report.outcome, len(agents.runs)) == ("incomplete", 1)


@pytest.mark.parametrize(
    ("name", "said", "cure"),
    [
        ("claude", "Not logged in · Please run /login", "claude auth login"),
        ("codex", "unexpected status 401 Unauthorized: Missing bearer", "codex login"),
        ("gemini", "Invalid auth method selected.", "GEMINI_API_KEY"),
        ("dsh", "dsh: AUTH: invalid api key", "DEEPSEEK_API_KEY"),
        ("claude", "There's an issue with the selected model (x).", "check the model's name"),
    ],
)
def test_a_fault_that_every_run_would_meet_stops_the_rest(changed, agents, name, said, cure):
    agents.answer([{"ERROR": said}])

    report = rebut.review(changed.root, model=f"{name}:", lens=["correctness", "security"], concurrency=1)

    assert (report.outcome, len(agents.runs)) == ("incomplete", 1)
    assert all(said in lens.reason and cure in lens.reason for lens in report.coverage)


def test_a_missing_agent_is_named_with_the_cure(changed, agents):
    (agents.folder / "codex").unlink()

    report = rebut.review(changed.root, model="codex:", **ONE)

    assert report.exit_status == 3
    assert "npm install -g @openai/codex" in report.coverage[0].reason


def test_a_time_out_ends_its_children_too(changed, agents):
    agents.answer(["HANG"])

    report = rebut.review(changed.root, model="claude:", call_seconds=2, **ONE)

    assert "raise call_seconds" in report.coverage[0].reason
    assert_ended(agents.runs[0].processes)


def test_cancelling_ends_its_children_too(changed, agents):
    agents.answer(["HANG"])

    async def cancel():
        review = asyncio.create_task(rebut.areview(changed.root, model="claude:", **ONE))
        while not agents.runs and not review.done():
            await asyncio.sleep(0.02)
        review.cancel()
        await asyncio.wait([review])

    asyncio.run(cancel())

    assert_ended(agents.runs[0].processes)
    assert not Path(agents.runs[0].folder).exists()


def test_killing_rebut_ends_the_agent_and_the_next_run_removes_its_copy(
    changed, agents, tmp_path, monkeypatch
):
    agents.answer(["HANG"])
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with subprocess.Popen(
        [*COMMAND, "review", "--model=claude:", "--lens=correctness"], cwd=changed.root
    ) as run:
        while not agents.runs and run.poll() is None:
            time.sleep(0.05)
        run.kill()

    assert_ended(agents.runs[0].processes)
    agents.answer()
    assert rebut.review(changed.root, model="claude:", **ONE).outcome == "clean"
    assert not list(tmp_path.glob("rebut-*"))


def test_an_agent_that_prints_without_end_is_stopped(changed, agents):
    (agents.folder / "dsh").write_text(f"#!{sys.executable} -S\nwhile True: print('x' * 100_000)")

    report = rebut.review(changed.root, model="dsh:", **ONE)

    assert (report.outcome, "printed over 16,000,000 bytes" in report.coverage[0].reason) == (
        "incomplete",
        True,
    )


def test_no_review_starts_under_the_depth_cap(changed, command, monkeypatch):
    monkeypatch.setenv("REBUT_DEPTH_CAP", "1")

    done = command(changed.root, "review", "--model", "none")

    assert done.returncode == 2
    assert "REBUT_DEPTH_CAP" in done.stderr


def test_a_repository_cannot_choose_an_agent(changed, agents):
    with pytest.raises(rebut.UsageError, match="cannot choose a coding agent"):
        rebut.review(changed.write({"rebut.toml": 'model = "claude:"'}).root)


@pytest.mark.parametrize("name", ["llama3:8b", "claude", "claude-opus-5:thinking"])
def test_other_names_go_to_the_endpoint(changed, agents, model, name):
    rebut.review(changed.write({"rebut.toml": f'model = "{name}"'}).root, model=name, **ONE)

    assert (model.requests[0].body["model"], agents.runs) == (name, [])


def test_the_users_provider_is_kept_and_their_hooks_and_servers_are_not(changed, agents):
    users_file(".claude/settings.json", '\ufeff{"env": {"ANTHROPIC_BASE_URL": "own"}, "hooks": {"Stop": []}}')
    users_file(
        ".codex/config.toml",
        'model_provider = "own"\n[mcp_servers.mine]\ncommand = "x"\n[model_providers.own]\nbase_url = "own"\n'
        'experimental_bearer_token = "SECRET-1"\nhttp_headers = {X-Key = "SECRET-2"}',
    )
    agents.answer([FOUND])

    rebut.review(changed.root, model="claude:", roles={"refuter": {"model": "codex:"}}, **ONE)

    claude, codex = agents.runs
    assert claude.settings == {"env": {"ANTHROPIC_BASE_URL": "own"}}
    assert "SECRET" not in str(codex.arguments)
    settings = tomllib.loads("\n".join(word for word in codex.arguments if "=" in word))
    provider = settings["model_providers"][settings["model_provider"]]
    assert "mcp_servers" not in settings
    assert codex.env[provider["env_key"]] == "SECRET-1"
    assert codex.env[provider["env_http_headers"]["X-Key"]] == "SECRET-2"


def test_codex_gets_a_schema_in_the_strict_form(changed, agents):
    agents.answer([FOUND])
    objects = []

    rebut.review(changed.root, model="codex:", **ONE)

    json.loads(json.dumps(agents.runs[1].schema), object_hook=lambda part: objects.append(part) or part)
    objects = [part for part in objects if part.get("type") == "object"]
    assert len(objects) > 5
    assert all(o["required"] == list(o["properties"]) and o["additionalProperties"] is False for o in objects)


def test_an_at_sign_in_the_code_attaches_no_file_in_gemini(changed, agents):
    changed.write({"docs/a.py": "# see @docs/a.py, or write to a@b.c"})

    rebut.review(changed.root, model="gemini:", **ONE)

    assert "# see \\@docs/a.py, or write to a@b.c" in agents.runs[0].prompt


@given(st.text(), st.sampled_from(["{}", "Here it is:\n```json\n{}\n```", "```\r\n{}\r\n```\r\n"]))
def test_an_answer_survives_its_wrapping(text, wrapping):
    answer = {"findings": [claim(f"```\n{text}\n```", "a.py")]}
    task = Task("finder/any", "", "", "", Claims)

    (call,) = exchange.reply(task, wrapping.format(json.dumps(answer, indent=1))).calls

    assert json.loads(call.arguments) == answer
