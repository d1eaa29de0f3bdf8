"""Which model serves which role."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from pydantic import SecretStr

from rebut.core.agents import Agents
from rebut.core.agents.coding import CodingAgent, not_installed
from rebut.core.agents.protocol import DEPTH_CAP, ChatModel, Transport
from rebut.core.budget import Budget
from rebut.core.cache import prune
from rebut.core.errors import GapError, UsageError
from rebut.core.limiter import Limiter
from rebut.core.settings import Role, RoleSettings, Settings, coding_agent
from rebut.core.store import Answers
from rebut.lenses.critic import Critic

_PROBES_ALONE = "; or pass --model none to run only the probes"


class Models:
    """Roles on the same model and endpoint share one `Agents`. All share the limiter and the budget."""

    def __init__(
        self, settings: Settings, root: Path, budget: Budget, limiter: Limiter, chat: ChatModel | None
    ) -> None:
        self._settings, self._budget, self._limiter, self._chat = settings, budget, limiter, chat
        self._answers = Answers(root, enabled=not settings.no_cache)
        self._agents: dict[object, Agents] = {}
        self._opened = AsyncExitStack()

    def name(self, role: Role) -> str | None:
        """`none` when the run wants no model, and None when none is configured."""
        return role_settings(self._settings, role).model

    def missing(self, role: Role) -> str:
        """What to set to get a model for `role`; empty when there is one, or none was wanted."""
        if self._on_chat_model(role):
            return _endpoint_without_model(self._settings, role)
        return missing_model(self._settings, role)

    def agents(self, role: Role) -> Agents:
        """Raises GapError when the role has no model."""
        own = role_settings(self._settings, role)
        if (reason := self.missing(role)) or own.model == "none":
            reason = reason.removesuffix(_PROBES_ALONE)
            raise GapError(reason or f"the {role} needs a model, and the model is none; name a model")
        key = "chat" if self._on_chat_model(role) else (own.model, own.base_url, own.api_key, own.api)
        if key not in self._agents:
            transport = self._transport(role, own)
            self._opened.push_async_callback(transport.close)
            self._agents[key] = Agents(transport, self._limiter, self._budget, self._answers)
        return self._agents[key]

    def critic(self, authors: Agents | None) -> Critic | None:
        """None when none was asked for. Raises UsageError for one of the author's family."""
        name = self._settings.critic or self._settings.roles.get("critic", RoleSettings()).model
        if not name or "none" in (name, self._settings.model):
            return None
        missing = self.missing("critic") or self.missing("refuter")
        return Critic(name, self._settings, None if missing else self.agents("critic"), missing, authors)

    async def close(self) -> None:
        await self._opened.aclose()

    def _on_chat_model(self, role: Role) -> bool:
        named = self._settings.roles.get(role, RoleSettings()).model or (
            role == "critic" and self._settings.critic
        )
        return self._chat is not None and not named

    def _transport(self, role: Role, own: Settings) -> Transport:
        if self._chat is not None and self._on_chat_model(role):
            from rebut.core.agents.chat_model import LangChainModel

            return LangChainModel(self._chat, str(own.model), own.call_seconds)
        if coding_agent(own.model):
            return CodingAgent(str(own.model), own.call_seconds)
        from rebut.core.agents.endpoint import Endpoint, Sources  # loads openai, which is slow

        sources = Sources()
        if _elsewhere(self._settings, role):
            sources = Sources(f"roles.{role}.base_url", f"roles.{role}.api_key_env")
        variable = self._settings.roles.get(role, RoleSettings()).api_key_env
        return Endpoint(str(own.model), own, sources._replace(key=variable or sources.key))


@asynccontextmanager
async def open_models(
    settings: Settings, root: Path, budget: Budget, limiter: Limiter, chat: ChatModel | None = None
) -> AsyncIterator[Models]:
    """`chat` serves every role that names no model of its own."""
    if os.environ.get(DEPTH_CAP):
        raise UsageError(
            f"{DEPTH_CAP} is set: an agent that works for rebut cannot start it again; answer directly"
        )
    models = Models(settings, root, budget, limiter, chat)
    try:
        yield models
    finally:
        await models.close()
        await asyncio.to_thread(prune, settings.cache_megabytes)


def role_settings(settings: Settings, role: Role) -> Settings:
    """The run's settings, with the role's model, endpoint and key."""
    own = settings.roles.get(role)
    if role == "critic" and settings.critic:
        own = (own or RoleSettings()).model_copy(update={"model": settings.critic})
    if own is None or settings.model == "none":
        return settings
    update: dict[str, object] = {}
    if _elsewhere(settings, role):
        update = {"api_key": None, "api": "auto"}  # the run's are for the run's endpoint alone
    if own.api_key_env:
        key = os.environ.get(own.api_key_env, "").strip()
        update["api_key"] = SecretStr(key) if key else None
    return settings.model_copy(update=update | own.model_dump(exclude={"api_key_env"}, exclude_none=True))


def missing_model(settings: Settings, role: Role) -> str:
    own = role_settings(settings, role)
    if own.model is None:
        return (
            "no model is configured; set REBUT_MODEL (or --model) and OPENAI_API_KEY, with OPENAI_BASE_URL "
            "for another provider; or use a coding agent's login, as in --model claude:" + _PROBES_ALONE
        )
    if coding_agent(own.model):
        return _endpoint_without_model(settings, role) or not_installed(own.model)
    if own.model == "none" or own.api_key:
        return ""
    if variable := settings.roles.get(role, RoleSettings()).api_key_env:
        return f"there is no key for {own.model}; set {variable}, which roles.{role}.api_key_env names"
    if not own.base_url:
        return f"there is no key for {own.model}; set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server"
    return ""


def _elsewhere(settings: Settings, role: Role) -> bool:
    url = settings.roles.get(role, RoleSettings()).base_url
    return url is not None and url.rstrip("/") != (settings.base_url or "").rstrip("/")


def _endpoint_without_model(settings: Settings, role: Role) -> str:
    """A coding agent or a chat model brings its own endpoint, so the role's would go unused."""
    if settings.roles.get(role, RoleSettings()).base_url:
        return f"roles.{role} has a base_url, but no model that is served there; set roles.{role}.model"
    return ""
