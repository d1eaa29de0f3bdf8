"""The event that started a GitHub workflow."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from rebut.core.errors import UsageError

MAX_EVENT_BYTES = 30_000_000


class _End(BaseModel):
    sha: str = Field(default="", pattern=r"^\w*$", max_length=64)


class PullEvent(BaseModel):
    number: int | None = None
    base: _End = _End()
    head: _End = _End()


class _Event(BaseModel):
    pull_request: PullEvent | None = None


def github_pull_request(environment: Mapping[str, str]) -> PullEvent:
    """Empty outside GitHub, and for other events."""
    if not (name := environment.get("GITHUB_EVENT_PATH")):
        return PullEvent()
    with Path(name).open("rb") as file:
        data = file.read(MAX_EVENT_BYTES + 1)
    if len(data) > MAX_EVENT_BYTES:
        raise UsageError(
            f"GITHUB_EVENT_PATH ({name}) is over the limit of {MAX_EVENT_BYTES:,} bytes; unset it"
        )
    try:
        return _Event.model_validate_json(data.decode("utf-8-sig", "replace")).pull_request or PullEvent()
    except ValidationError:
        raise UsageError(f"GITHUB_EVENT_PATH ({name}) does not hold an event; unset it") from None
