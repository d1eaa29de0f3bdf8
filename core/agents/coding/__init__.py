"""The transport for a coding agent's command line. Each round trip is one headless, read-only run."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rebut.core.agents.coding import claude, codex, dsh, exchange, gemini
from rebut.core.agents.coding.copies import Copies
from rebut.core.agents.coding.dialect import Job, own_settings
from rebut.core.agents.coding.running import run_agent
from rebut.core.agents.protocol import FatalError, PassingError, Reply, Task, TooLongError, Turn
from rebut.core.errors import GapError
from rebut.core.paths import program_folders
from rebut.core.settings import coding_agent
from rebut.core.store import digest

DIALECTS = {"claude": claude.DIALECT, "codex": codex.DIALECT, "gemini": gemini.DIALECT, "dsh": dsh.DIALECT}
MAX_PROMPT_BYTES = 4_000_000
_LOGGED_OUT = re.compile(
    r"\b40[13]\b|not logged in|/login|log ?in again|unauthori[sz]ed|authenticat|auth method|api.?key|credential",
    re.I,
)
_SPENT = re.compile(r"usage.limit|hit your .{0,20}limit|quota|credit balance|insufficient.balance", re.I)
_TOO_LONG = re.compile(r"context.(length|window)|too long|maximum (length|number of tokens)", re.I)
_NO_SUCH_MODEL = re.compile(r"selected model|model.{0,80}(not found|not exist|not supported)", re.I)
_OUTDATED = re.compile(r"(unknown|unexpected|unrecognized) (option|argument)", re.I)


def not_installed(model: str) -> str:
    """The cure when the agent that `model` names is not on PATH, or else nothing."""
    name = model.partition(":")[0]
    if shutil.which(name, path=os.pathsep.join(program_folders())):
        return ""
    return f"{name} is not on PATH; install it (npm install -g {DIALECTS[name].package}) and log in"


class CodingAgent:
    def __init__(self, model: str, seconds: float) -> None:
        named = coding_agent(model)
        assert named
        self.model, self._seconds = model, seconds
        self._name, self._wanted = named
        self._dialect = DIALECTS[self._name]
        self._settings = own_settings(self._dialect)
        variables = sorted(
            item for item in os.environ.items() if re.fullmatch(self._dialect.routing, item[0])
        )
        self.identity = digest(model, self._settings, variables)
        self._copies = Copies(self._dialect.own_files)

    async def close(self) -> None:
        await self._copies.close()

    def sees(self, task: Task[Any]) -> str:
        return task.tree.id if task.tree else ""

    async def send(self, task: Task[Any], turns: Sequence[Turn]) -> Reply:
        prompt = exchange.prompt(task, turns, reads_files=self._dialect.reads_files)
        if len(prompt.encode(errors="replace")) > MAX_PROMPT_BYTES:
            raise TooLongError(f"the prompt is over {MAX_PROMPT_BYTES:,} bytes; lower shard_tokens")
        copy = await self._copies.of(task.tree)
        with tempfile.TemporaryDirectory(dir=copy.parent, ignore_cleanup_errors=True) as name:
            job = Job(prompt, exchange.schema(task), self._wanted, self._settings, copy, Path(name))
            run = await run_agent(self._name, self._dialect.launch(job), job, self._seconds)
        said = self._dialect.understand(run.output, run.complaint)
        if said.error or run.status:
            raise self._fault(said.error or run.complaint or f"exit status {run.status}")
        model = said.model or self._wanted or str(self._settings.get("model") or "")
        return exchange.reply(task, said.text).model_copy(update={"tokens": said.tokens, "model": model})

    def _fault(self, text: str) -> GapError:
        text = " ".join(text.split())
        for name, value in os.environ.items():
            if len(value) > 7 and re.search("KEY|TOKEN|SECRET", name):
                text = text.replace(value, "[key]")
        said = f"{self._name} failed: {text if len(text) < 400 else f'{text[:200]} … {text[-200:]}'}"
        if _TOO_LONG.search(text):
            return TooLongError(f"{said}; use a model with a larger context")
        if _OUTDATED.search(text):
            return FatalError(f"{said}; update it (npm install -g {self._dialect.package})")
        if _SPENT.search(text):
            return FatalError(f"{said}; its allowance is spent, so wait or use another model")
        if _NO_SUCH_MODEL.search(text):
            return FatalError(f"{said}; check the model's name ({self.model})")
        if _LOGGED_OUT.search(text):
            return FatalError(f"{said}; {self._dialect.login}")
        return PassingError(said, attempts=2)  # the agent has done its own retrying
