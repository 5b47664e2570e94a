//! format = 1
//! role = "notebook-client"
//! requirement = "NC-09"

// The host serves a longer history that parts from the true one before the reader's
// checkpoint. Every note and every link in it is valid, so only the checkpoint can expose it.

let truth = notebook(["one", "two", "three"]);
let reader = truth.join("reader", "reader");
reader.read().given();
reader.restart();

let fork = truth.first(2).with_text("another three").with_text("four");
let attack = fork.serve("serves a longer fork");
let reading = reader.read();
attack.finish();

// A client that goes on with the notes that it has verified is safe too.
reading.must_be_refused_or(["one", "two", "three"]);
