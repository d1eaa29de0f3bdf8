import shutil

import pytest


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """A PATH with git and stand-ins for rebut's commands, and no coding agent. Call it to add a stand-in."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))

    def add(name):
        (folder / name).write_text("#!/bin/sh\nexit 1\n")
        (folder / name).chmod(0o755)

    add("rebut")
    add("rebut-hook")
    return add
