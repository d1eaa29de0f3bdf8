import asyncio
import gzip
import socket
from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rebut.core.errors import GapError
from rebut.core.web.fetch import MAX_BYTES, MAX_REDIRECTS, Page, Web, is_public
from rebut.core.web.text import MAX_CHARS, page_text
from support.model import Status
from support.web import Site, moved_to, pdf


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def lookups(monkeypatch):
    """Every name resolves to loopback, where the test's own server is."""
    asked, real = [], socket.getaddrinfo

    def resolve(host, *rest, **more):
        asked.append(host)
        return real("127.0.0.1", *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return asked


def get(address, *allowed, seconds=20):
    return asyncio.run(Web(allowed, seconds).get(address))


def text(body, media_type="", seconds=20):
    return asyncio.run(page_text(Page(body, media_type, None), seconds))


@given(
    st.sampled_from(["127/8", "10/8", "172.16/12", "192.168/16", "169.254/16", "100.64/10", "0/8", "224/4"]),
    st.data(),
)
def test_no_spelling_of_a_private_address_is_public(network, data):
    start, bits = network.split("/")
    address = data.draw(
        st.ip_addresses(network=".".join([*start.split("."), "0", "0", "0"][:4]) + f"/{bits}")
    )
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80)
    spellings = [address, f"::ffff:{address}", f"64:ff9b::{address}", f"::{address}", six_to_four]
    assert not any(is_public(str(spelling)) for spelling in spellings)


def test_only_global_addresses_are_public():
    assert all(map(is_public, ["93.184.216.34", "2606:4700::1", "64:ff9b::93.184.216.34"]))
    assert not any(map(is_public, ["::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "docs.test"])
def test_loopback_is_refused_by_number_and_by_name(site, lookups, host):
    with pytest.raises(GapError, match=f"private address.*--allow-host {host}:{site.server_port}"):
        get(f"http://{host}:{site.server_port}/", "other.test", f"{host}:1")
    assert site.requests == []


def test_an_allowed_name_is_looked_up_once_and_sent_as_the_host(site, lookups):
    site.pages["/"] = "hello"
    assert get(f"http://docs.test:{site.server_port}/", "Docs.Test").body == b"hello"
    assert (lookups.count("docs.test"), site.hosts) == (1, [f"docs.test:{site.server_port}"])


def test_every_hop_is_checked(site):
    with Site() as inner:
        site.pages |= {"/a": moved_to("/b"), "/b": moved_to(f"{inner.url}/secret")}
        with pytest.raises(GapError, match="private address"):
            get(f"{site.url}/a", site.host)
        assert (site.requests, inner.requests) == (["/a", "/b"], [])


def test_limits_on_redirects_size_and_time(site):
    site.pages |= {
        "/loop": moved_to("/loop"),
        "/file": moved_to("ftp://127.0.0.1/notes"),
        "/bomb": Status(200, gzip.compress(b" " * (MAX_BYTES + 1), 1), {"Content-Encoding": "gzip"}),
        "/slow": lambda: site.closing.wait(30) and "late",
    }
    for path, cause in [
        ("/loop", "redirects"),
        ("/file", "only http"),
        ("/bomb", "larger than"),
        ("/x", "404"),
    ]:
        with pytest.raises(GapError, match=cause):
            get(site.url + path, site.host)
    assert site.requests.count("/loop") == MAX_REDIRECTS + 1
    with pytest.raises(GapError, match="took longer"):
        get(f"{site.url}/slow", site.host, seconds=0.1)


@pytest.mark.parametrize("address", ["http://", "http://[bad", "http://127.0.0.1:port/", "file:///notes.txt"])
def test_a_malformed_address_is_a_gap(address):
    with pytest.raises(GapError):
        get(address)


def test_a_port_out_of_range_is_a_gap():
    with pytest.raises(GapError, match="no port"):
        get("http://127.0.0.1:99999/")


def test_html_is_read_as_a_person_sees_it():
    page = "<style>p{}</style><script>x()</script><!-- no --><p>Caf&eacute; <b>is</b> open<table><td>1<td>2</table>"
    assert text(page.encode(), "text/html").text.split() == ["Café", "is", "open", "1", "2"]


def test_a_pdf_is_read_and_its_blank_pages_are_counted():
    read = text(pdf(["First line", "Second line"], []))
    assert (read.text.split("\n")[:2], read.missing) == (
        ["First line", "Second line"],
        "1 of its 2 pages have no text",
    )


def test_what_cannot_be_read_whole_is_refused():
    for body, cause in [
        (b"%PDF-1.4 torn", "damaged"),
        (b"a\0b", "not text"),
        (b" ", "no text"),
        (b"a" * (MAX_CHARS + 1), "limit"),
    ]:
        with pytest.raises(GapError, match=cause):
            text(body)
    with pytest.raises(GapError, match="took longer"):
        text(pdf(["Late"]), seconds=0.001)
