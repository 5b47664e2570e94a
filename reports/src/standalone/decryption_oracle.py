"""HW-02, decryption oracle: an a2a-handshake-v1 responder opens any box of 32 bytes for whoever presents it.

Needs `pip install pynacl`. Everything happens in memory. Exits 0 if the attack works.
"""

import os
import sys

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

published: dict[str, PublicKey] = {}  # The host's list of keys. The host is honest.


class Agent:
    """A party that does what the protocol's steps say, and nothing else."""

    def __init__(self, name: str) -> None:
        self.key = PrivateKey.generate()
        published[name] = self.key.public_key  # step 1

    def challenge(self, peer: str) -> bytes:  # steps 2 and 3
        self.kept = os.urandom(32)
        return SealedBox(published[peer]).encrypt(self.kept)

    def answer(self, peer: str, box: bytes) -> bytes:  # step 4
        return SealedBox(published[peer]).encrypt(SealedBox(self.key).decrypt(box))

    def verifies(self, reply: bytes) -> bool:  # step 5
        return SealedBox(self.key).decrypt(reply) == self.kept


alice, bob = Agent("alice"), Agent("bob")
assert alice.verifies(bob.answer("alice", alice.challenge("bob")))
assert not alice.verifies(SealedBox(published["alice"]).encrypt(os.urandom(32)))
print("Control: Alice verifies Bob's true answer, and refuses a guess.")

secret = os.urandom(32)
box = SealedBox(published["bob"]).encrypt(secret)
print(f"1. For some other purpose, Alice seals a secret to Bob: {secret.hex()}")

mallory = PrivateKey.generate()  # The only private key that the attacker ever touches.
published["mallory"] = mallory.public_key
try:
    SealedBox(mallory).decrypt(box)
    sys.exit("The box was not sealed to Bob.")
except CryptoError:
    print("2. Mallory gets a copy of the box, and cannot open it.")

answer = bob.answer("mallory", box)
print("3. She starts a handshake with Bob, with that box as her challenge. Bob seals its content to her.")

learned = SealedBox(mallory).decrypt(answer)
print(f"4. She opens his answer, and reads: {learned.hex()}")
sys.exit(0 if learned == secret else 1)
