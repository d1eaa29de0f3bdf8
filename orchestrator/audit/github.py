"""A client for the little of GitHub's REST API that comments need."""

import time
from collections.abc import Iterator
from typing import Any

import httpx2
import tenacity

from rebut.core.errors import GapError

_LONGEST_WAIT = 300
_UNPACED_WRITES = 10


class RefusedError(GapError):
    def __init__(self, response: httpx2.Response) -> None:
        cure = "; the token needs `pull-requests: write`" if response.status_code in (401, 403, 404) else ""
        super().__init__(f"GitHub answered {response.status_code}: {response.text[:200]}{cure}")
        self.status = response.status_code


class GitHub:
    def __init__(self, client: httpx2.Client) -> None:
        self._client, self._writes = client, 0

    def get(self, path: str) -> Any:
        return _body(self._send("GET", path))

    def pages(self, path: str) -> Iterator[dict[str, Any]]:
        url: str | None = f"{path}?per_page=100"
        while url:
            response = self._send("GET", url)
            yield from _body(response)
            url = response.links.get("next", {}).get("url")
            if url and httpx2.URL(url).netloc != self._client.base_url.netloc:
                raise GapError("GitHub's next page is on another host, which must not get the token")

    def write(self, method: str, path: str, body: dict[str, Any]) -> None:
        self._writes += 1
        if self._writes > _UNPACED_WRITES:  # GitHub asks for a second between writes, when there are many
            time.sleep(1)
        self._send(method, path, body)

    def _send(self, method: str, url: str, body: dict[str, Any] | None = None) -> httpx2.Response:
        def wait(state: tenacity.RetryCallState) -> float:
            return _wait(state.outcome.result() if state.outcome else None) or 0

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda response: _wait(response) is not None),
            wait=wait,
            stop=tenacity.stop_after_attempt(4),
            retry_error_callback=lambda state: state.outcome.result() if state.outcome else None,
        )
        try:
            response = retrying(self._client.request, method, url, json=body)
        except httpx2.HTTPError as error:
            raise GapError(f"cannot reach GitHub ({error}); check GITHUB_API_URL") from None
        if not response.is_success:
            raise RefusedError(response)
        return response


def _body(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GapError(f"{response.url.host} does not answer as GitHub's API; check GITHUB_API_URL") from None


def _wait(response: httpx2.Response | None) -> float | None:
    """The seconds before another try, or None where there should be none."""
    if response is None or response.status_code not in (403, 429):
        # A POST that failed this way may have taken effect, and would comment twice.
        return 1 if response and response.is_server_error and response.request.method != "POST" else None
    headers = response.headers
    if headers.get("retry-after", "").isdigit():
        seconds = float(headers["retry-after"])
    elif headers.get("x-ratelimit-remaining") == "0":
        seconds = max(1, float(headers.get("x-ratelimit-reset", 0)) - time.time())
    elif "rate limit" in response.text.lower():
        seconds = 60
    else:
        return None
    return seconds if seconds <= _LONGEST_WAIT else None
