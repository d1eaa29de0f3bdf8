"""Shows progress while a review runs, and puts the report where it was asked for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from rebut.core.errors import UsageError
from rebut.core.events import Notify
from rebut.core.schemas import Report
from rebut.render import FORMATS
from rebut.render.text import styled_text
from rebut.render.words import one_line

_SUFFIXES = {".json": "json", ".md": "markdown"}
_WIDEST = 120


class Output:
    def __init__(self, form: str | None, file: str | None) -> None:
        self._file = Path(file) if file and file != "-" else None
        self._form = form or _SUFFIXES.get(self._file.suffix if self._file else "", "text")
        # Checked now, before a review is paid for.
        if self._file and (self._file.is_dir() or not os.access(_itself_or_folder(self._file), os.W_OK)):
            raise UsageError(
                f"cannot write {self._file}; name a file in a folder that exists and is writable"
            )

    @property
    def is_for_people(self) -> bool:
        return self._form == "text" and not self._file

    def write(self, report: Report) -> None:
        if self.is_for_people and sys.stdout.isatty():
            console = Console()
            console.print(styled_text(report, min(console.width, _WIDEST)), soft_wrap=True)
            return
        rendered = FORMATS[self._form](report)
        if self._file:
            self._file.write_text(rendered, encoding="utf-8")
        else:
            sys.stdout.write(rendered)
        if self._file or (self._form != "text" and report.gaps):
            for line in (report.summary, *report.gaps[:5]):
                print(f"rebut: {one_line(line)}", file=sys.stderr)


def _itself_or_folder(file: Path) -> Path:
    return file if file.exists() else file.parent


@contextmanager
def live_progress() -> Iterator[Notify | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.live import Live

    from rebut.render.progress import Progress

    progress = Progress()
    with Live(
        progress, console=Console(stderr=True), transient=True, refresh_per_second=8, redirect_stdout=False
    ):
        yield progress.update
