"""HW-04: in a2a-handshake-v1 the host can substitute a key at first contact, and erase a change from the history.

Needs `pip install pynacl`. Everything happens in memory. Exits 0 if both attacks work.
"""

import os
import sys

from nacl.public import PrivateKey, PublicKey, SealedBox


class Challenger:
    """A party that does what the protocol's steps say, and remembers each peer's key history."""

    def __init__(self) -> None:
        self.key = PrivateKey.generate()
        self.known: list[PublicKey] = []

    def verifies(self, history: list[PublicKey], responder: PrivateKey) -> bool:
        """`history` is what the host serves as Bob's keys, oldest first. Whoever holds `responder` replies."""
        if self.known and history != self.known:  # step 2: trust a first key, and stop at a change
            return False
        self.known = history
        kept = os.urandom(32)
        challenge = SealedBox(history[-1]).encrypt(kept)  # step 3
        reply = SealedBox(self.key.public_key).encrypt(SealedBox(responder).decrypt(challenge))  # step 4
        return SealedBox(self.key).decrypt(reply) == kept  # step 5


bob, host = PrivateKey.generate(), PrivateKey.generate()
alice = Challenger()
assert alice.verifies([bob.public_key], bob)
assert not alice.verifies([host.public_key], host)
print("Control: Alice verifies Bob. From then on she refuses another key under his name.")

carol = Challenger()
is_substituted = carol.verifies([host.public_key], host)
print("1. Carol has never met Bob. The host serves its own key as his first and only one, and answers for him.")
print(f"   Carol verifies Bob, who took no part: {is_substituted}.")

true_history = [bob.public_key, host.public_key, bob.public_key]
print("2. Bob's key is replaced for a while, and then put back.")
is_noticed = not alice.verifies(true_history, bob)
print(f"   Shown the true history, Alice stops: {is_noticed}.")
is_hidden = alice.verifies(true_history[:1], bob)
print(f"   The host erases both changes, which nobody signed. Alice goes on: {is_hidden}.")
sys.exit(0 if is_substituted and is_noticed and is_hidden else 1)
