"""A stand-in for the part of GitHub's API that holds a pull request's comments."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse


class GitHub(ThreadingHTTPServer):
    """`in_diff` holds the (side, line) pairs that take a comment. `faults` are answered first."""

    def __init__(self, in_diff):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.in_diff = f"http://127.0.0.1:{self.server_port}", in_diff
        self.comments, self.writes, self.faults = {"pulls": [], "issues": []}, [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, kind, fields, user="Bot"):
        self.comments[kind].append({"id": len(self.comments[kind]), "user": {"type": user}, **fields})

    def answer(self, method, url, body):
        if url.path == "/user":
            return 403, {"message": "Resource not accessible by integration"}, {}
        if self.faults:
            return self.faults.pop(0)
        kind, *_, last = url.path.split("/")[4:]
        if method == "GET":
            page = int(parse_qs(url.query).get("page", [1])[0])
            more = {"Link": f'<{self.url}{url.path}?per_page=100&page={page + 1}>; rel="next"'}
            listed = self.comments[kind]
            return 200, listed[100 * (page - 1) : 100 * page], more if len(listed) > 100 * page else {}
        if (kind, method) == ("pulls", "POST") and (body["side"], body["line"]) not in self.in_diff:
            return 422, {"message": "Validation Failed"}, {}
        self.writes.append(method)
        self.add(kind, body) if method == "POST" else self.comments[kind][int(last)].update(body)
        return 200, {}, {}

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, body, headers = self.server.answer(self.command, urlparse(self.path), sent)
        self.send_response(status if self.headers["Authorization"] == "Bearer made-up" else 401)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = do_GET
