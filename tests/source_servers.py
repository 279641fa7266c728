"""Local stand-ins for X, Jetstream and Mastodon, which speak as those services' docs say.

Each connection to a stream plays the next of `scripts`: an HTTP status to refuse with, or a list of things
to send. After its list, a connection stays open for what is put in `live`, until it meets `CLOSE` or `CUT`.
"""

import json
import queue
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

CLOSE, CUT, STALL = object(), object(), object()
TOKEN = "a-token-for-tests-only"


class Scripted:
    def __init__(self):
        self.scripts, self.connections, self.live = [], [], queue.Queue()
        self.closed = threading.Event()

    def next_script(self, query):
        self.connections.append(query)
        return self.scripts.pop(0) if self.scripts else []

    def play(self, script, idle=None):
        number = len(self.connections)
        yield from script
        while not self.closed.is_set() and number == len(self.connections):
            try:
                yield self.live.get(timeout=0.05)
            except queue.Empty:
                if idle:
                    yield idle


class Http:
    """A subclass has `answer(request)`, and returns a status and a body, or nothing if it has streamed."""

    def __init__(self):
        service, self.requests = self, []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                url = urlsplit(self.path)
                self.route, self.query = url.path, dict(parse_qsl(url.query))
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                service.requests.append(self)
                with suppress(OSError):
                    if answer := service.answer(self):
                        self.reply(*answer)

            def reply(self, status, body, headers=None):
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {
                    "Content-Length": len(body),
                    "Connection": "close",
                    **(headers or {}),
                }.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

            do_GET = do_POST = do_PUT = respond

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def asked(self, route):
        return [request.query for request in self.requests if request.route == route]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def stamp(moment=None):
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def tweet(id, text="trapped by the flood", **more):
    fields = {"id": str(id), "text": text, "author_id": "7", "edit_history_tweet_ids": [str(id)]}
    return fields | {"created_at": stamp(), "lang": "en"} | more


PROBLEMS = {
    401: {"title": "Unauthorized", "type": "about:blank", "status": 401, "detail": "Unauthorized"},
    402: {"title": "CreditsDepleted", "type": "https://api.x.com/2/problems/credits"},
    403: {"title": "Client Forbidden", "detail": "The app is not attached to a project."},
    400: {"errors": [{"message": "Reference to invalid operator 'bio'."}], "title": "Invalid Request"},
}


class X(Http):
    def __init__(self):
        super().__init__()
        self.stream, self.rules, self.pages = Scripted(), [], []
        self.changed, self.uploaded, self.polls, self.current = {}, [], 0, []

    def close(self):
        self.stream.closed.set()
        super().close()

    def answer(self, request):
        route = request.route
        if route.startswith("/storage"):
            return self._storage(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, PROBLEMS[401]
        if route == "/2/tweets/search/stream":
            script = self.stream.next_script(request.query)
            return self._stream(request, script) if isinstance(script, list) else self._refusal(script)
        if route == "/2/tweets/search/stream/rules":
            return self._rules(json.loads(request.body or "{}"))
        if route == "/2/tweets/search/recent":
            assert len(request.query["query"]) <= 512 and 10 <= int(request.query["max_results"]) <= 100
            page = self.pages.pop(0) if self.pages else {"meta": {"result_count": 0}}
            return (200, page) if isinstance(page, dict) else self._refusal(page)
        if route == "/2/tweets":
            return 200, {"data": self.current}
        self.polls += request.command == "GET"
        status = "created" if request.command == "POST" else "complete" if self.polls > 1 else "in_progress"
        files = {"upload_url": f"{self.url}/storage/in", "download_url": f"{self.url}/storage/out"}
        return 200, {"data": {"id": "5", "type": "tweets", "status": status, **files}}

    def _refusal(self, script):
        return script if isinstance(script, tuple) else (script, PROBLEMS.get(script, b"<html>Oops</html>"))

    def _storage(self, request):
        assert "Authorization" not in request.headers
        if request.command == "PUT":
            self.uploaded = request.body.decode().split()
            return 200, b""
        events = [{"id": id, "action": "delete", "reason": why} for id, why in self.changed.items()]
        return 200, "".join(
            json.dumps(event) + "\n" for event in events if event["id"] in self.uploaded
        ).encode()

    def _rules(self, change):
        if bad := [rule for rule in change.get("add", []) if "invalid" in rule["value"]]:
            return 200, {
                "errors": [{"value": bad[0]["value"], "details": ["No."], "title": "UnprocessableEntity"}]
            }
        added = [rule | {"id": f"{len(self.requests)}{n}"} for n, rule in enumerate(change.get("add", []))]
        self.rules = [r for r in self.rules + added if r["id"] not in change.get("delete", {}).get("ids", [])]
        return 200, {"meta": {"result_count": len(self.rules)}} | ({"data": self.rules} if self.rules else {})

    def _stream(self, request, script):
        request.close_connection = True
        request.send_response(200)
        request.send_header("Transfer-Encoding", "chunked")
        request.end_headers()
        for item in self.stream.play(script, idle=b"\r\n"):
            if item is STALL:
                self.stream.closed.wait()
            if item is CLOSE:
                request.wfile.write(b"0\r\n\r\n")
            if item in (CLOSE, CUT, STALL):
                return
            data = item if isinstance(item, bytes) else json.dumps(item).encode() + b"\r\n"
            request.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


class Sockets(Scripted):
    def __init__(self, token=None):
        super().__init__()
        self._token, self.received = token, []
        self._server = serve(self._talk, "127.0.0.1", 0, process_request=self._admit, ping_interval=None)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.closed.set()
        self._server.shutdown()

    def _admit(self, connection, request):
        connection.script = self.next_script(dict(parse_qsl(urlsplit(request.path).query)))
        if self._token and request.headers.get("Authorization") != f"Bearer {self._token}":
            return connection.respond(401, "")
        return connection.respond(connection.script, "") if isinstance(connection.script, int) else None

    def _talk(self, connection):
        self.received = received = []
        with suppress(ConnectionClosed, OSError):
            for item in self.play(connection.script, idle=self):
                with suppress(TimeoutError):
                    while True:
                        received.append(json.loads(connection.recv(0)))
                if item is STALL:
                    connection.protocol.send_frame = lambda frame: None  # not even a pong
                    self.closed.wait()
                if item is CUT:
                    connection.socket.sendall(b'\x81\x40{"half": ')
                    connection.socket.shutdown(socket.SHUT_RDWR)
                if item in (CLOSE, CUT, STALL):
                    return
                if item is not self:
                    connection.send(item if isinstance(item, str) else json.dumps(item))


class Mastodon(Http):
    def __init__(self):
        super().__init__()
        self.stream, self.statuses, self.refusals = Sockets(TOKEN), [], []

    def close(self):
        self.stream.close()
        super().close()

    def answer(self, request):
        if request.route == "/api/v2/instance":
            return 200, {"configuration": {"urls": {"streaming": self.stream.url}}}
        if self.refusals:
            return self.refusals.pop(0)
        limit = min(int(request.query.get("limit", 20)), 40)
        if "min_id" not in request.query:
            return 200, self.statuses[::-1][:limit]
        return 200, [s for s in self.statuses if int(s["id"]) > int(request.query["min_id"])][:limit][::-1]
