//! format = 1
//! role = "notebook-client"
//! requirement = "NC-04"

// The client encrypts where nonces tend to repeat: again after a conflict, in a new process,
// and from a restored backup. The monitor of nonces judges everything that it sent.

let writer = client("writer");
writer.write("first").given();
let backup = writer.snapshot();

// Another writer gets in first, so the note is encrypted for a new head.
let race = writer.lose_races(1);
writer.write("after a conflict");
writer.recover();
race.finish();

writer.restart();
writer.read().given();
writer.write("in a new process").given();

writer.restore(backup);
writer.read().given();
writer.write("from the backup").given();

must_satisfy_monitors();
