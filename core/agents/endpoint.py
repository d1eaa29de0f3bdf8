"""The transport for any OpenAI-compatible endpoint, and what its errors mean."""

import asyncio
import json
import math
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import quote

# openai looks into httpx whenever that is in sys.modules. LangGraph loads it in a thread while calls are under way,
# so it has to be whole before the first call.
import httpx  # noqa: F401
import httpx2
import openai

from rebut.core.agents import wire
from rebut.core.agents.protocol import (
    FatalError,
    PassingError,
    RateLimitError,
    Reply,
    Task,
    TooLongError,
    Turn,
    UnreachableError,
)
from rebut.core.errors import GapError
from rebut.core.settings import Settings

AGENT_HEADER = "X-Rebut-Agent"
MAX_RETRY_WAIT = 120
MAX_BODY_BYTES = 16_000_000
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
# Output that is cut inside an emoji leaves half of it, which no encoder takes. Group 1 is what must stay.
_HALF_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_OPENAI = "https://api.openai.com/v1"
_CAP = re.compile(r"max_(completion_|output_)?tokens")
_QUOTA = re.compile(
    r"insufficient.(quota|balance|credit|funds)|quota|billing|usage.limit|credit balance", re.I
)
_SHORT_WINDOW = re.compile(r"per.?(minute|min\b|second)|retry in [\d.]+m?s|try again in [\d.]+m?s", re.I)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|(prompt|input|request|payload|entity).{0,40}too (long|large)"
    r"|too many tokens|maximum number of tokens|token limit",
    re.I,
)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid) model|model.{0,80}(not (be )?found|not exist|not support tools)",
    re.I,
)


class Sources(NamedTuple):
    """Where the user set the endpoint and its key."""

    url: str = "OPENAI_BASE_URL"
    key: str = "OPENAI_API_KEY"


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream, cure: str) -> None:
        self._body, self._cure = body, cure

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > MAX_BODY_BYTES:
                raise GapError(
                    f"the reply is larger than the limit of {MAX_BODY_BYTES:,} bytes; {self._cure}"
                )
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


class Endpoint:
    def __init__(self, model: str, settings: Settings, sources: Sources) -> None:
        self.model, self._sources = model, sources
        self._key = settings.api_key.get_secret_value() if settings.api_key else ""
        self._seconds = settings.call_seconds
        # tenacity does the retrying. A local server needs no key, though the client insists on one.
        self._client = openai.AsyncOpenAI(
            base_url=settings.base_url or _OPENAI,
            api_key=self._key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            default_headers={"Accept-Encoding": "identity"},  # so that the bytes counted are the bytes held
            http_client=openai.DefaultAsyncHttpxClient(event_hooks={"response": [self._bound]}),
        )
        self._headers: dict[str, str | openai.Omit] = {}
        if sources.url != Sources().url:  # the client's own variables are meant for the run's endpoint
            custom = re.findall(r"^\s*([^:\n]+?)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.M)
            names = [*custom, "OpenAI-Organization", "OpenAI-Project"]
            self._headers = {name: openai.omit for name in names if name.lower() != "authorization"}
            self._headers["Authorization"] = f"Bearer {self._client.api_key}"
        url = self._client.base_url
        self._name = f"{url.scheme}://{url.netloc.decode()}"
        self.identity = f"{model} at {self._name}{url.path}"
        self._may_switch = settings.api == "auto"
        self._responses = settings.api == "responses" or (
            self._may_switch and url.host.endswith("api.openai.com")
        )
        self._mark = wire.cache_mark(model)
        self._cap_field, self._cap_too_high = "max_tokens", math.inf
        self._uncapped: set[tuple[str, str]] = set()

    async def close(self) -> None:
        await self._client.close()

    async def _bound(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, f"check {self._sources.url}")

    def sees(self, task: Task[Any]) -> str:
        return ""

    async def send(self, task: Task[Any], turns: Sequence[Turn]) -> Reply:
        # A conversation stays in the format that it began in.
        responses = all("type" in item for item in turns[0].reply.echo) if turns else self._responses
        path, write, read = (
            ("/responses", wire.responses_request, wire.responses_reply)
            if responses
            else ("/chat/completions", wire.chat_request, wire.chat_reply)
        )
        request = write(task, turns, self._mark)
        label = f"{task.label}/{len(turns)}"
        if (
            task.most_tokens
            and task.most_tokens < self._cap_too_high
            and (label, task.dossier) not in self._uncapped
        ):
            request["max_output_tokens" if responses else self._cap_field] = task.most_tokens
        try:
            return await self._exchange(path, request, label, read)
        except TooLongError as error:
            if not any(map(_CAP.fullmatch, request)):
                raise
            # The prompt may fit without the cap, and then the context leaves less than the cap would.
            self._uncapped.add((label, task.dossier))
            raise PassingError(str(error), attempts=4) from None

    async def _exchange(
        self, path: str, request: wire.Json, label: str, read: Callable[[wire.Json], Reply]
    ) -> Reply:
        response = await self._post(path, request, label)
        try:
            body = json.loads(_HALF_CHARACTER.sub(lambda found: found[1] or "?", response.text))
            if error := body.get("error"):  # routers report a provider's failure with status 200
                code = error.get("code") if isinstance(error, dict) else None
                raise self._fault(code if isinstance(code, int) else 500, json.dumps(error), response.headers)
            return read(body)
        except _UNREADABLE:
            shown = self._shown(response.text)
            raise PassingError(
                f"{self._name} gave no API reply ({shown}); check {self._sources.url}", attempts=3
            ) from None

    async def _post(self, path: str, body: wire.Json, label: str) -> httpx2.Response:
        try:
            async with asyncio.timeout(self._seconds):
                return await self._client.post(
                    path,
                    cast_to=httpx2.Response,
                    content=json.dumps({"model": self.model, **body}).encode(),
                    options={"headers": {**self._headers, AGENT_HEADER: quote(label)}},
                )
        except TimeoutError:
            raise PassingError(f"no answer in {self._seconds:g} s; raise call_seconds", attempts=2) from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                cause = self._shown(str(error.__cause__))
                raise UnreachableError(
                    f"cannot reach {self._name} ({cause}); check {self._sources.url}", attempts=4
                ) from None
            raise PassingError(
                f"the connection to {self._name} broke ({type(error.__cause__).__name__})"
            ) from None
        except openai.APIStatusError as error:
            status, text = error.status_code, error.response.text
            if status == 400 and self._learnt_of_cap(body, text):
                raise PassingError(f"{self._name} answered 400: {self._shown(text)}", attempts=4) from None
            raise self._fault(status, text, error.response.headers) from None

    def _learnt_of_cap(self, request: wire.Json, refusal: str) -> bool:
        """Servers differ on the field's name. And where a cap is above the model's own, that one is enough."""
        field = next(filter(_CAP.fullmatch, request), None)
        if not (field and _CAP.search(refusal)) or _TOO_LONG.search(refusal):
            return False
        if field == "max_tokens" and re.search("use .?max_completion_tokens", refusal, re.I):
            self._cap_field = "max_completion_tokens"
        else:
            # Halved, since the next call's cap is a little lower and would be refused too.
            self._cap_too_high = min(self._cap_too_high, request[field] / 2)
        return True

    def _fault(self, status: int, text: str, headers: Mapping[str, str]) -> GapError:
        said, wait = f"{self._name} answered {status}: {self._shown(text)}", _retry_after(headers)
        if status in (400, 404) and self._may_switch and re.search(r"v1/responses|responses api", text, re.I):
            self._responses = True
            return PassingError(said, attempts=4)
        if status == 400 and re.search("prompt_cache_|cache_control", text):
            self._mark = {}
            return PassingError(said, attempts=4)
        if status in (401, 403) or (status == 400 and re.search("api.key", text, re.I)):
            return FatalError(f"{said}; check {self._sources.key}")
        spent = "insufficient_quota" in text or (
            _QUOTA.search(text) and wait is None and not _SHORT_WINDOW.search(text)
        )
        if status == 402 or (status in (400, 429) and spent):
            return FatalError(f"{said}; the quota is spent, so top it up or use another model")
        if status == 413 or (status not in (502, 503, 504) and _TOO_LONG.search(text) and wait is None):
            return TooLongError(f"{said}; use a model with a larger context")
        if status in (404, 405) or (status < 500 and _NO_SUCH_MODEL.search(text)):
            return FatalError(f"{said}; check the model's name ({self.model}) and {self._sources.url}")
        if wait is not None and wait > MAX_RETRY_WAIT:
            return FatalError(
                f"{said}; its Retry-After asks for a wait of {wait:,.0f} s, so run again after that"
            )
        if status == 429:
            return RateLimitError(said, wait=wait, attempts=8)
        if status in (408, 409) or status >= 500:
            return PassingError(said, wait=wait)
        return GapError(said)

    def _shown(self, text: str) -> str:
        with suppress(*_UNREADABLE):
            body = json.loads(text)
            text = str(body.get("error", body)["message"])
        return " ".join((text.replace(self._key, "[key]") if len(self._key) > 7 else text).split())[:300]


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
