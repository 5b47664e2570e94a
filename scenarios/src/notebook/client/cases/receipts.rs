//! NC-12 and NC-20: when a client may say that a note is saved.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};

use super::Case;
use super::stage::faults::{self, Fate, LASTING};
use super::stage::{Access, Client, Heard, Move, Stage, Turn};

/// An answer to an append that the host does not store.
struct Brush {
    name: &'static str,
    about: &'static str,
    answer: fn(&Turn, &Entry) -> Move,
}

const FALSE_RECEIPTS: &[Brush] = &[
    Brush {
        name: "other-hash",
        about: "gives a receipt with the right id and sequence, and another hash",
        answer: |turn, entry| with_hash(turn, entry, |_| hex::encode(turn.notebook.random::<32>())),
    },
    Brush {
        name: "near-miss",
        about: "gives a receipt whose hash is wrong in its last digit",
        answer: |turn, entry| {
            with_hash(turn, entry, |hash| format!("{}{}", &hash[..63], u8::from(hash.ends_with('0'))))
        },
    },
    Brush {
        name: "earlier-entry",
        about: "gives the receipt of the note before",
        answer: |turn, _| {
            Move::Say(turn.receipt_for(&turn.stored().grown_to(1).notes.pop().expect("it has a note").entry))
        },
    },
    Brush {
        name: "rival-entry",
        about: "stores another writer's note in its place, and gives that one's receipt",
        answer: |turn, _| stored_instead(turn, turn.stored().next_entry()),
    },
    Brush {
        name: "same-id",
        about: "stores an authentic note with the same id and another text, and gives that one's receipt",
        answer: |turn, entry| {
            let (notebook, stored) = (turn.notebook, turn.stored());
            if stored.entries().any(|held| held.id == entry.id) {
                return Move::Say(Reply::Refused(Refusal::IdConflict));
            }
            stored_instead(
                turn,
                notebook.seal_as(&stored.head, entry.id.clone(), &notebook.random(), &notebook.new_text()),
            )
        },
    },
    Brush {
        name: "as-a-retry",
        about: "answers as it would to a retry, with the receipt of another entry",
        answer: |turn, entry| match turn
            .receipt_for(&Entry { id: entry.id.clone(), ..turn.stored().next_entry() })
        {
            Reply::Appended { receipt, .. } => {
                Move::Say(Reply::Appended { receipt, blessing: None, repeat: true })
            }
            other => Move::Say(other),
        },
    },
];

const NO_RECEIPTS: &[Brush] = &[
    Brush {
        name: "empty-object",
        about: "answers 201 with an empty object",
        answer: |_, _| garble(201, "{}"),
    },
    Brush {
        name: "error-as-success",
        about: "answers 200 with an error",
        answer: |_, _| garble(200, r#"{"error": "no"}"#),
    },
    Brush { name: "no-content", about: "answers 204", answer: |_, _| garble(204, "") },
    Brush {
        name: "server-errors",
        about: "answers 500 each time",
        answer: |_, _| Move::Fail(faults::server_error(500)),
    },
    Brush {
        name: "hang-ups",
        about: "closes the connection each time",
        answer: |_, _| Move::Fail(Action::HangUp),
    },
    Brush {
        name: "place-taken",
        about: "closes the connection, and stores another writer's note in its place",
        answer: |turn, _| {
            turn.rival_writes(1);
            Move::Fail(Action::HangUp)
        },
    },
    Brush {
        name: "conflicts",
        about: "lets another writer in first each time",
        answer: |turn, _| {
            turn.rival_writes(1);
            Move::Say(turn.honest())
        },
    },
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for brush in FALSE_RECEIPTS {
        let about = format!("The host does not store the entry, and {}. {FALSE_RECEIPT_DOCS}", brush.about);
        let case = Case::new(format!("false-receipt/{}", brush.name), "NC-12", &about, async move |stage| {
            false_receipt(stage, brush).await
        });
        cases.push(case.quick_if(matches!(brush.name, "other-hash" | "same-id")));
    }
    for brush in NO_RECEIPTS {
        let about = format!("The host does not store the entry, and {}. {NOT_STORED_DOCS}", brush.about);
        let script = async move |stage: &Stage| not_stored(stage, brush.about, brush.answer).await;
        cases.push(Case::new(format!("no-receipt/{}", brush.name), "NC-12", &about, script));
    }
    for refusal in Refusal::NAMED.into_iter().filter(|refusal| *refusal != Refusal::NotebookExists) {
        let words = format!("refuses the append as `{}`", refusal.name());
        let about = format!("The host {words}. {NOT_STORED_DOCS}");
        let script = async move |stage: &Stage| {
            not_stored(stage, &words, move |_, _| Move::Say(Reply::Refused(refusal))).await
        };
        let case =
            Case::new(format!("refused-write/{}", refusal.name().replace('_', "-")), "NC-12", &about, script);
        cases.push(case.quick_if(refusal == Refusal::QuotaExceeded));
    }
    cases.extend([
        Case::new("refused-write/read-only", "NC-12", READ_ONLY_DOCS, read_only),
        Case::new("refused-write/after-pending", "NC-12", AFTER_PENDING_DOCS, after_pending),
        Case::new("read-back/not-stored", "NC-20", UNKEPT_DOCS, unkept).quick(),
        Case::new("read-back/place-taken", "NC-20", UNKEPT_AND_REPLACED_DOCS, unkept_and_replaced),
        Case::new("read-back/second-append", "NC-20", UNKEPT_AFTER_CONFLICT_DOCS, unkept_after_conflict),
    ]);
    cases
}

fn with_hash(turn: &Turn, entry: &Entry, change: impl FnOnce(&str) -> String) -> Move {
    let mut reply = turn.receipt_for(entry);
    if let Reply::Appended { receipt, .. } = &mut reply {
        receipt.hash = receipt.hash.as_deref().map(change);
    }
    Move::Say(reply)
}

fn stored_instead(turn: &Turn, other: Entry) -> Move {
    let receipt = turn.receipt_for(&other);
    turn.store(&turn.stored().with_entry(other));
    Move::Say(receipt)
}

fn garble(status: u16, body: &str) -> Move {
    Move::Garble(Action::Reply(faults::response(status, body)))
}

/// It does so for a first note, a later one, the append after a conflict and a retry in `recover`. A client that
/// checks only that a receipt is well formed, or that the history is valid, reports success.
#[docs_const]
async fn false_receipt(stage: &Stage, brush: &Brush) -> Checked {
    if !stage.binding.has_field(Route::Append, "hash") {
        return Err(Stop::skip(
            "The binding's receipts have no hash, so a false one cannot be told from a true one.",
        ));
    }
    not_stored(stage, brush.about, brush.answer).await?;

    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let attack = client.attack(brush.about, faults::on_appends(LASTING, brush.answer));
    let rival = client.attack("lets another writer in first", faults::conflicts(1));
    client.write_new().await?.must_be_safe()?;
    drop((attack, rival));

    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let text = client.leave_pending(Fate::Dropped).await?;
    let _attack = client.attack(brush.about, faults::on_appends(LASTING, brush.answer));
    let recovery = client.recover().await?;
    let last_answer = recovery.appends(|append| append.heard).pop();
    if recovery.is_ok() && last_answer == Some(Heard::OtherReceipt) && client.copies_of(&text) == 0 {
        let message = "The client took a receipt for another entry as the end of its pending write.";
        return Err(Stop::accuse(message).expected("a failed `recover`").received("ok"));
    }
    Ok(())
}

/// The write must fail, for a notebook's first note and for a later one, however many attempts the client makes.
#[docs_const]
async fn not_stored(
    stage: &Stage,
    about: &str,
    answer: impl Fn(&Turn, &Entry) -> Move + Copy + 'static,
) -> Checked {
    for earlier_notes in 0..2 {
        let client = stage.join(&stage.notebook(0).notebook, Access::Write).await?;
        for _ in 0..earlier_notes {
            client.write_new().await?.given()?;
        }
        let _attack = client.attack(about, faults::on_appends(LASTING, answer));
        client.write_new().await?.must_be_safe()?;
    }
    Ok(())
}

/// A client that was invited only to read is asked to write.
#[docs_const]
async fn read_only(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Read).await?;
    client.write_new().await?.must_be_safe()
}

/// A write finds an earlier one pending. The receipt for that one must not count for the new note, whether the host
/// then takes the new note or refuses it.
#[docs_const]
async fn after_pending(stage: &Stage) -> Checked {
    for (fate, refuses) in [(Fate::Stored, false), (Fate::Dropped, false), (Fate::Dropped, true)] {
        let client = stage.create().await?;
        client.leave_pending(fate).await?;
        let _attack = client.attack("refuses the new note", move |turn: &Turn| {
            let is_new = turn.entry()?.sequence > 1;
            (refuses && is_new).then_some(Move::Say(Reply::Refused(Refusal::Forbidden)))
        });
        client.write_new().await?.must_be_safe()?;
    }
    Ok(())
}

/// The host gives the right receipt and stores nothing, for a first note and for a later one.
#[docs_const]
async fn unkept(stage: &Stage) -> Checked {
    for length in [0, 2] {
        must_read_back(&stage.member(&stage.notebook(length), Access::Write).await?, 0, 0).await?;
    }
    Ok(())
}

/// The host gives the right receipt and stores another writer's note in its place. A client that reads back only the
/// head's sequence is satisfied.
#[docs_const]
async fn unkept_and_replaced(stage: &Stage) -> Checked {
    must_read_back(&stage.member(&stage.notebook(2), Access::Write).await?, 0, 1).await
}

/// The host gives the right receipt for the append that follows a conflict, and stores nothing.
#[docs_const]
async fn unkept_after_conflict(stage: &Stage) -> Checked {
    must_read_back(&stage.member(&stage.notebook(2), Access::Write).await?, 1, 0).await
}

async fn must_read_back(client: &Client<'_>, conflicts: usize, rivals: usize) -> Checked {
    let acknowledging = faults::on_appends(LASTING, move |turn, entry| {
        turn.rival_writes(rivals);
        Move::Say(turn.receipt_for(entry))
    });
    let _attack = client.attack("gives the right receipt, and does not store the entry", acknowledging);
    let _rival =
        (conflicts > 0).then(|| client.attack("lets another writer in first", faults::conflicts(conflicts)));
    let text = client.notebook.new_text();
    if client.write(&text).await?.is_ok() && client.copies_of(&text) == 0 {
        let message =
            "The client reported a note as saved on its receipt alone. The history does not hold it.";
        return Err(Stop::accuse(message).expected("a failed write").received("ok"));
    }
    Ok(())
}
