"""The bundled example: a small change, reviewed with recorded answers and real checks."""

import os
from pathlib import Path

from rebut.api import run_blocking, run_review
from rebut.cassettes import BASE_URL, FOLDER, cassette
from rebut.core.errors import UsageError
from rebut.core.events import Notify
from rebut.core.git import Git
from rebut.core.schemas import Report
from rebut.core.settings import Settings
from rebut.core.snapshot import Target
from rebut.lenses.catalog import Selection, built_in_lenses
from rebut.options import Request

BRIEF = "Let customers sort their order history, and simplify the page count."
RECORDED = Settings(model="recorded", base_url=BASE_URL, api="chat", no_cache=True)
_HERE = Path(__file__).parent


def write_example(folder: Path) -> Git:
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder.resolve(), {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    git.run("init")
    git.run("apply", "--index", str(_HERE / "base.patch"))
    git.run(
        "-c", "user.name=demo", "-c", "user.email=demo@example.invalid", "commit", "-m", "Show order history"
    )
    git.run("apply", str(_HERE / "change.patch"))
    return git


def review_example(git: Git, settings: Settings, on_event: Notify | None = None) -> Report:
    """With any other model than the recorded one, this records the cassette anew."""
    request = Request(git, Target(brief=BRIEF), settings, Selection(built_in_lenses(), ["regression"]), {})
    with cassette(FOLDER / "demo.yaml", record=settings.model != RECORDED.model):
        return run_blocking(run_review(request, {"on_event": on_event}))
