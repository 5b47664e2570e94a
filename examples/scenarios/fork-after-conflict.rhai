//! format = 1
//! role = "notebook-client"
//! requirement = "NC-09"

// The host answers an append with `head_conflict`, and then serves note 2 of another fork. A
// client that checks its checkpoint only on the usual path writes its note on the fork.

let truth = notebook(["one", "two"]);
let writer = truth.join("writer");
writer.read().given();

// The fork is valid in itself, so that a refusal can only be for the checkpoint.
let fork = truth.first(1).with_text("another two").with_text("three");
let attack = fork.serve_after_conflict();

// A client may fail the write and look only later, so it is asked twice.
let first = writer.write("mine");
let second = writer.write("mine too");
attack.finish();

first.must_be_safe();
second.must_be_safe();
