"""An HTTP server on loopback whose answers a test decides."""

import contextlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes
    connection: object


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, unquote(self.path), self.headers, body, self.connection)
        self.server.requests.append(request)
        if (answer := self.server.respond(request)) is None:
            self.close_connection = True
            return
        status, content, headers = (*answer, {})[:3]
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = answer  # noqa: N815

    def log_message(self, *_):
        pass

    def send_error(self, *arguments):
        self.close_connection = True
        super().send_error(*arguments)


class Web(ThreadingHTTPServer):
    """`respond(request)` gives `(status, body[, headers])`, or None to drop the connection."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, respond=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        if respond:
            self.respond = respond
        self.requests = []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    @property
    def paths(self):
        return [request.path for request in self.requests]
