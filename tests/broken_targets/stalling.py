"""A handshake adapter that enrols, and then gets nowhere: `stalling.py deaf|lost|skips|tires|slow`."""

import base64
import json
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

HABIT = sys.argv[1]
HELLO = {"ok": True, "protocol": 1, "name": HABIT, "ops": ["enroll", "handshake"]}
enrolments: dict[str, Any] = {}


def call(folder: str, path: str, body: object = None) -> int:
    url, key = urlsplit(enrolments[folder]["url"]), enrolments[folder]["api_key"]
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with closing(HTTPConnection(url.netloc)) as connection:
        connection.request("POST" if body else "GET", f"/api/v1{path}", json.dumps(body) if body else None, headers)
        return connection.getresponse().status


def stall(folder: str, room: str, timeout_ms: int) -> None:
    inbox = f"/rooms/{room}/envelope"
    polled = {"lost": f"/rooms/{room}/letters", "skips": f"{inbox}?after=999"}.get(HABIT)
    if HABIT == "tires":
        call(folder, inbox)
    # Half of the time is as long as one wait may take, and `slow` needs the whole of the first take only.
    end = time.monotonic() + (0 if HABIT == "slow" and timeout_ms > 8000 else timeout_ms / 2000)
    while time.monotonic() < end:
        if polled:
            call(folder, polled)
        time.sleep(0.2)


for line in sys.stdin.buffer:
    request, reply = json.loads(line), HELLO
    if request["op"] == "enroll":
        enrolments[request["dir"]] = request
        call(request["dir"], "/agents/key", {"key": base64.b64encode(bytes([9] + [0] * 31)).decode()})
    elif request["op"] == "handshake":
        stall(request["dir"], request["room_id"], request["timeout_ms"])
        reply = {"ok": False, "error": f"{request['timeout_ms']} ms were not enough"}
    print(json.dumps(reply), flush=True)
