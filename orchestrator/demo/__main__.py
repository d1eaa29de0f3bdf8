"""Records the demo's cassette anew, from the configured model."""

import tempfile
from pathlib import Path

from rebut.demo import review_example, write_example
from rebut.options import working_settings
from rebut.render.text import plain_text

with tempfile.TemporaryDirectory() as folder:
    git = write_example(Path(folder))
    settings = working_settings(git, {"api": "chat", "no_cache": True})
    if settings.model in (None, "none"):
        raise SystemExit("set REBUT_MODEL to the model whose answers are to be recorded")
    print(plain_text(review_example(git, settings)))
