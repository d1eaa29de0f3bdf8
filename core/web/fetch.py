"""Fetches an address that a document chose, which must not lead into the user's own network."""

import asyncio
import socket
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

import httpx2

from rebut.core.errors import GapError

MAX_BYTES = 20_000_000
MAX_REDIRECTS = 8
_AT_ONCE_A_HOST = 4
# Seconds between requests, one at a time, for the hosts whose terms ask for that.
_PAUSES = {"export.arxiv.org": 3.0, "api.crossref.org": 1.0}
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


class Page(NamedTuple):
    body: bytes
    media_type: str
    charset: str | None


class Web:
    def __init__(self, allowed: Collection[str], seconds: float) -> None:
        """`allowed` holds each HOST or HOST:PORT that may have a private address."""
        self._allowed, self.seconds = {name.lower() for name in allowed}, seconds
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE_A_HOST))
        self._turns |= {host: asyncio.Semaphore(1) for host in _PAUSES}

    async def get(self, address: str, *, configured: bool = False) -> Page:
        """Raises GapError. With `configured`, the host is the user's own choice, and may be private."""
        try:
            url = httpx2.URL(address)
            turn = self._turns[url.host]
            await turn.acquire()
            try:
                async with asyncio.timeout(self.seconds):
                    return await _follow(url, self._allowed | ({_names(url)[1]} if configured else set()))
            finally:
                asyncio.get_running_loop().call_later(_PAUSES.get(url.host, 0), turn.release)
        except TimeoutError:
            raise GapError(f"it took longer than {self.seconds:g} s; raise fetch_seconds") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, OverflowError, ValueError) as error:
            raise GapError(f"the request failed ({str(error) or type(error).__name__})") from None


async def _follow(url: httpx2.URL, allowed: Collection[str]) -> Page:
    # A transport of our own also turns off the environment's proxy, which would look the name up again.
    transport = await asyncio.to_thread(_Guard, allowed)
    async with httpx2.AsyncClient(
        transport=transport, timeout=None, headers={"User-Agent": "rebut"}
    ) as client:
        request = client.build_request("GET", url)
        # The client's own loop would read each redirect's body, of any size.
        for _ in range(MAX_REDIRECTS + 1):
            response = await client.send(request, stream=True)
            try:
                if not response.next_request:
                    return await _page(response)
            finally:
                await response.aclose()
            request = response.next_request
    raise GapError(f"it redirects more than {MAX_REDIRECTS} times")


async def _page(response: httpx2.Response) -> Page:
    if response.status_code != httpx2.codes.OK:
        phrase = httpx2.codes.get_reason_phrase(response.status_code)
        raise GapError(f"the server answered {response.status_code} {phrase}".strip())
    body = bytearray()
    async for piece in response.aiter_bytes():  # decompressed, in bounded pieces
        body += piece
        if len(body) > MAX_BYTES:
            raise GapError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Page(bytes(body), media_type, response.charset_encoding)


class _Guard(httpx2.AsyncHTTPTransport):
    """Looks each request's host up once, and connects to the very address that it checked."""

    def __init__(self, allowed: Collection[str]) -> None:
        # A kept connection is known by its address, and would serve another host's name unverified.
        super().__init__(limits=httpx2.Limits(max_keepalive_connections=0))
        self._allowed = allowed

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, host = request.url, request.url.raw_host.decode()
        if url.scheme not in ("http", "https"):
            raise GapError(f"only http and https are fetched, and it leads to {url.scheme}:")
        if not 0 < (url.port or 1) < 2**16:
            raise GapError(f"there is no port {url.port}")
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        *earlier, last = addresses = dict.fromkeys(str(row[4][0]) for row in found)
        if not all(map(is_public, addresses)) and not any(name in self._allowed for name in _names(url)):
            raise GapError(
                f"{host} is a private address; if you trust it, pass --allow-host {_names(url)[1]}"
            )

        def pinned(address: str) -> httpx2.Request:
            return httpx2.Request(
                "GET", url.copy_with(host=address), headers=request.headers, extensions={"sni_hostname": host}
            )

        for address in earlier:
            with suppress(httpx2.ConnectError):
                return await super().handle_async_request(pinned(address))
        return await super().handle_async_request(pinned(last))


def _names(url: httpx2.URL) -> tuple[str, str]:
    host = f"[{url.host}]" if ":" in url.host else url.host
    return host, f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}"


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # Several ranges are other spellings of an IPv4 address.
        inner = (
            IPv4Address(address.packed[-4:])
            if address in _NAT64
            else address.ipv4_mapped or address.sixtofour
        )
        return is_public(str(inner)) if inner else address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast
