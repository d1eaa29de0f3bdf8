"""What is recorded with no conversation id: a spec, the switch and a review's findings.

Each goes into the project's log, from which a conversation's next hook copies it into its own.
"""

from __future__ import annotations

import os
from contextlib import suppress

from rebut.core.errors import UsageError
from rebut.core.spec import Spec, read_spec, save_spec
from rebut.gates import settings as gate_settings
from rebut.gates.digests import digest
from rebut.gates.log import Log
from rebut.gates.messages import say
from rebut.gates.places import Project, resolve
from rebut.gates.pruning import prune
from rebut.gates.settings import Settings
from rebut.gates.traces import masked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


def checked_settings(project: Project) -> Settings:
    values, problems = gate_settings.load(project.root)
    if problems:
        raise UsageError("; ".join(problems))
    return Settings(values)


def record_spec(project: Project, spec: Spec | None, source: str | None = None) -> str:
    """Without a spec, takes up the one in the project's file. A `source` that is that file stays as it is."""
    try:
        values, problems = gate_settings.load(project.root)
    except UsageError as error:  # which must not keep an agent at the grill
        values, problems = {}, [str(error)]
    settings = Settings(values)
    path = spec_path(project, settings)
    if spec is None:
        spec = read_spec(path)
    elif source is None or os.path.realpath(source) != path:
        save_spec(path, spec, settings.language)
    # An agent's sandbox may keep us from the log. Its hook then sees this answer, and reads the file.
    with suppress(OSError), Log(project.log) as log:
        log.record("spec", spec=for_the_log(spec))
    notices = [say(settings, "bad_setting", [problem]) for problem in problems]
    return "\n".join([f"Spec recorded in {settings.spec_file}", *notices])


def spec_path(project: Project, settings: Settings) -> str:
    """A repository must not steer the write, by a link, out of itself or into git's own files."""
    path = resolve(project.root, settings.spec_file)
    name = project.relative(path) or ""
    if not name.endswith(".md") or ".git" in name.split("/"):
        raise UsageError(f"{settings.spec_file} leads to no Markdown file of the project; remove the link")
    return path


def for_the_log(spec: Spec) -> Spec:
    return {name: masked(text) for name, text in spec.items()}


def switch(project: Project, on: bool) -> None:
    with Log(project.log) as log:
        log.record("switch", on=on)


def record_verdict(root: str, verdict: str, tree: str) -> None:
    """`tree` is the fingerprint of what it is about. A log that is refused takes the verdict with it."""
    with suppress(OSError), Log(Project(os.path.realpath(root)).log) as log:
        log.record("verdict", verdict={"verdict": verdict, "tree": tree})


def record_review(root: str, findings: Iterable[Mapping[str, object]]) -> None:
    """Each finding is tied to its file as it is now, and is open until that changes or a later review is in."""
    standing = [
        {name: finding[name] for name in ("id", "file", "state", "severity")}
        | {"digest": digest(os.path.join(root, str(finding["file"])))}
        for finding in findings
        if finding["state"] == "confirmed"
    ]
    with suppress(OSError, UsageError):  # the hooks report a log that they cannot use
        path = Project(os.path.realpath(root)).log
        if standing or os.path.exists(path):
            with Log(path) as log:
                log.record("review", findings=standing)
            prune()
