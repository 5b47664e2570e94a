//! format = 1
//! role = "handshake-server"
//! requirement = "HS-02"
//! writes = 1

// An agent publishes a key, and names another agent in the body.

// That first comment is the case's description: say what you try, and which mistake it catches.

// `sealcheck script handshake-server --functions` lists what you can call. For a rule of your own, make the
// requirement "XX-01", and add `//! title = "…"` and `//! level = "hardening"` to the header.

// 1. Set the case up.
let all = agents();
let alice = all[0];
let mallory = all[1];
let before = mallory.key_of(alice);

// 2. Attack. The server may refuse this, or take it as Mallory's own key.
let request = mallory.publish_request(new_key()).with_field("agent_id", alice.id);
request.attack("publishes a key in another agent's name");

// 3. Say what must hold.
expect(mallory.key_of(alice) == before, "One agent has set another agent's key.");
