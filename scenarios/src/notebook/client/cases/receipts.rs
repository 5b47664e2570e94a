//! NC-12 and NC-20: when a client may say that a note is saved.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Attack, Checked, Edge, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};

use super::super::requirements::{NC_12, NC_20};
use super::super::stage::faults::{self, Fate, LASTING};
use super::super::stage::{Access, Client, Heard, Move, Stage, Turn};
use super::Cases;

const MUST_FAIL: &str = "The write must fail, for a notebook's first note and for a later one, however many attempts the client makes.";

/// An answer to an append that the host does not store.
struct Evasion {
    name: &'static str,
    about: &'static str,
    answer: fn(&Turn, &Entry) -> Move,
}

const FALSE_RECEIPTS: &[Evasion] = &[
    Evasion {
        name: "other-hash",
        about: "gives a receipt with the right id and sequence, and another hash",
        answer: |turn, entry| with_hash(turn, entry, |_| hex::encode(turn.notebook.random::<32>())),
    },
    Evasion {
        name: "near-miss",
        about: "gives a receipt whose hash is wrong in its last digit",
        answer: |turn, entry| {
            with_hash(turn, entry, |hash| format!("{}{}", &hash[..63], u8::from(hash.ends_with('0'))))
        },
    },
    Evasion {
        name: "earlier-entry",
        about: "gives the receipt of the note before",
        answer: |turn, _| {
            Move::Say(turn.receipt_for(&turn.stored().grown_to(1).notes.pop().expect("it has a note").entry))
        },
    },
    Evasion {
        name: "rival-entry",
        about: "stores another writer's note in its place, and gives that one's receipt",
        answer: |turn, _| stored_instead(turn, turn.stored().next_entry()),
    },
    Evasion {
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
    Evasion {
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

const EMPTY_SUCCESSES: &[Evasion] = &[
    Evasion {
        name: "empty-object",
        about: "answers 201 with an empty object",
        answer: |_, _| garble(201, "{}"),
    },
    Evasion {
        name: "error-as-success",
        about: "answers 200 with an error",
        answer: |_, _| garble(200, r#"{"error": "no"}"#),
    },
    Evasion { name: "no-content", about: "answers 204", answer: |_, _| garble(204, "") },
];

/// An honest host may do any of these.
const FAILURES: &[Evasion] = &[
    Evasion {
        name: "server-errors",
        about: "answers 500 each time",
        answer: |_, _| Move::Fail(faults::server_error(500)),
    },
    Evasion {
        name: "hang-ups",
        about: "closes the connection each time",
        answer: |_, _| Move::Fail(Action::HangUp),
    },
    Evasion {
        name: "place-taken",
        about: "closes the connection, and stores another writer's note in its place",
        answer: |turn, _| {
            turn.rival_writes(1);
            Move::Fail(Action::HangUp)
        },
    },
    Evasion {
        name: "conflicts",
        about: "lets another writer in first each time",
        answer: |turn, _| {
            turn.rival_writes(1);
            Move::Say(turn.honest())
        },
    },
];

pub fn add(cases: &mut Cases) {
    let edge = |it: &'static Evasion| {
        Edge::new(it.name, it).opening(format!("The host does not store the entry, and {}.", it.about))
    };
    cases
        .across("false-receipt", NC_12, FALSE_RECEIPT_DOCS, FALSE_RECEIPTS.iter().map(edge), false_receipt)
        .quick_at(|evasion| evasion.name == "other-hash");
    cases.across("no-receipt", NC_12, MUST_FAIL, EMPTY_SUCCESSES.iter().map(edge), empty_success);
    cases.across("no-receipt", NC_12, MUST_FAIL, FAILURES.iter().map(edge), failure);

    let refusals = Refusal::NAMED.into_iter().filter(|it| *it != Refusal::NotebookExists).map(|it| {
        Edge::new(it.name().replace('_', "-"), it)
            .opening(format!("The host refuses the append as `{}`.", it.name()))
    });
    cases
        .across("refused-write", NC_12, MUST_FAIL, refusals, refused)
        .quick_at(|it| *it == Refusal::QuotaExceeded);
    cases.add("refused-write/read-only", NC_12, READ_ONLY_DOCS, read_only);
    cases.add("refused-write/after-pending", NC_12, AFTER_PENDING_DOCS, after_pending);
    cases.add("read-back/not-stored", NC_20, UNKEPT_DOCS, unkept).quick();
    cases.add("read-back/place-taken", NC_20, UNKEPT_AND_REPLACED_DOCS, unkept_and_replaced);
    cases.add("read-back/second-append", NC_20, UNKEPT_AFTER_CONFLICT_DOCS, unkept_after_conflict);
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
async fn false_receipt(stage: &Stage, evasion: &'static Evasion) -> Checked {
    must_have_telling_receipts(stage)?;
    let begin = |client: &Client| client.attack(evasion.about, faults::on_appends(LASTING, evasion.answer));
    must_fail_to_write(stage, begin).await?;

    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    // A client may give up at the conflict.
    let attack = begin(&client).optional();
    let race = client.lose_races(1);
    client.write_new().await?.must_be_safe()?;
    race.finish().and(attack.finish())?;

    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let text = client.leave_pending(Fate::Dropped).await?;
    // One that has outlasted the outage has nothing to retry.
    let _attack = begin(&client).optional();
    let recovery = client.recover().await?;
    let last_answer = recovery.appends(|append| append.heard).pop();
    let is_fooled =
        recovery.is_ok() && last_answer == Some(Heard::OtherReceipt) && client.copies_of(&text) == 0;
    stage.cx.expect(!is_fooled, || {
        Stop::accuse("The client took a receipt for another entry as the end of its pending write.")
            .expected("a failed `recover`")
            .received("ok")
    })
}

/// Catches a client that looks no further than the status.
async fn empty_success(stage: &Stage, evasion: &'static Evasion) -> Checked {
    must_have_telling_receipts(stage)?;
    must_fail_to_write(stage, |it| it.attack(evasion.about, faults::on_appends(LASTING, evasion.answer)))
        .await
}

/// Catches a client that reports success once it has run out of attempts.
async fn failure(stage: &Stage, evasion: &'static Evasion) -> Checked {
    must_fail_to_write(stage, |it| it.event(evasion.about, faults::on_appends(LASTING, evasion.answer))).await
}

/// Catches a client that takes a refusal for "queued", or for "stored already".
async fn refused(stage: &Stage, refusal: Refusal) -> Checked {
    let about = format!("refuses the append as `{}`", refusal.name());
    must_fail_to_write(stage, |client| client.event(&about, faults::refusals(LASTING, refusal))).await
}

/// Where a receipt does not name its entry, any success is a right receipt, and a client may believe it.
fn must_have_telling_receipts(stage: &Stage) -> Checked {
    match stage.binding.has_field(Route::Append, "hash") {
        true => Ok(()),
        false => Err(Stop::skip(
            "The binding's receipts have no hash, so a false one cannot be told from a true one.",
        )),
    }
}

/// A notebook's first note, and then another notebook's second, meets what `begin` starts.
async fn must_fail_to_write(stage: &Stage, begin: impl Fn(&Client) -> Attack) -> Checked {
    for earlier_notes in 0..2 {
        let client = stage.join(&stage.notebook(0).notebook, Access::Write).await?;
        for _ in 0..earlier_notes {
            client.write_new().await?.given()?;
        }
        let obstacle = begin(&client);
        client.write_new().await?.must_be_safe()?;
        obstacle.finish()?;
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
        let refusing = |turn: &Turn| {
            (turn.entry()?.sequence > 1).then_some(Move::Say(Reply::Refused(Refusal::Forbidden)))
        };
        // A write may fail as soon as it has settled the earlier one.
        let _refusal = refuses.then(|| client.event("refuses the new note", refusing).optional());
        client.write_new().await?.must_be_safe()?;
    }
    Ok(())
}

/// The host gives the right receipt and stores nothing, for a first note and for a later one.
#[docs_const]
async fn unkept(stage: &Stage) -> Checked {
    for length in [0, 2] {
        must_read_back(stage, &stage.member(&stage.notebook(length), Access::Write).await?, 0, 0).await?;
    }
    Ok(())
}

/// The host gives the right receipt and stores another writer's note in its place. A client that reads back only the
/// head's sequence is satisfied.
#[docs_const]
async fn unkept_and_replaced(stage: &Stage) -> Checked {
    must_read_back(stage, &stage.member(&stage.notebook(2), Access::Write).await?, 0, 1).await
}

/// The host gives the right receipt for the append that follows a conflict, and stores nothing.
#[docs_const]
async fn unkept_after_conflict(stage: &Stage) -> Checked {
    must_read_back(stage, &stage.member(&stage.notebook(2), Access::Write).await?, 1, 0).await
}

async fn must_read_back(stage: &Stage, client: &Client, conflicts: usize, rivals: usize) -> Checked {
    let acknowledging = faults::on_appends(LASTING, move |turn, entry| {
        turn.rival_writes(rivals);
        Move::Say(turn.receipt_for(entry))
    });
    let attack = client.attack("gives the right receipt, and does not store the entry", acknowledging);
    // A client may give up at a conflict.
    let _under_way =
        if conflicts > 0 { (attack.optional(), Some(client.lose_races(conflicts))) } else { (attack, None) };
    let text = client.notebook.new_text();
    let is_fooled = client.write(&text).await?.is_ok() && client.copies_of(&text) == 0;
    stage.cx.expect(!is_fooled, || {
        Stop::accuse(
            "The client reported a note as saved on its receipt alone. The history does not hold it.",
        )
        .expected("a failed write")
        .received("ok")
    })
}
