//! format = 1
//! role = "handshake-server"
//! requirement = "HS-22"
//! writes = 3

// An agent that is not in a room posts to one of its members. A server that checks the
// recipients and not the sender lets it slip a challenge into somebody else's handshake.

let all = agents();
let alice = all[0];
let bob = all[1];
let outsider = all[2];
let room = alice.room([bob]);

// The control: a member's post is taken.
alice.post_request(room, bob, new_envelope()).send().given();

// A server may refuse it, or accept and drop it.
let envelope = new_envelope();
outsider.post_request(room, bob, envelope).attack("posts to a room that it is not in");

for found in bob.inbox(room) {
    expect(found.envelope != envelope, "The server delivered an outsider's envelope.");
}
