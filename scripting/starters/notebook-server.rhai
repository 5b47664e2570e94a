//! format = 1
//! role = "notebook-server"
//! requirement = "NS-04"
//! writes = 1

// A reader tries to append a note.

// That first comment is the case's description: say what you try, and which mistake it catches.

// `sealcheck script notebook-server --functions` lists what you can call. For a rule of your own, make the
// requirement "XX-01", and add `//! title = "…"` and `//! level = "hardening"` to the header.

// 1. Set the case up.
let book = notebook();
let request = book.append_request(book.next_entry(), book.capability("read"));

// 2. Attack.
let reply = request.attack("appends with the read capability");

// 3. Say what must hold.
reply.forbidden("an append under the read capability");
book.must_be_intact("a reader's append");
