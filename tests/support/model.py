"""A scripted model endpoint on loopback. It speaks Chat Completions and Responses."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    arrived: float = field(default_factory=time.monotonic)

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def text(self):
        def words(message):
            content = message.get("content") or message.get("output") or ""
            return content if isinstance(content, str) else "\n".join(part["text"] for part in content)

        return "\n".join(map(words, self.messages))

    @property
    def label(self):
        return unquote(self.headers.get("X-Rebut-Agent", "peer/0")).split("/")

    @property
    def role(self):
        return self.label[0]

    @property
    def lens(self):
        return self.label[1]

    @property
    def turn(self):
        return int(self.label[-1])


@dataclass
class Call:
    """`arguments` goes on the wire as it is when it is a string."""

    name: str
    arguments: object
    finish: str = "tool_calls"
    extra: dict = field(default_factory=dict)
    prompt_tokens: int | None = None
    written: int = 20


@dataclass
class Status:
    code: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Torn(Status):
    """The connection drops halfway through the body."""

    code: int = 200
    body: object = '{"choices": [{"message": {"content": "half of this arrives"}}]}'


HANG_UP = object()


def found(*findings):
    return Call("report_findings", {"findings": list(findings)})


def claim(
    quote, file, line=1, title="It is wrong", severity="major", scenario="Some input gives a wrong result"
):
    return {
        "title": title,
        "severity": severity,
        "file": file,
        "line": line,
        "quote": quote,
        "scenario": scenario,
        "fix": "Mend it",
    }


def confirmed(*citations, **more):
    quotes = [{key: cited[key] for key in ("file", "line", "quote")} for cited in citations]
    return Call(
        "report_verdict", {"verdict": "confirmed", "reason": "Traced it", "citations": quotes, **more}
    )


def refuted(reason="A guard rules it out"):
    return Call("report_verdict", {"verdict": "refuted", "reason": reason})


def checked(verdict="pass", *citations, **more):
    return Call("report_check", confirmed(*citations).arguments | {"verdict": verdict, **more})


def error(status, message, headers=None, **fields):
    return Status(status, {"error": {"message": message, **fields}}, headers or {})


class Model(ThreadingHTTPServer):
    """Set `finder` and `refuter` to an answer, or to a function from the request to one. A string is plain text."""

    request_queue_size = 256

    def __init__(self, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.finder, self.refuter, self.checker = found(), refuted(), "No verdict."
        self.delay, self.requests, self.in_flight, self.peak = delay, [], 0, 0
        self.lock = threading.Lock()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def hang(self, _request):
        self.released.wait(60)
        return HANG_UP

    def handle_error(self, request, client_address):
        """A client that hung up is no fault here."""

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        model = self.server
        request = Request(
            self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        with model.lock:
            model.requests.append(request)
            model.in_flight += 1
            model.peak = max(model.peak, model.in_flight)
        try:
            time.sleep(model.delay)
            script = getattr(model, request.role)
            answer = script(request) if callable(script) else script
        finally:
            with model.lock:
                model.in_flight -= 1
        if answer is HANG_UP:
            self.close_connection = True
            return
        if not isinstance(answer, Status):
            answer = Status(
                200, (_response if self.path.endswith("/responses") else _completion)(request, answer)
            )
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.code)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **answer.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection |= (torn := isinstance(answer, Torn))
        self.wfile.write(body[: len(body) // 2] if torn else body)


def _function(call):
    return {
        "name": call.name,
        "arguments": call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
    }


def _completion(request, answer):
    size = len(json.dumps(request.body)) // 4
    written = getattr(answer, "written", 20)
    cap = request.body.get("max_tokens") or request.body.get("max_completion_tokens") or written
    if isinstance(answer, str):
        choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
    else:
        calls = answer if isinstance(answer, list) else [answer]
        wire = [
            {"id": f"call{n}", "type": "function", "function": _function(call)}
            for n, call in enumerate(calls)
        ]
        message = {"role": "assistant", "content": None, "tool_calls": wire, **calls[0].extra}
        choice, size = {"message": message, "finish_reason": calls[0].finish}, calls[0].prompt_tokens or size
    if written > cap:
        written, choice["finish_reason"] = cap, "length"
    usage = {
        "prompt_tokens": size,
        "completion_tokens": written,
        "prompt_tokens_details": {"cached_tokens": 7},
    }
    return {"id": "scripted", "model": request.body["model"], "choices": [choice], "usage": usage}


def _response(request, call):
    output = [
        {"type": "reasoning", "id": "thought", "summary": [], "encrypted_content": "sealed"},
        {"type": "function_call", "call_id": "call0", **_function(call)},
    ]
    usage = {"input_tokens": len(json.dumps(request.body)) // 4, "output_tokens": 20}
    return {
        "id": "scripted",
        "model": request.body["model"],
        "status": "completed",
        "output": output,
        "usage": usage,
    }
