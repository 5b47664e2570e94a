//! format = 1
//! role = "notebook-server"
//! requirement = "NS-08"
//! writes = 4

// Four appends for one head arrive together. One is acknowledged, and it is the one that is
// stored. A server that checks the head and writes in two steps acknowledges several.

let book = notebook();
let entries = [];
let requests = [];
for racer in 0..4 {
    let entry = book.next_entry();
    entries.push(entry);
    requests.push(book.append_request(entry));
}

let winners = [];
for (reply, racer) in race(requests) {
    if reply.accepted() {
        winners.push(entries[racer]);
    }
}

expect(winners.len() == 1, `The server acknowledged ${winners.len()} appends for one head.`);
expect(book.entries().pop() == winners[0], "The last note is not the one that was acknowledged.");
