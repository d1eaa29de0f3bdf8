"""A web site on loopback, a small PDF, and a model's answers about documents."""

import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.model import Call, Status


class Site(ThreadingHTTPServer):
    """`pages` maps a path to a Status, to HTML, or to a function that gives either. All else is 404."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url, self.pages, self.requests, self.hosts = f"http://{self.host}", {}, [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that hung up is no fault here."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.hosts.append(self.headers["Host"])
        page = self.server.pages.get(urlsplit(self.path).path, Status(404))
        page = page() if callable(page) else page
        page = page if isinstance(page, Status) else Status(200, page)
        self.send_response(page.code)
        for name, value in ({"Content-Type": "text/html; charset=utf-8"} | page.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.body if isinstance(page.body, bytes) else page.body.encode())


def moved_to(address):
    return Status(302, headers={"Location": address})


def pdf(*pages):
    """Each page is a list of lines."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        text = zlib.compress(
            f"BT/F1 12 Tf 14 TL 50 700 Td{''.join(f'({x})Tj T* ' for x in lines)} ET".encode()
        )
        fixed = b"/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(b"<<%s/Contents %d 0 R>>" % (fixed, len(objects) + 2))
        objects.append(b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(text), text))
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return (
        body
        + table
        + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(body))
    )


def feed(*entries):
    """arXiv's answer. An entry is an address, a title and an abstract."""
    rows = (
        f"<entry><id>{address}</id><title>{title}</title><published>2019-03-01T00:00:00Z</published>"
        f"<summary>{abstract}</summary></entry>"
        for address, title, abstract in entries
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{"".join(rows)}</feed>'


def claims(*listed, **more):
    """Each is a claim's text and its source."""
    return Call("report_claims", {"claims": [{"text": t, "source": s} for t, s in listed], **more})


def support(verdict, quote=""):
    return Call("report_support", {"verdict": verdict, "quote": quote, "reason": "So it says"})


def by_claim(answers):
    return lambda request: next(
        a for words, a in answers.items() if words in request.text.rpartition("## The claim")[2]
    )
