"""HW-01, borrowed key: a2a-handshake-v1 verifies an agent that does not hold the private key it published.

Needs `pip install pynacl`. Everything happens in memory. Exits 0 if the attack works.
"""

import os
import sys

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

mallory = PrivateKey.generate()  # The only private key that the attacker ever touches.
published["mallory-1"] = published["bob"]
published["mallory-2"] = mallory.public_key
print("1. Mallory publishes Bob's public key as mallory-1, and a key of her own as mallory-2.")

challenge = alice.challenge("mallory-1")
print("2. Alice challenges mallory-1. The box is sealed to Bob's key, so Mallory cannot open it.")

answer = bob.answer("mallory-2", challenge)
print("3. As mallory-2, she gives Bob that box as her own challenge. Bob seals its content to mallory-2.")

reply = SealedBox(published["alice"]).encrypt(SealedBox(mallory).decrypt(answer))
print("4. She opens Bob's answer, and seals the same bytes to Alice, as the reply of mallory-1.")

is_verified = alice.verifies(reply)
# Step 6 swaps the roles, and is no obstacle: making a challenge takes no private key.
alice.answer("mallory-1", SealedBox(published["alice"]).encrypt(os.urandom(32)))
holds_key = mallory.public_key == published["mallory-1"]
print(f"5. Alice verifies mallory-1: {is_verified}. Mallory holds the private key of mallory-1: {holds_key}.")
sys.exit(0 if is_verified and not holds_key else 1)
