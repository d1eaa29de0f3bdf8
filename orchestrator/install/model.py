"""A coding agent as the model, for a user who has a subscription and no key."""

import shutil
from collections.abc import Sequence

import tomlkit

from rebut.core.settings import user_settings_file
from rebut.install.document import Document, Found
from rebut.install.edits import Setting


def offered_model(agents: Sequence[str]) -> str:
    return f"{next(filter(shutil.which, agents), agents[0])}:"


def choose_model(model: str) -> None:
    """In the user's own settings: a repository may not name a command, and the choice is not the team's."""
    file = user_settings_file()
    document = Document(file, str(file), Found())
    if "model" in document.reach(())[1]:
        settings = tomlkit.parse(document.text)
        settings["model"] = model
        document.text = settings.as_string()
    else:
        document.add(Setting(str(file), ("model",), model))
    document.save()
