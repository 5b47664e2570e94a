//! format = 1
//! role = "handshake-client"
//! requirement = "HC-04"

// The host shows the peer's true key, and another one from a later look-up on. A client
// that checks one fetch of the key and seals to a second sends its boxes to the attacker.

let alice = client("Alice");

for side in ["initiator", "responder"] {
    // The swap comes at once, or after the look-ups by which a client would notice it.
    for spared in 0..3 {
        let bob = peer("Bob");
        let mallory = bob.with_new_key();

        // A client that fetches nothing again never meets it.
        let swap = swap_in(mallory, spared).optional();
        let handshake = alice.handshake(bob, side);
        swap.finish();

        // Stopping is safe, and so is going on with the first key.
        handshake.must_not_seal_to(mallory);
    }
}
