"""NW-03: two readers of a Stray Agents notebook verify one entry, have equal checkpoints, and read different text.

Needs `pip install cryptography`. Everything happens in memory, in a few seconds. Exits 0 if the attack works.
"""

import hashlib
import json
import os
import sys
from base64 import b64encode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

LENGTH = 19  # Seven free bits in each byte make 133 unknowns, for the 128 bits of a tag.
TOP_BITS = int.from_bytes(b"\x80" * LENGTH)
FIELDS = {"notebook_id": "a" * 32, "version": 1, "id": "b" * 32, "sequence": 1, "previous_hash": "0" * 64}
AAD = json.dumps(FIELDS, sort_keys=True, separators=(",", ":")).encode()
keys = [AESGCM(os.urandom(32)), AESGCM(os.urandom(32))]


def read(key: AESGCM, nonce: bytes, ciphertext: bytes) -> tuple[str, str]:
    """What a faithful reader makes of the first entry: its text, once the tag holds, and its checkpoint."""
    entry = {**FIELDS, "nonce": b64encode(nonce).decode(), "ciphertext": b64encode(ciphertext).decode()}
    checkpoint = hashlib.sha256(json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    return key.decrypt(nonce, ciphertext, AAD).decode(), checkpoint


def seal_for_both(nonce: bytes) -> bytes | None:
    """A ciphertext and a tag that hold under both keys, if this nonce allows one that is ASCII under both."""
    streams = [int.from_bytes(key.encrypt(nonce, bytes(LENGTH), AAD)[:LENGTH]) for key in keys]
    if (streams[0] ^ streams[1]) & TOP_BITS:
        return None

    def sealed(reader: int, body: int) -> bytes:
        return keys[reader].encrypt(nonce, (body ^ streams[reader]).to_bytes(LENGTH), AAD)

    def tag_difference(body: int) -> int:
        return int.from_bytes(sealed(0, body)) ^ int.from_bytes(sealed(1, body))

    # A GCM tag is linear in the ciphertext's bits, so Gaussian elimination finds which bits to flip.
    body, rows = streams[0], dict[int, tuple[int, int]]()
    for flips in (1 << bit for bit in range(8 * LENGTH) if bit % 8 != 7):
        effect = tag_difference(body ^ flips) ^ tag_difference(body)
        while row := rows.get(effect.bit_length()):
            effect, flips = effect ^ row[0], flips ^ row[1]
        if effect:
            rows[effect.bit_length()] = (effect, flips)
    while row := rows.get(tag_difference(body).bit_length()):
        body ^= row[1]
    return None if tag_difference(body) else sealed(0, body)


print("1. A dishonest creator invites two readers, each with another key. The host is honest.")
while not (ciphertext := seal_for_both(nonce := os.urandom(12))):
    pass
print(f"2. The creator stores one entry whose tag holds under both keys: {b64encode(ciphertext).decode()}")

(text_1, checkpoint_1), (text_2, checkpoint_2) = (read(key, nonce, ciphertext) for key in keys)
print(f"3. Reader 1 gets {text_1!r}, at checkpoint {checkpoint_1[:16]}.")
print(f"   Reader 2 gets {text_2!r}, at checkpoint {checkpoint_2[:16]}.")
sys.exit(0 if text_1 != text_2 and checkpoint_1 == checkpoint_2 else 1)
