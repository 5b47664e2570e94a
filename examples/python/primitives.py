"""An adapter for a library that only seals and opens boxes. Copy it, and call your own in `compute`.

sealcheck run --handshake-client 'python3 examples/python/primitives.py'
"""

import json
import sys
from base64 import b64decode, b64encode

from nacl.public import PrivateKey, PublicKey, SealedBox


def compute(request: dict[str, str]) -> bytes:
    if request["op"] == "seal":
        return SealedBox(PublicKey(b64decode(request["public_key"]))).encrypt(b64decode(request["content"]))
    return SealedBox(PrivateKey(b64decode(request["secret_key"]))).decrypt(b64decode(request["sealed"]))


for request in map(json.loads, sys.stdin.buffer):
    reply = {"ok": True, "protocol": 1, "name": "example-primitives", "ops": ["seal", "open"]}
    try:
        if request["op"] != "hello":
            reply = {"ok": True, "result": b64encode(compute(request)).decode()}
    except Exception as error:  # A refusal is a reply too.
        reply = {"ok": False, "error": str(error)}
    print(json.dumps(reply), flush=True)
