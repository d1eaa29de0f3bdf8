"""What every agent is: a prompt, tools and a result schema in, a validated result out."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from rebut.core.agents.arguments import Arguments, tool_schema
from rebut.core.errors import GapError
from rebut.core.prices import Tokens
from rebut.core.snapshot import Tree

DEPTH_CAP = "REBUT_DEPTH_CAP"
"""Set for a coding agent that serves as a model, so that nothing it starts can start a review."""

Answer = TypeVar("Answer", bound=Arguments)


@dataclass(frozen=True)
class Tool:
    arguments: type[Arguments]
    use: Callable[[Any], Awaitable[str]]
    tree: Tree | None = None
    """What a reading tool looks at."""


@dataclass(frozen=True)
class Task(Generic[Answer]):
    label: str
    """The role and its subject, such as `finder/security`. Cassettes match on it."""
    system: str
    dossier: str
    request: str
    """What is this agent's own. It goes last, after the prefix that providers cache."""
    result: type[Answer]
    tools: Sequence[Tool] = ()
    check: Callable[[Answer], str] = field(default=lambda _: "")
    """Finds fault with a well-formed answer. The fault is sent back once."""
    seconds: float | None = None
    """A limit on its time, from when it leaves the limiter's queue."""
    most_tokens: int | None = None
    """What the budget leaves for the next reply."""

    @property
    def tree(self) -> Tree | None:
        """The code that this agent may read. A coding agent runs in a copy of it."""
        return next((tool.tree for tool in self.tools if tool.tree), None)

    @property
    def tool_schemas(self) -> list[dict[str, Any]]:
        offered: list[type[Arguments]] = [*(tool.arguments for tool in self.tools), self.result]
        return list(map(tool_schema, offered))


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


class Reply(BaseModel):
    calls: list[ToolCall]
    cut_off: bool = False
    refusal: str = ""
    tokens: Tokens | None = None
    model: str = ""
    """The model that answered, by its own account. A router may choose another than was asked for."""
    echo: list[dict[str, Any]]
    """The reply in the transport's own form, to be sent back in later turns with its reasoning intact."""


class Turn(NamedTuple):
    reply: Reply
    results: Sequence[str]
    """One for each of the reply's calls."""
    note: str = ""


class Transport(Protocol):
    """One round trip to a model. It raises GapError, or one of the kinds below."""

    model: str
    identity: str
    """Tells this model and endpoint from others, in the cache."""

    def sees(self, task: Task[Any]) -> str:
        """Names, for the cache, whatever the model can see beyond the conversation."""

    async def send(self, task: Task[Any], turns: Sequence[Turn]) -> Reply: ...

    async def close(self) -> None: ...


class ChatModel(Protocol):
    """A LangChain chat model. It is named by its shape, since importing LangChain is slow."""

    def bind_tools(self, tools: Any) -> Any: ...


class PassingError(GapError):
    """Worth trying again, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, *, wait: float | None = None, attempts: int = 5) -> None:
        super().__init__(message)
        self.wait, self.attempts = wait, attempts


class RateLimitError(PassingError):
    """Too many calls are under way."""


class UnreachableError(PassingError):
    """No connection could be made."""


class FatalError(GapError):
    """Every other call to this model would fail too."""


class TooLongError(GapError):
    """The prompt does not fit the model's context."""


@cache
def prompt(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8").strip()
