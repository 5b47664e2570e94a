"""A target that is broken in one way: `target.py server|adapter yes|no|silent|endless|exits`."""

import json
import os
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase
from typing import BinaryIO

KIND, HABIT = sys.argv[1:]
OPS = ["create", "invite", "join", "write", "read", "recover", "enroll", "handshake"]
HEAD = {"sequence": 0, "hash": "0" * 64}
# One reply with every field that any call or op looks for.
YES = {
    **{"ok": True, "protocol": 1, "name": "yes", "ops": OPS, "id": "a" * 32, "notebook_id": "a" * 32},
    **{"head": HEAD, "notes": [], "receipt": {"notebook_id": "a" * 32, "id": "a" * 32, **HEAD}},
    **{"key": "A" * 43 + "=", "read_capability": "a" * 64, "write_capability": "b" * 64, "kind": "x25519-sealedbox"},
    **{"agent_id": "a", "api_key": "k", "room_id": "r", "history": [], "checks": [], "envelopes": [], "stored": 1},
}
NO = {"ok": False, "error": "no"}


def answer(output: BinaryIO | BufferedIOBase, reply: object) -> None:
    if HABIT == "silent":
        threading.Event().wait()
    while HABIT == "endless":
        output.write(b" " * 65536)
    output.write(json.dumps(reply).encode() + b"\n")
    output.flush()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response_only(403 if HABIT == "no" else 200)
        self.end_headers()
        with suppress(ConnectionError):
            answer(self.wfile, NO if HABIT == "no" else YES)

    do_POST = do_GET


if HABIT == "exits":
    sys.exit("cannot find my settings")
if KIND == "server":
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
for line in sys.stdin.buffer:
    answer(sys.stdout.buffer, NO if HABIT == "no" and json.loads(line)["op"] != "hello" else YES)
