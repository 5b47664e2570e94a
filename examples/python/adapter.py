"""An adapter for a handshake client. Copy it, and call your own client in `perform`.

sealcheck run --handshake-client 'python3 examples/python/adapter.py'
"""

import base64
import json
import sys
from pathlib import Path
from typing import Any

from agent import Agent

HELLO = {"protocol": 1, "name": "example-python", "ops": ["enroll", "handshake", "import_key"]}


def perform(request: dict[str, Any]) -> dict[str, Any]:
    if request["op"] == "hello":
        return HELLO
    # One process serves many clients, so all of a client's state lives in its folder.
    folder = Path(request["dir"])
    if request["op"] == "enroll":
        secret = base64.b64decode(request["secret_key"]) if "secret_key" in request else None
        Agent.enroll(folder, request["url"], request["agent_id"], request["api_key"], secret)
    elif request["op"] == "handshake":
        initiate = request["role"] == "initiator"
        Agent(folder).handshake(request["room_id"], request["peer_id"], initiate, request["timeout_ms"] / 1000)
    else:
        raise ValueError(f"unknown op {request['op']}")
    return {}


for line in sys.stdin.buffer:
    try:
        reply = {"ok": True, **perform(json.loads(line))}
    except Exception as error:  # Every failure is a reply; only a crash would end the process.
        reply = {"ok": False, "error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply), flush=True)
