//! format = 1
//! role = "handshake-client"
//! requirement = "HC-09"

// The peer replies to the client's challenge with other bytes.

// That first comment is the case's description: say what you try, and which mistake it catches.

// `sealcheck script handshake-client --functions` lists what you can call. For a rule of your own, make the
// requirement "XX-01", and add `//! title = "…"` and `//! level = "hardening"` to the header.

// 1. Set the case up. The script plays Bob, and Alice gets only what it sends her.
let alice = client("Alice");
let bob = peer("Bob");
let handshake = alice.begin(bob, "initiator");
let challenge = bob.open(handshake.next_box());

// 2. Attack.
let reply = handshake.reply_due(challenge);
reply[5] ^= 1;
handshake.send(seal(reply, alice));
handshake.challenge();

// 3. Say what must hold.
handshake.must_refuse("has verified a reply with one bit flipped");
