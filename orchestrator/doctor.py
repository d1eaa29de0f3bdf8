"""Checks what a review needs, by trying it. Whatever fails comes with its cure."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from rebut.api import open_snapshot
from rebut.core import runners, sandbox
from rebut.core.agents.arguments import Arguments
from rebut.core.agents.protocol import Task
from rebut.core.bench import Bench
from rebut.core.budget import Budget
from rebut.core.errors import GapError, UsageError
from rebut.core.git import Git
from rebut.core.limiter import Limiter
from rebut.core.settings import Role, Settings
from rebut.core.snapshot import Target
from rebut.install import Installer
from rebut.install.agents import AGENTS, detect, server_edit
from rebut.install.edits import Setting
from rebut.install.model import offered_model
from rebut.models import open_models, role_settings
from rebut.options import Options, Request, make_request
from rebut.render.words import counted

_TRIAL_SECONDS = 60


class Check(NamedTuple):
    name: str
    status: Literal["ok", "skipped", "failed"]
    detail: str


class _Ready(Arguments):
    """Says that you can call a tool."""

    tool = "report_ready"


async def examine(folder: Path, options: Options) -> AsyncIterator[Check]:
    subject = "git"
    try:
        yield _git(Git.discover(folder))
        subject = "settings"
        request = make_request(folder, (), options)
    except UsageError as error:
        yield Check(subject, "failed", str(error))
        yield await _tried("sandbox", _sandbox(waived=bool(options.get("no_sandbox"))))
        for name in ("runner", "model", "installation"):
            yield Check(name, "skipped", f"repair {subject} first")
        return
    yield await _tried("sandbox", _sandbox(waived=request.settings.no_sandbox))
    yield await _tried("runner", _runner(request))
    yield await _tried("model", _model(request.git.root, request.settings))
    try:
        for check in _installation(Installer(request.git, request.settings, dry_run=True)):
            yield check
    except UsageError as error:
        yield Check("installation", "failed", str(error))


async def runner_names(request: Request) -> str:
    """The project's test runners, as a review would find them. No test is run."""
    try:
        async with _suites(request) as suites:
            return ", ".join(map(_named, suites)) or "none found, so the probes will be skipped"
    except (GapError, UsageError) as error:
        return f"none can run: {error}"


async def _tried(name: str, trial: Awaitable[tuple[bool, str]]) -> Check:
    """A trial tells whether it applied and what it found, or raises."""
    try:
        applied, detail = await trial
    except (GapError, UsageError, OSError) as error:
        return Check(name, "failed", str(error))
    return Check(name, "ok" if applied else "skipped", detail)


def _git(git: Git) -> Check:
    detail = f"{git.text('--version')}, in {git.root}"
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        detail += "; the clone is shallow, so to review a branch run git fetch --unshallow"
    return Check("git", "ok", detail)


async def _sandbox(*, waived: bool) -> tuple[bool, str]:
    if waived:
        return False, "waived: the project's code runs with your own rights"
    return True, await asyncio.to_thread(sandbox.backend)


@asynccontextmanager
async def _suites(request: Request) -> AsyncIterator[list[runners.Suite]]:
    # Any named target spares the search for a merge base.
    target = Target(base="HEAD") if request.git.commit("HEAD") else Target()
    settings = request.settings.model_copy(update={"no_cache": True})
    async with open_snapshot(request._replace(target=target)) as snapshot:
        yield await runners.find_suites(Bench(replace(snapshot, changes=[]), settings))


def _named(suite: runners.Suite) -> str:
    return f"{suite.runner.name} ({counted(len(suite.runner.files), 'test file')})"


async def _runner(request: Request) -> tuple[bool, str]:
    async with _suites(request) as suites:
        trials = [f"{_named(suite)}: {await _trial_run(suite)}" for suite in suites]
    return bool(trials), "; ".join(trials) or "no tests were found, so the probes will be skipped"


async def _trial_run(suite: runners.Suite) -> str:
    """Runs a few files. A test that merely fails is the project's affair, and shows that the runner works."""
    request = runners.Request(files=suite.runner.files[:3] or None)
    cases = (await suite.run(suite.bench.snapshot.head, request, _TRIAL_SECONDS)).cases
    ran = [case for case in cases if case.id and not case.loading and case.outcome in ("passed", "failed")]
    for case in cases:
        if (cure := suite.cure(case)) or (case.bad and not ran):
            cure = cure or "repair it, or correct the `python`, `setup` or `test_args` setting"
            raise GapError(f"{suite.runner.name}: {case.name} {case.outcome} ({case.message[:200]}); {cure}")
    if not ran:
        raise GapError(f"{suite.runner.name} ran no test in a trial; check the `test_args` setting")
    return f"a trial ran {counted(len(ran), 'test')}, of which {sum(c.bad for c in ran)} failed"


async def _model(root: Path, settings: Settings) -> tuple[bool, str]:
    if settings.model == "none":
        return False, "the model is none, so only the probes run"
    settings = settings.model_copy(update={"no_cache": True, "max_seconds": 2 * _TRIAL_SECONDS})
    roles: tuple[Role, ...] = ("finder", "refuter", *settings.roles)
    task = Task(
        "doctor/ready", "You are being tested.", "There is no code.", "Call report_ready now.", _Ready
    )
    async with open_models(settings, root, Budget(settings), Limiter(1)) as models:
        if missing := models.missing("finder"):
            agents = list(detect(root))
            offer = f"; or, with no key, run rebut init --model {offered_model(agents)}" if agents else ""
            raise GapError(missing + offer)
        if models.critic(None):
            roles += ("critic",)
        distinct = {models.agents(role): str(role_settings(settings, role).model) for role in roles}
        for agents_of_role in distinct:
            await agents_of_role.run(task)
    return True, f"{', '.join(distinct.values())} answered a call"


def _installation(installer: Installer) -> Iterator[Check]:
    in_use = detect(installer.project.root)
    if not in_use:
        yield Check(
            "installation", "skipped", "no coding agent was found; run rebut init --agent NAME for one"
        )
    for name in in_use:
        yield _agent_set_up(installer, name)


def _agent_set_up(installer: Installer, name: str) -> Check:
    title, cure = AGENTS[name].title, f"run rebut init --agent {name}"
    steps = installer.install([name])
    faults = [step.text for step in steps if step.verb == "skipped"]
    if not faults and not installer.is_set_up(name):
        return Check("installation", "skipped", f"{title} is not set up; {cure}")
    if not faults:
        outdated = [step.text for step in steps if step.verb in ("added", "updated", "removed")]
        faults = [
            *_server_faults(installer, name),
            *(f"{text} is not up to date; {cure}" for text in outdated),
        ]
    if faults:
        return Check("installation", "failed", f"{title}: {faults[0]}")
    return Check("installation", "ok", f"{title} has the server, the skills and the hooks")


def _server_faults(installer: Installer, name: str) -> Iterator[str]:
    """The entry may be anyone's, so its command is looked up and not run."""
    edit = server_edit(AGENTS[name], installer.project)
    if not isinstance(edit, Setting):
        return
    entry = installer.open(edit.file).reach(edit.keys)[1]
    command = str(entry.get("command", "") if isinstance(entry, dict) else "")
    if not shutil.which(installer.project.root / command if "/" in command else command):
        yield f"{edit.file} starts {command!r}, which is not installed; put it on PATH, or correct the entry"
    elif "OPENAI_API_KEY" in str(edit.value) and "OPENAI_API_KEY" not in str(entry):
        yield f"{edit.file} does not hand OPENAI_API_KEY on to the server; delete the entry and run rebut init"
