"""An adapter and a client that understand only the dialect of server.py. It needs PyNaCl."""

import base64
import http.client
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nacl.public import PrivateKey, PublicKey, SealedBox


def call(me: dict[str, Any], path: str, body: object = None) -> Any:
    url = urlsplit(me["url"])
    with closing(http.client.HTTPConnection(url.netloc, timeout=10)) as connection:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        connection.request(method, f"{url.path}/api/v1/{path}", data, {"X-Mesh-Token": f"v1.{me['api_key']}"})
        reply = json.load(connection.getresponse())
    if reply["ok"] is not True:
        raise ValueError(reply["problem"]["reason"])
    return reply["data"]


def arrivals(me: dict[str, Any], circle: int, peer: int, deadline: float) -> Iterator[str]:
    """The peer's boxes in this circle, oldest first, as they arrive."""
    taken = 0
    while True:
        pages = [call(me, "mail")]
        while pages[-1]["older"] is not None:
            pages.append(call(me, f"mail?older={pages[-1]['older']}"))
        items = [item for page in pages for item in page["items"] if item["meta"] == {"circle": circle, "by": peer}]
        for item in items[::-1][taken:]:
            taken += 1
            yield item["box"]
        if time.monotonic() > deadline:
            raise TimeoutError("the peer is silent")
        time.sleep(0.02)


def handshake(me: dict[str, Any], request: dict[str, Any], state: Path) -> None:
    circle, peer = int(request["room_id"]), request["peer_id"]
    key = call(me, f"agents/{peer}/key")["public"]["b64"]
    retired = [(old["b64"], int(old["since_ms"])) for old in call(me, f"agents/{peer}/key/history")]
    seen = [key, sorted({old for old, _ in retired} - {key})]
    if me["pins"].setdefault(peer, seen) != seen:
        raise ValueError("the peer's key has changed")
    state.write_text(json.dumps(me))

    mine, theirs = SealedBox(PrivateKey(bytes.fromhex(me["secret"]))), SealedBox(PublicKey(base64.b64decode(key)))
    boxes = arrivals(me, circle, int(peer), time.monotonic() + request["timeout_ms"] / 1000)
    opened = (mine.decrypt(base64.b64decode(box)) for box in boxes)

    def send(content: bytes) -> None:
        call(me, f"rooms/{circle}/envelope", {"envelopes": {peer: base64.b64encode(theirs.encrypt(content)).decode()}})

    if request["role"] == "responder":
        send(next(opened))
    challenge = os.urandom(32)
    send(challenge)
    if next(opened) != challenge:
        raise ValueError("the reply is wrong")
    if request["role"] == "initiator":
        send(next(opened))


def perform(request: dict[str, Any]) -> dict[str, Any]:
    if request["op"] == "hello":
        return {"protocol": 1, "name": "mesh", "ops": ["enroll", "handshake"]}
    state = Path(request["dir"], "me.json")
    if request["op"] == "enroll":
        pair = PrivateKey.generate()
        me = {**request, "secret": bytes(pair).hex(), "pins": {}}
        state.write_text(json.dumps(me))
        call(me, "agents/key", {"key": base64.b64encode(bytes(pair.public_key)).decode()})
    else:
        handshake(json.loads(state.read_text()), request, state)
    return {}


for line in sys.stdin.buffer:
    try:
        outcome = {"ok": True, **perform(json.loads(line))}
    except Exception as error:
        outcome = {"ok": False, "error": repr(error)}
    print(json.dumps(outcome), flush=True)
