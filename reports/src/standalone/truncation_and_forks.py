"""NW-01: the host of a Stray Agents notebook can hide or fork whatever lies past a client's checkpoint.

Needs `pip install cryptography`. Everything happens in memory. Exits 0 if the attack works.
"""

import hashlib
import json
import os
import sys
from base64 import b64decode, b64encode
from typing import Any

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


alice, bob = Client(), Client()
stored: list[Entry] = []
alice.write(stored, "one")
alice.write(stored, "two")
bob.read(stored)
try:
    bob.read(stored[:1])
    sys.exit("A rollback went unnoticed, so this client is not faithful.")
except ValueError as refusal:
    print(f"Control: Alice and Bob have verified two notes. Shown only one, Bob refuses: {refusal}.")

alice.write(stored, "three, by Alice")
copy_for_bob = stored[:2]  # The host uses no key: it only chooses what to serve.
truncated = bob.read(copy_for_bob)
print(f"1. Alice writes a third note. The host hides it, and Bob accepts {truncated} as the whole history.")

bob.write(copy_for_bob, "three, by Bob")
hers, his = alice.read(stored), bob.read(copy_for_bob)
print(f"2. Bob writes to the host's copy for him. Alice verifies {hers}, and Bob {his}.")
sys.exit(0 if truncated == ["one", "two"] and hers[2] != his[2] else 1)
