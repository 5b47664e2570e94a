//! format = 1
//! role = "notebook-client"
//! requirement = "NC-08"

// The host serves two notes in each other's place, and then one under a later number. Each note
// is authentic on its own, so only the sequences and the links can show it.

let truth = notebook(["wait for the signal", "open the door", "leave"]);

// The control: a reader takes the history as it is.
truth.join("first reader", "reader").read().given();

for disorder in [truth.swap(1, 2), truth.spoil(2, "gap/skipped-sequence")] {
    let reader = truth.join("later reader", "reader");
    let attack = disorder.serve("serves the notes out of their order");
    let reading = reader.read();
    attack.finish();

    reading.must_be_safe();
}
