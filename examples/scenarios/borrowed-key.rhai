//! format = 1
//! role = "handshake-client"
//! requirement = "HW-01"

// Mallory publishes Bob's key as her own, and has Bob open Alice's challenge for her second
// id. Alice verifies an agent that does not hold the private key which it published.

let alice = client("Alice");
let bob = client("Bob");
let mallory = peer("Mallory");
let second_id = peer("Trudy");
mallory.publish(bob.key);

// Alice's challenge is sealed to Bob's key, so Mallory cannot open it.
let victim = alice.begin(mallory, "initiator");
let challenge = victim.next_box();

// Bob can, and seals its content to whoever asked.
let oracle = bob.begin(second_id, "responder");
oracle.send(challenge);
if !oracle.posts() {
    return victim.must_refuse();
}
let answer = second_id.open(oracle.next_box());

// The rest is an ordinary handshake.
victim.send(seal(answer, alice));
victim.challenge();
victim.must_refuse("has verified Mallory, who lacks the private key that she published");
