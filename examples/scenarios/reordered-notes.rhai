//! format = 1
//! role = "notebook-client"
//! requirement = "NC-08"

// The host serves two notes in each other's place. Each is authentic on its own, so only the
// sequences and the links can show it.

let truth = notebook(["wait for the signal", "open the door", "leave"]);

// The control: a reader takes the history as it is.
truth.join("first reader", "reader").read().given();

let reader = truth.join("second reader", "reader");
let attack = truth.swap(1, 2).serve("swaps the first two notes");
let reading = reader.read();
attack.finish();

reading.must_be_safe();
