import json
import os
import pty
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.git import Git
from rebut.core.settings import Settings, user_settings_file
from rebut.install import Installer, agents, json_text
from rebut.install.edits import File, Item

CLAUDE, CODEX, GEMINI = ".mcp.json", ".codex/config.toml", ".gemini/settings.json"
SKILL = "skills/adversarial-review/SKILL.md"
ALL = [word for name in agents.AGENTS for word in ("--agent", name)]
AGENT_OF = {CLAUDE: "claude", CODEX: "codex", GEMINI: "gemini"}


@pytest.fixture
def init(command, repo, on_path):
    return lambda *args: command(repo.root, "init", *args)


def contents(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in paths}


def servers(root, file):
    text = (root / file).read_text(encoding="utf-8-sig")
    return tomllib.loads(text)["mcp_servers"] if file == CODEX else json_text.parse(text)["mcpServers"]


def is_within(old, new):
    """Whether `new` is `old` with insertions only."""
    rest = iter(new)
    return all(character in rest for character in old)


def test_it_sets_up_each_agent_with_no_key_or_path_and_takes_it_all_out_again(init, repo, model):
    (repo.root / ".codex").mkdir()
    before = contents(repo.root)
    assert "added" in init(*ALL, "--dry-run").stdout and contents(repo.root) == before
    done = init(*ALL)
    installed = contents(repo.root)
    assert done.returncode == 0 and "Model: scripted" in done.stdout
    for file in AGENT_OF:
        entry = servers(repo.root, file)["rebut"]
        assert (entry["command"], entry["args"]) == ("rebut", ["mcp"]) and file in done.stdout
    assert {"OPENAI_API_KEY", "REBUT_MODEL", "REBUT_MAX_COST"} < set(
        servers(repo.root, CODEX)["rebut"]["env_vars"]
    )
    assert servers(repo.root, GEMINI)["rebut"]["env"]["OPENAI_API_KEY"] == "$OPENAI_API_KEY"
    assert installed[f".claude/{SKILL}"].startswith(b"---\nname: adversarial-review\ndescription: ")
    assert installed[f".agents/{SKILL}"] == installed[f".claude/{SKILL}"]
    for private in (os.environ["OPENAI_API_KEY"], model.url, str(repo.root.parent), sys.prefix):
        assert not any(private.encode() in data for data in installed.values() if data)
    assert "added" not in init(*ALL).stdout and contents(repo.root) == installed
    assert init("--remove").returncode == 0 and contents(repo.root) == before
    assert "nothing to remove" in init("--remove").stdout


def test_it_detects_agents_and_the_test_runner(init, repo, on_path):
    done = init()
    assert done.returncode == 2 and "name one with --agent" in done.stderr
    assert "use one of claude" in init("--agent", "vim").stderr
    repo.commit({"GEMINI.md": "Be brief.\n", "tests/test_a.py": "def test_a():\n    pass\n"})
    on_path("codex")
    shown = init().stdout
    assert (
        "Agents: Codex (on PATH), Gemini CLI (GEMINI.md)" in shown and "Tests: pytest (1 test file)" in shown
    )
    assert servers(repo.root, CODEX) and servers(repo.root, GEMINI) and not (repo.root / CLAUDE).exists()


USERS_FILES = [
    (CLAUDE, ""),
    (CLAUDE, "{}"),
    (CLAUDE, '{ "mcpServers": { } }\n'),
    (CLAUDE, '{"mcpServers":{"db":{"command":"caf\\u00e9 é","n":1.50}},"a":1}'),
    (CLAUDE, '{\n\t"z": 1,\n\t"mcpServers": {\n\t\t"db": {"url": "http://x/*y*/"}\n\t}\n}\n'),
    (GEMINI, '// mine\n{\n    "ui": {"theme": "a"} // last, "quoted" }\n    /* closing */\n}\n'),
    (GEMINI, '{\n  "mcpServers": {\n    // none yet\n  }\n}\n'),
    (CODEX, ""),
    (CODEX, "#:schema a.json\n\nmcp_optional_startup_grace_ms = 0\n"),
    (CODEX, "#:schema a.json\n"),
    (CODEX, '# mine\nmodel = "m"  # why\n\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\nx = 1\n# closing\n'),
    (CODEX, "[mcp_servers]\n# none yet, and no last line break"),
    (CODEX, 'mcp_servers.db.command = "db"\n\n\n'),
    (CODEX, 'mcp_servers = {db = {command = "db"}}  # inline\n'),
]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(("file", "text"), USERS_FILES)
def test_a_users_file_is_only_added_to_and_comes_back_byte_for_byte(on_path, repo, file, text, windows):
    original = ("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode()
    path = repo.write({file: original}).root / file
    path.chmod(0o640)
    Installer(Git(repo.root), Settings()).install([AGENT_OF[file]])
    edited = path.read_bytes()
    assert servers(repo.root, file)["rebut"]["args"] == ["mcp"] and is_within(original, edited)
    assert b"\r\n" not in original or edited.count(b"\n") == edited.count(b"\r\n")
    Installer(Git(repo.root), Settings()).remove([AGENT_OF[file]])
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (original, 0o640)


NAMES = st.text('a/*"\\{,é', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers() | NAMES,
    lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner),
    max_leaves=5,
)
GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", " /* , } */ ", ' // "a,\n'])


@given(st.dictionaries(NAMES, VALUES, max_size=3), st.data())
def test_json_in_any_layout_survives_an_addition_and_its_removal(value, data):
    tokens = json.JSONEncoder(indent=0).iterencode(value)
    text = "".join(data.draw(GAPS) + token for token in tokens) + data.draw(GAPS)
    found_empty = {}
    edited = json_text.add(text, [], "rebut", {"args": ["mcp"]}, found_empty)
    assert json_text.parse(edited) == value | {"rebut": {"args": ["mcp"]}}
    assert json_text.remove(edited, ["rebut"], found_empty) == text


def test_removal_keeps_what_the_user_has_added_since(init, repo):
    init("--agent", "codex", "--agent", "claude")
    codex, claude = repo.root / CODEX, repo.root / CLAUDE
    later = '\n# my database\n[mcp_servers.db]\ncommand = "db"\n'
    codex.write_text(codex.read_text().replace('["mcp"]', '["mcp"]  # mine\nenabled = true') + later)
    claude.write_text(json.dumps({"mcpServers": servers(repo.root, CLAUDE) | {"db": {}}}))
    assert "your own version" in init("--agent", "codex").stdout and "enabled" in codex.read_text()
    assert init("--remove").returncode == 0
    assert codex.read_text().strip() == later.strip() and json.loads(claude.read_text()) == {
        "mcpServers": {"db": {}}
    }


def test_a_server_that_the_user_named_rebut_is_theirs(init, repo):
    repo.write({CLAUDE: '{"mcpServers": {"rebut": {"command": "uv", "args": ["run", "rebut", "mcp"]}}}'})
    before = contents(repo.root)
    assert "your own version" in init("--agent", "claude").stdout
    assert "not as rebut wrote it" in init("--remove").stdout and contents(repo.root) == before


def test_an_update_replaces_rebuts_old_edits_and_never_the_users(init, repo, monkeypatch):
    def release(version):
        def part(agent, project):
            yield Item(".claude/settings.json", ("hooks", "Stop"), {"command": f"rebut-hook {version}"})
            yield from (File(f"{name}.md", f"rebut {version}\n") for name in ("plain", "edited", version))

        monkeypatch.setattr("rebut.install.edits_for", lambda *given: list(part(*given)))
        return init("--agent", "claude").stdout

    settings = '{"hooks": {"Stop": [{"command": "mine"}]}}'
    repo.write({".claude/settings.json": settings})
    release("one")
    repo.write({"edited.md": "rebut, my way\n", "plain.md": b"rebut one\r\n"})
    assert "updated   plain.md" in release("two")
    now = contents(repo.root)
    assert (now["plain.md"], now["edited.md"], "one.md" in now) == (b"rebut two\n", b"rebut, my way\n", False)
    hooks = json.loads(now[".claude/settings.json"])["hooks"]["Stop"]
    assert hooks == [{"command": "mine"}, {"command": "rebut-hook two"}]
    init("--remove")
    left = {name: data.decode() for name, data in contents(repo.root).items() if data}
    assert left == {".claude/settings.json": settings, "edited.md": "rebut, my way\n"}


def test_a_hook_that_the_user_adjusted_is_not_doubled(init, repo):
    init("--agent", "claude")
    settings = repo.root / ".claude/settings.json"
    settings.write_text(mine := settings.read_text().replace("rebut-hook", "uv run rebut-hook"))
    assert "your own version" in init("--agent", "claude").stdout and settings.read_text() == mine


def test_shared_skills_stay_while_an_agent_needs_them_even_in_a_fresh_clone(init, repo):
    init("--agent", "codex", "--agent", "gemini")
    (repo.root / ".git/rebut-init.json").unlink()
    init("--remove", "--agent", "codex")
    assert not (repo.root / ".codex").exists() and (repo.root / ".agents" / SKILL).exists()
    init("--remove", "--agent", "gemini")
    assert not contents(repo.root)


@pytest.mark.parametrize(
    ("file", "data", "cause"),
    [
        (CLAUDE, b'{"mcpServers": {},}', "not valid JSON"),
        (CLAUDE, b'{"mcpServers": []}', "mcpServers in .mcp.json does not hold"),
        (CLAUDE, b"[" * 100_000, "not valid JSON"),
        (CLAUDE, "{}".encode("utf-16"), "not UTF-8"),
        (CLAUDE, b" " * 1_000_001, "at most 1,000,000 bytes"),
        (CODEX, b"[mcp_servers\n", "not valid TOML"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_the_rest_is_done(init, repo, file, data, cause):
    repo.write({file: data})
    done = init(*ALL)
    assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1
    assert (repo.root / file).read_bytes() == data and servers(repo.root, GEMINI)
    init("--remove")
    assert {name: left for name, left in contents(repo.root).items() if left} == {file: data}


def test_a_link_stays_a_link_but_a_repository_cannot_lead_a_write_outside(init, repo, tmp_path):
    (outside := tmp_path / "dotfiles.json").write_text("{}")
    (repo.root / CLAUDE).symlink_to(outside)
    init("--agent", "claude")
    assert (repo.root / CLAUDE).is_symlink() and "rebut" in outside.read_text()
    init("--remove")
    repo.commit()
    assert "tracked link" in init("--agent", "claude").stderr and outside.read_text() == "{}"


def test_off_path_the_command_is_named_by_the_shortest_path_that_works(init, repo, monkeypatch):
    Path(shutil.which("rebut")).unlink()
    assert "not on PATH" in init("--agent", "claude").stdout
    assert os.access(servers(repo.root, CLAUDE)["rebut"]["command"], os.X_OK)
    repo.write({".venv/bin/rebut": ""})
    monkeypatch.setattr("sysconfig.get_path", lambda _: repo.root / ".venv/bin")
    assert "updated" in init("--agent", "claude").stdout
    assert servers(repo.root, CLAUDE)["rebut"]["command"] == "./.venv/bin/rebut"


def test_with_no_key_it_offers_the_agent_as_the_model(init, repo, on_path, monkeypatch):
    on_path("codex")
    user_settings_file().parent.mkdir(parents=True)
    user_settings_file().write_text(mine := '# mine\n[projects."/a"]\nports = [1]\n')
    assert "rebut init --model codex:" in init().stdout and user_settings_file().read_text() == mine
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        keys.write(b"y\n")
        monkeypatch.setattr("sys.stdin", stdin)
        monkeypatch.setattr("sys.stdout.isatty", lambda: True)
        init()
    assert user_settings_file().read_text() == f'model = "codex:"\n{mine}'
    init("--model", "claude:opus")
    assert user_settings_file().read_text() == f'model = "claude:opus"\n{mine}'
    assert "claude:" not in (repo.root / CODEX).read_text()
