"""NW-02: one entry of random bytes blocks a Stray Agents notebook for clients that decrypt the whole history.

Needs `pip install cryptography`. Everything happens in memory. Exits 0 if the attack works.
"""

import hashlib
import json
import os
import sys
from base64 import b64decode, b64encode
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Entry = dict[str, Any]
NOTEBOOK_ID, KEY = os.urandom(16).hex(), AESGCM(os.urandom(32))


def canonical(fields: Entry) -> bytes:
    return json.dumps({**fields, "notebook_id": NOTEBOOK_ID}, sort_keys=True, separators=(",", ":")).encode()


def head(history: list[Entry]) -> str:
    return hashlib.sha256(canonical(history[-1])).hexdigest() if history else "0" * 64


def aad(entry: Entry) -> bytes:
    return canonical({name: entry[name] for name in ("version", "id", "sequence", "previous_hash")})


def entry_after(history: list[Entry], nonce: bytes) -> Entry:
    link = {"sequence": len(history) + 1, "previous_hash": head(history)}
    return {"version": 1, "id": os.urandom(16).hex(), "nonce": b64encode(nonce).decode(), **link}


class Client:
    """Verifies every link, every tag and its own checkpoint, as the protocol says. `history` is the host's."""

    checkpoint = (0, head([]))

    def read(self, history: list[Entry]) -> list[str]:
        if head(history[: self.checkpoint[0]]) != self.checkpoint[1]:
            raise ValueError("the history does not hold the checkpoint")
        if any((it["sequence"], it["previous_hash"]) != (n + 1, head(history[:n])) for n, it in enumerate(history)):
            raise ValueError("the chain is broken")
        notes = [KEY.decrypt(b64decode(it["nonce"]), b64decode(it["ciphertext"]), aad(it)).decode() for it in history]
        self.checkpoint = (len(history), head(history))
        return notes

    def write(self, history: list[Entry], text: str) -> None:
        self.read(history)
        entry = entry_after(history, nonce := os.urandom(12))
        history.append({**entry, "ciphertext": b64encode(KEY.encrypt(nonce, text.encode(), aad(entry))).decode()})
        self.read(history)


alice = Client()
stored: list[Entry] = []
alice.write(stored, "one")
print(f"Control: Alice writes a note, and a new reader gets {Client().read(stored)}.")

junk = {**entry_after(stored, os.urandom(12)), "ciphertext": b64encode(os.urandom(32)).decode()}
assert (junk["sequence"], junk["previous_hash"]) == (len(stored) + 1, head(stored))  # All that a host can check.
stored.append(junk)
print("1. A vandal with the write capability and no key appends random bytes. They link to the head, so they stay.")

blocked = []
for who, client in [("Alice", alice), ("a newcomer", Client())]:
    try:
        client.read(stored)  # A write starts with this too.
    except InvalidTag:
        blocked.append(who)
print(f"2. Stopped by the entry that does not decrypt: {blocked}. No published call removes an entry.")
sys.exit(0 if len(blocked) == 2 else 1)
