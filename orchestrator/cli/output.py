"""Shows progress while a review runs, and puts the report where it was asked for."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rich.console import Console

from rebut.core.errors import GapError, UsageError
from rebut.core.events import Notify
from rebut.core.git import checkout_around
from rebut.core.schemas import Report
from rebut.render import FORMATS
from rebut.render.text import styled_text
from rebut.render.words import one_line

_SUFFIXES = {".json": "json", ".md": "markdown", ".sarif": "sarif", ".sarif.json": "sarif", ".html": "html"}
_WIDEST = 120
_MAX_SUMMARY_CHARS = 250_000  # GitHub takes 1 MiB


class Output:
    """Each of `outputs` is FILE or FORMAT:FILE. `form` is for a lone FILE, or else for standard output."""

    def __init__(
        self,
        form: str | None,
        outputs: Sequence[str] | None,
        formats: Mapping[str, Callable[[Any], str]] = FORMATS,
    ) -> None:
        self._formats, self._files = formats, dict[Path, str]()
        outputs = outputs or ()
        self.printed = form or (None if outputs and "-" not in outputs else "text")
        for output in outputs:
            named, colon, name = output.partition(":")
            if output == "-":
                continue
            if colon and named in formats and name == "-":
                self.printed = named
            elif colon and named in formats:
                self._files[Path(name)] = named
            elif form and len(outputs) == 1:
                self._files[Path(output)], self.printed = form, None
            else:
                self._files[Path(output)] = _format_by_suffix(output)
        for file, chosen in self._files.items():  # checked now, before a review is paid for
            _require_writable(file)
            if chosen not in formats:
                raise UsageError(f"this command cannot write {chosen}; choose from {', '.join(formats)}")

    def own_files(self) -> list[os.stat_result]:
        """The files that this run writes, a redirected stream included. They are no part of the change."""
        found = []
        files: list[Path | int] = [*self._files, 1, 2]
        for file in files:
            with suppress(OSError):
                found.append(os.stat(file))  # noqa: PTH116
        return found

    def write(self, report: Any, *, log: bool = False) -> None:
        """With `log`, the text goes to standard output too when nothing else does.

        So does a report that its file cannot take. Raises GapError if the run would pass all the same.
        """
        unsaved = self.save(report)
        fallback = next((self._files[file] for file in unsaved), None)
        self._print(report, self.printed or ("text" if log else fallback))
        failures = [f"{failure}, so the report is on standard output" for failure in unsaved.values()]
        if failures and not getattr(report, "exit_status", 0):
            raise GapError(failures[0])
        tell(*failures)

    def save(self, report: Any) -> dict[Path, str]:
        """Writes the files. Returns those that failed, each with its cause."""
        causes = {file: _save(file, self._formats[form](report)) for file, form in self._files.items()}
        return {file: f"cannot write {file} ({cause})" for file, cause in causes.items() if cause}

    def _print(self, report: Any, printed: str | None) -> None:
        if printed == "text" and isinstance(report, Report) and sys.stdout.isatty():
            console = Console()
            console.print(styled_text(report, min(console.width, _WIDEST)), soft_wrap=True)
        elif printed:
            sys.stdout.write(self._formats[printed](report))
        if not printed or (printed != "text" and report.gaps):
            tell(report.summary, *report.gaps[:5])


def _format_by_suffix(name: str) -> str:
    endings = [ending for ending in _SUFFIXES if name.lower().endswith(ending)]
    return _SUFFIXES[max(endings, key=len)] if endings else "text"


def _require_writable(file: Path) -> None:
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UsageError(f"cannot write {file}; name a file in a folder that exists and is writable")
    # The change under review can put a link where CI will write its report.
    checkout, steps = checkout_around(Path.cwd()), (file.absolute(), *file.absolute().parents)
    if any(step.is_symlink() and step.parent.resolve().is_relative_to(checkout) for step in steps):
        raise UsageError(
            f"cannot write {file}: it leads through a symbolic link in the checkout; name another file"
        )


def _save(file: Path, text: str) -> str:
    """Why it failed, if it did. It writes in place, since the file may be a pipe or a device."""
    try:
        file.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        with suppress(OSError):
            if file.is_file() and not file.is_symlink():
                file.unlink()  # half a report could pass for a whole one
        return error.strerror or str(error)
    return ""


def tell(*lines: str) -> None:
    for line in lines:
        print(f"rebut: {one_line(line)}", file=sys.stderr)


def tell_github_actions(report: Report, output: Output) -> None:
    from rebut.render.markdown import markdown

    if output.printed != "github":  # the runner reads commands from both streams
        print(
            FORMATS["github"](report),
            end="",
            file=sys.stdout if output.printed in (None, "text") else sys.stderr,
        )
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(markdown(report, _MAX_SUMMARY_CHARS))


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
