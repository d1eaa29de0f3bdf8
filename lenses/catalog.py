"""The lenses and probes that exist, and which of them a run uses."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rebut.core.agents.protocol import prompt
from rebut.core.errors import UsageError
from rebut.core.paths import config_folder
from rebut.core.schemas import CRITIC
from rebut.core.settings import Settings
from rebut.lenses.probes import PROBES

PROJECT_LENSES = ".rebut/lenses"
MAX_LENS_BYTES = 50_000
_BUILT_IN = ("correctness", "lifecycle", "contract", "security", "intent")
_QUICK = ("correctness", "lifecycle")
_TOO_SLOW_FOR_QUICK = ("mutation",)


class Selection(NamedTuple):
    lenses: Mapping[str, str]
    """Each model lens's text, by name."""
    probes: list[str]


def select(settings: Settings, own: Mapping[str, str]) -> Selection:
    """`own` holds the project's and the caller's lenses, which replace others of the same name."""
    lenses = built_in_lenses() | read_lenses(config_folder() / "lenses") | dict(own)
    if taken := sorted(lenses.keys() & {*PROBES, CRITIC}):
        raise UsageError(f"the lens {taken[0]} has a name that rebut uses; rename it")
    known = [*lenses, *PROBES]
    for name in settings.lens:
        if name not in known:
            close = "".join(
                f"did you mean {guess}? " for guess in difflib.get_close_matches(name, known, n=1)
            )
            raise UsageError(f"unknown lens {name!r}; {close}Choose from {', '.join(known)}")
    quick = [*_QUICK, *probes_at("quick")]
    chosen = settings.lens or (quick if settings.depth == "quick" else known)
    return Selection(
        {name: lenses[name] for name in lenses if name in chosen}, [name for name in PROBES if name in chosen]
    )


def probes_at(depth: str) -> list[str]:
    return [name for name in PROBES if depth == "full" or name not in _TOO_SLOW_FOR_QUICK]


def built_in_lenses() -> dict[str, str]:
    return {name: prompt(__package__, f"builtin/{name}.md") for name in _BUILT_IN}


def read_lenses(folder: Path, *, untrusted: bool = False) -> dict[str, str]:
    """A lens's text goes to a model, so a repository's lens must not be a link to some other file."""
    lenses = {}
    for file in sorted(filter(is_lens, folder.glob("*"))):
        if untrusted and file.resolve() != file:
            raise UsageError(f"the lens {file} is a symbolic link; make it a plain file")
        with file.open("rb") as opened:
            lenses[file.stem] = lens_text(str(file), opened.read(MAX_LENS_BYTES + 1))
    return lenses


def is_lens(file: Path) -> bool:
    return file.suffix.lower() == ".md" and file.stem.lower() != "readme" and not file.name.startswith(".")


def lens_text(name: str, data: bytes) -> str:
    if len(data) > MAX_LENS_BYTES:
        raise UsageError(f"the lens {name} is larger than the limit of {MAX_LENS_BYTES:,} bytes; shorten it")
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise UsageError(f"the lens {name} is not UTF-8; save it as UTF-8") from None
    if not text:
        raise UsageError(f"the lens {name} is empty; write in it what to look for")
    return text
