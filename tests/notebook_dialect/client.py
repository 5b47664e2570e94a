"""An adapter around a small client that understands the `ledger` dialect alone. It knows only the honest path."""

import base64
import hashlib
import json
import os
import sys
import time
import urllib.request
import uuid
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Json = dict[str, Any]

INVITED = ("notebook_id", "key", "read_capability", "write_capability")
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def canonical(state: Json, fields: Json, *left_out: str) -> bytes:
    kept = {name: value for name, value in fields.items() if name not in left_out}
    return json.dumps({**kept, "notebook_id": state["notebook_id"]}, sort_keys=True, separators=(",", ":")).encode()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def call(state: Json, path: str, body: Json | None = None) -> Any:
    request = urllib.request.Request(f"{state['url']}/v1/notebooks{path}", json.dumps(body).encode() if body else None)
    if path:
        request.add_header("Authorization", f"Bearer {state['write_capability' if body else 'read_capability']}")
    with opener.open(request) as response:
        reply = json.load(response)
    assert response.status == 200 and reply["ok"] is True
    return reply["data"]


def history(state: Json) -> tuple[list[str], str]:
    """The texts and the hash of the head. Small pages make it depend on `more`."""
    texts: list[str] = []
    link, cipher = "0" * 64, AESGCM(base64.b64decode(state["key"]))
    while True:
        page = call(state, f"/{state['notebook_id']}/notes?after={len(texts)}&limit=20")
        for row in page["rows"] or []:
            entry = row["envelope"]
            assert entry["previous_hash"] == link and entry["sequence"] == len(texts) + 1
            nonce, ciphertext = base64.b64decode(entry["nonce"]), base64.b64decode(entry["ciphertext"])
            plaintext = cipher.decrypt(nonce, ciphertext, canonical(state, entry, "nonce", "ciphertext"))
            texts.append(json.loads(plaintext)["note"]["body"])
            link = digest(canonical(state, entry))
            assert row["seal"]["digest"] == link
        if not page["more"]:
            assert page["tip"] == {"height": str(len(texts)), "digest": link}
            return texts, link


def write(state: Json, text: str) -> None:
    texts, link = history(state)
    entry: Json = {"version": 1, "id": os.urandom(12).hex(), "sequence": len(texts) + 1, "previous_hash": link}
    nonce, note = os.urandom(12), {"note": {"body": text}, "at": int(time.time())}
    plaintext = json.dumps(note, ensure_ascii=False, separators=(",", ":")).encode()
    ciphertext = AESGCM(base64.b64decode(state["key"])).encrypt(nonce, plaintext, canonical(state, entry))
    entry.update(nonce=base64.b64encode(nonce).decode(), ciphertext=base64.b64encode(ciphertext).decode())
    ack = call(state, f"/{state['notebook_id']}/notes", entry)["ack"]
    assert ack == {"ref": entry["id"], "slot": str(entry["sequence"]), "seal": digest(canonical(state, entry))}


def perform(request: Json) -> Json:
    op = request["op"]
    if op == "hello":
        return {"protocol": 1, "name": "ledger", "ops": ["create", "invite", "join", "write", "read", "recover"]}
    if op == "create":
        secrets = (str(uuid.uuid4()), base64.b64encode(os.urandom(32)).decode(), *(os.urandom(32).hex() for _ in "rw"))
        request.update(zip(INVITED, secrets, strict=True))
    saved = Path(request["dir"], "state.json")
    if op in ("create", "join"):
        saved.write_text(json.dumps(request))
    state = json.loads(saved.read_text())
    if op == "create":
        hashes = {f"{role}_hash": digest(bytes.fromhex(state[f"{role}_capability"])) for role in ("read", "write")}
        assert call(state, "", {"id": state["notebook_id"], **hashes})["book"] == state["notebook_id"]
    if op == "invite":
        return {name: state[name] for name in INVITED[: 4 if request["write"] else 3]}
    if op == "write":
        write(state, request["text"])
    return {"notes": history(state)[0]} if op == "read" else {}


for line in sys.stdin:
    try:
        answer = {"ok": True, **perform(json.loads(line))}
    except Exception as error:
        answer = {"ok": False, "error": repr(error)}
    print(json.dumps(answer), flush=True)
