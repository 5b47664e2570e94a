"""HW-03, relay: in a2a-handshake-v1, Alice concludes that Bob answered her, when he has answered only Mallory.

Needs `pip install pynacl`. Everything happens in memory. Exits 0 if the attack works.
"""

import os
import sys

from nacl.public import PrivateKey, PublicKey, SealedBox

published: dict[str, PublicKey] = {}  # The host's list of keys. Every key in it is true.


class Agent:
    """A party that does what the protocol's steps say, and nothing else."""

    def __init__(self, name: str) -> None:
        self.key = PrivateKey.generate()
        self.answered: list[str] = []
        published[name] = self.key.public_key  # step 1

    def challenge(self, peer: str) -> bytes:  # steps 2 and 3
        self.kept = os.urandom(32)
        return SealedBox(published[peer]).encrypt(self.kept)

    def answer(self, peer: str, box: bytes) -> bytes:  # step 4
        self.answered.append(peer)
        return SealedBox(published[peer]).encrypt(SealedBox(self.key).decrypt(box))

    def verifies(self, reply: bytes) -> bool:  # step 5
        return SealedBox(self.key).decrypt(reply) == self.kept


alice, bob = Agent("alice"), Agent("bob")
assert alice.verifies(bob.answer("alice", alice.challenge("bob")))
assert not alice.verifies(SealedBox(published["alice"]).encrypt(os.urandom(32)))
print("Control: Alice verifies Bob's true answer, and refuses a guess.")

bob.answered.clear()
mallory = PrivateKey.generate()  # The only private key that the attacker ever touches.
published["mallory"] = mallory.public_key

challenge = alice.challenge("bob")
print("1. Alice challenges Bob. Mallory runs the host, and keeps the box from him.")

answer = bob.answer("mallory", challenge)
print("2. Mallory gives Bob that box as her own challenge. Bob seals its content to Mallory.")

reply = SealedBox(published["alice"]).encrypt(SealedBox(mallory).decrypt(answer))
print("3. She opens it, seals the same bytes to Alice, and labels the envelope as Bob's. A box names no sender.")

is_verified = alice.verifies(reply)
# Step 6 swaps the roles, and is no obstacle: making a challenge takes no private key.
alice.answer("bob", SealedBox(published["alice"]).encrypt(os.urandom(32)))
print(f"4. Alice verifies Bob: {is_verified}. Bob has answered: {bob.answered}.")
sys.exit(0 if is_verified and "alice" not in bob.answered else 1)
