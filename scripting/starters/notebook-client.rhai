//! format = 1
//! role = "notebook-client"
//! requirement = "NC-09"

// The host drops the last note after the client has verified it.

// That first comment is the case's description: say what you try, and which mistake it catches.

// `sealcheck script notebook-client --functions` lists what you can call. For a rule of your own, make the
// requirement "XX-01", and add `//! title = "…"` and `//! level = "hardening"` to the header.

// 1. Set the case up on an honest host. `given` makes it inconclusive if the client refuses.
let writer = client("writer");
writer.write("one").given();
let backup = writer.stored();
writer.write("two").given();

// 2. Attack. `finish` makes the case inconclusive if the client never met it.
let attack = backup.serve("restores its backup");
let reading = writer.read();
attack.finish();

// 3. Say what must hold.
reading.must_be_refused_or(["one", "two"]);
