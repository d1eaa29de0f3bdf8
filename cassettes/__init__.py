"""Recorded model traffic, for the demo and the tests."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import vcr

from rebut.core.agents.endpoint import AGENT_HEADER

FOLDER = Path(__file__).parent
BASE_URL = "http://cassette.invalid/v1"


def cassette(file: Path, *, record: bool = False) -> AbstractContextManager[Any]:
    """Requests are matched by role, subject and turn, so a recording survives a reworded prompt.

    Nothing else of a request is kept: no prompt, key or address.
    """
    recorder = vcr.VCR(
        record_mode="all" if record else "none",
        match_on=["agent"],
        before_record_request=_only_the_agent,
        before_record_response=_only_an_answer,
        decode_compressed_response=True,
    )
    recorder.register_matcher("agent", lambda one, other: one.headers == other.headers)
    if record:
        file.unlink(missing_ok=True)
    context: AbstractContextManager[Any] = recorder.use_cassette(str(file))
    return context


def _only_the_agent(request: Any) -> Any:
    return vcr.request.Request(request.method, BASE_URL, None, {AGENT_HEADER: request.headers[AGENT_HEADER]})


def _only_an_answer(response: dict[str, Any]) -> dict[str, Any] | None:
    """An error can quote the key."""
    plain = {"headers": {"content-type": ["application/json"]}}
    return response | plain if response["status"]["code"] == 200 else None
