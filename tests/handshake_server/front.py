"""A server behind something with one habit: `front.py HABIT COMMAND...`. The command prints its URL on stderr."""

import itertools
import os
import subprocess
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HABIT = sys.argv[1]
calls = itertools.count()
server = subprocess.Popen(sys.argv[2:], env={**os.environ, "PORT": "0"}, stderr=subprocess.PIPE, text=True)
assert server.stderr
address = server.stderr.readline().strip().split("//")[1]


class Handler(BaseHTTPRequestHandler):
    def forward(self, body: bytes) -> tuple[int, bytes]:
        connection = HTTPConnection(address)
        connection.request(self.command, self.path, body, dict(self.headers))
        response = connection.getresponse()
        return response.status, response.read()

    def answer(self, body: bytes) -> tuple[int, bytes]:
        if HABIT == "runs-out" and next(calls) >= 80:
            return 429, b"{}"
        if HABIT == "hides-keys" and self.command == "GET" and "/key" in self.path:
            return 403, b"{}"
        status, reply = self.forward(body)
        return (429 if HABIT == "refuses-with-429" and self.command == "POST" and status >= 400 else status), reply

    def do_GET(self) -> None:
        status, reply = self.answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
