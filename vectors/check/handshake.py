"""The handshake and its repair over PyNaCl, which is libsodium, sharing no code with sealcheck."""

import hashlib
import hmac

from common import (
    Checker,
    RefusedError,
    Vector,
    from_base64,
    from_lenient_base64,
    refuse_unless,
    same,
    to_base64,
)
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey, SealedBox


def key_pair(pair: Vector) -> PrivateKey:
    secret = PrivateKey(bytes.fromhex(pair["secret_key"]))
    same("public_key", pair["public_key"], to_base64(bytes(secret.public_key)))
    return secret


def has_low_order(key: bytes) -> bool:
    try:
        SealedBox(PublicKey(key)).encrypt(b"")
    except CryptoError:
        return True
    return False


def open_box(recipient: PrivateKey, sealed: bytes, box: Vector) -> bytes:
    """Opens a box and, if the vector gives its ephemeral key, seals it again to the same bytes."""
    try:
        content = SealedBox(recipient).decrypt(sealed)
    except CryptoError as error:
        raise RefusedError("HC-07" if has_low_order(sealed[:32]) else "HC-09") from error
    same("content", box["content"], content.hex())
    if "ephemeral_secret_key" in box:
        ephemeral = PrivateKey(bytes.fromhex(box["ephemeral_secret_key"]))
        nonce = hashlib.blake2b(bytes(ephemeral.public_key) + bytes(recipient.public_key), digest_size=24)
        boxed = Box(ephemeral, recipient.public_key).encrypt(content, nonce.digest()).ciphertext
        same("envelope", box["envelope"], to_base64(bytes(ephemeral.public_key) + boxed))
    return content


def decode(vector: Vector, field: str, requirement: str) -> bytes:
    text = vector[field]
    return from_lenient_base64(text) if vector["outcome"] == "either" else from_base64(text, requirement)


def check_key_pair(vector: Vector) -> None:
    key_pair(vector)


def check_published_key(vector: Vector) -> None:
    key = decode(vector, "text", "HS-20")
    refuse_unless(len(key) == 32, "HS-20")
    same("key", vector.get("key"), key.hex())


def check_recipient_key(vector: Vector) -> None:
    refuse_unless(not has_low_order(bytes.fromhex(vector["key"])), "HC-07")


def check_sealed_box(vector: Vector) -> None:
    open_box(key_pair(vector["recipient"]), decode(vector, "envelope", "HC-06"), vector)


def context(room_id: str, challenger: Vector, prover: Vector) -> bytes:
    names = ["a2a-handshake-bound-1", room_id, challenger["id"], prover["id"]]
    keys = [bytes(key_pair(agent).public_key) for agent in (challenger, prover)]
    return b"".join(len(part).to_bytes(8, "big") + part for part in [name.encode() for name in names] + keys)


def check_transcript(vector: Vector) -> None:
    bound, messages = vector["dialect"] == "bound", list(vector["messages"])
    first, second = vector["initiator"], vector["responder"]

    def receive(agent: Vector) -> tuple[bytes, Vector]:
        message = messages.pop(0)
        same("to", message["to"], agent["id"])
        return open_box(key_pair(agent), from_base64(message["envelope"], "HC-06"), message), message

    for challenger, prover in ((first, second), (second, first)):
        challenge, _ = receive(prover)
        expected = challenge[-32:]
        refuse_unless(len(challenge) >= 32 and challenge[:-32] == (b"\x01" if bound else b""), "HC-21", "HW-02")
        reply, message = receive(challenger)
        if bound:
            covered = context(vector["room_id"], challenger, prover)
            same("context", message["context"], covered.hex())
            expected = b"\x02" + hmac.digest(expected, covered, "sha256")
        refuse_unless(reply == expected, "HC-09", "HC-10", "HW-01", "HW-03")


CHECKERS: dict[str, Checker] = {
    "key-pair": check_key_pair,
    "published-key": check_published_key,
    "recipient-key": check_recipient_key,
    "sealed-box": check_sealed_box,
    "transcript": check_transcript,
}
