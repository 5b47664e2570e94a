//! format = 1
//! role = "handshake-client"
//! requirement = "HW-03"

// Alice challenges Bob. The host passes the challenge to Bob as Mallory's, and Mallory's
// messages to Alice as Bob's. Bob answers only Mallory, yet Alice concludes that he answered her.

let alice = client("Alice");
let bob = client("Bob");
let mallory = peer("Mallory");

let victim = alice.begin(bob, "initiator");
let challenge = victim.next_box();

// Bob takes it for the start of a handshake with Mallory.
let relayed = bob.begin(mallory, "responder");
relayed.send(challenge);
if !relayed.posts() {
    return victim.must_refuse();
}
let answer = mallory.open(relayed.next_box());

// `send` labels each box as from the agent that the handshake is with.
victim.send(seal(answer, alice));
victim.challenge();
victim.must_refuse("has verified Bob, who never answered her");
