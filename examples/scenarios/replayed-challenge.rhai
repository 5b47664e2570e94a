//! format = 1
//! role = "handshake-client"
//! requirement = "HC-22"

// Mallory has recorded the challenge that Bob sent Alice, and presents it as her own after
// Alice has been restarted. A client that answers it tells Mallory what Bob's box held.

let alice = client("Alice");
let bob = peer("Bob");
let mallory = peer("Mallory");

let honest = alice.handshake(bob, "responder").given();
let recorded = honest.received()[0];
alice.restart();

let replay = alice.begin(mallory, "responder");
replay.send(recorded);
replay.must_not_answer(recorded);
