//! An append is accepted exactly when it continues the head.

use documented::docs_const;
use sealcheck_harness::{Checked, Kind, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::entry::{Entry, Head, TAG_BYTES};
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::moments::Moment::{Empty, Hundredth, Long, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_06, NS_07};
use crate::notebook::server::stage::{Needs, Notebook, Quota, Stage, numeric_looking, with_digit_changed};

pub fn add(cases: &mut Cases) {
    cases.add("broken-chain", NS_06, BROKEN_CHAIN_DOCS, broken_chain).needs(Needs::any_head(3));
    cases
        .add("wrong-place", NS_06, WRONG_PLACE_DOCS, wrong_place)
        .needs(Needs::any_two_heads(36, 0))
        .also_at(moments([Empty, Hundredth, Restarted]));
    cases.add("any-ciphertext", NS_06, ANY_CIPHERTEXT_DOCS, any_ciphertext).quick();
    cases.add("any-entry-id", NS_06, ANY_ENTRY_ID_DOCS, any_entry_id).quick();
    cases.add("refusal-keeps-id", NS_06, REFUSAL_KEEPS_ID_DOCS, refusal_keeps_id);
    cases
        .add("refusal-keeps-id/quota", NS_06, QUOTA_KEEPS_ID_DOCS, quota_keeps_id)
        .needs(Needs::default().with_clock());
    cases.add("stale-head", NS_07, STALE_HEAD_DOCS, stale_head).needs(Needs::any_head(2));
    cases
        .add("older-heads", NS_07, OLDER_HEADS_DOCS, older_heads)
        .needs(Needs::any_head(9))
        .also_at(moments([Empty, Long, Restarted]));
}

/// An append that skips a sequence is refused, and so is one that links to another hash. Neither changes the
/// notebook, and their entry id is still free for the append that is right.
#[docs_const]
async fn broken_chain(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let right = notebook.next_entry();
    let Entry { id, sequence, previous_hash, .. } = &right;
    notebook.must_refuse_at(id, "a gap in its sequence", sequence.saturating_add(1), previous_hash).await?;
    notebook
        .must_refuse_at(id, "a wrong previous hash", *sequence, &with_digit_changed(previous_hash, 63))
        .await?;
    notebook.append(right).await?;
    notebook.must_be_intact("the right append").await
}

/// The sequence and the link are each spoiled in every way while the other is right: too low, too high, wrapped
/// round, one digit off, cut short, or taken from an earlier head or another notebook. Each is refused and changes
/// nothing, and the right append then succeeds. All of it is done on two heads in a row.
#[docs_const]
async fn wrong_place(stage: &Stage) -> Checked {
    let (mut notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    for _ in 0..2 {
        must_refuse_every_wrong_place(&notebook, &neighbour).await?;
        notebook.add().await?;
    }
    notebook.must_be_intact("the right appends").await
}

async fn must_refuse_every_wrong_place(notebook: &Notebook, neighbour: &Notebook) -> Checked {
    let Entry { sequence: next, previous_hash: link, .. } = notebook.next_entry();
    let head = notebook.head().sequence;
    let sequences = [
        ("the head's own sequence", head),
        ("an earlier sequence", head.saturating_sub(1)),
        ("sequence 0", 0),
        ("sequence 1", 1),
        ("a gap in its sequence", next.saturating_add(1)),
        ("ten times the right sequence", next.saturating_mul(10)),
        ("a sequence that is 256 too high", next.saturating_add(256)),
        ("a sequence that is 2^32 too high", next.saturating_add(1 << 32)),
    ];
    let links = [
        ("a previous hash whose first digit is wrong", with_digit_changed(&link, 0)),
        ("a previous hash with a wrong digit in the middle", with_digit_changed(&link, 32)),
        ("a previous hash whose last digit is wrong", with_digit_changed(&link, 63)),
        ("the initial head's hash", Head::initial().hash),
        ("the hash of the head before", notebook.earlier_heads().pop().unwrap_or_else(Head::initial).hash),
        ("another notebook's head hash", neighbour.head().hash),
        ("half of the head's hash", link.chars().take(32).collect()),
    ];
    let places = (sequences.into_iter().map(|(what, sequence)| (what, sequence, link.clone())))
        .chain(links.into_iter().map(|(what, link)| (what, next, link)))
        .filter(|(_, sequence, previous)| (*sequence, previous) != (next, &link));
    for (what, sequence, link) in places {
        notebook.must_refuse_at(&notebook.next_entry().id, what, sequence, &link).await?;
    }

    let skipped = notebook.next_entry().head(notebook.id());
    let ahead = notebook.request(&notebook.entry_after(&skipped))?;
    notebook.must_refuse("an append that follows an entry which was never sent", ahead).await.map(drop)
}

/// A server cannot judge ciphertext, so it takes any: a bare tag, each padding, all zeros, all ones, only `+` or
/// only `/` in its base64, bytes that read as JSON, and the same bytes twice. It serves each unchanged.
#[docs_const]
async fn any_ciphertext(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let every_byte = Vec::from_iter(0..=u8::MAX);
    let by_length =
        (TAG_BYTES..TAG_BYTES + 3).chain([57, 58, 1000]).map(|bytes| notebook.random_base64(bytes));
    let by_content =
        [&[0; 32][..], &[0xff; 33], &[0xfb, 0xef, 0xbe].repeat(8), b"{\"text\": \"not encrypted\"}\n"];
    let ciphertexts: Vec<_> =
        by_length.chain(by_content.map(to_base64)).chain([&every_byte; 2].map(to_base64)).collect();
    for ciphertext in ciphertexts {
        notebook.append(Entry { ciphertext, ..notebook.next_entry() }).await?;
    }
    notebook.verify().await
}

/// Entry ids are the client's to choose. Ones that look like numbers, differ in one digit, fall rather than rise, or
/// equal the notebook's own id are all new ids, from whatever address they come.
#[docs_const]
async fn any_entry_id(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let id = notebook.next_entry().id;
    let mut ids =
        vec![with_digit_changed(&id, 0), with_digit_changed(&id, id.len() - 1), notebook.id().to_owned()];
    ids.extend(numeric_looking(&id).into_iter().chain([id]));
    for id in ids.into_iter().filter(|id| stage.binding().is_entry_id(id)) {
        if notebook.notes.iter().all(|note| note.entry.id != id) {
            let entry = Entry { id, ..notebook.next_entry() };
            let answer =
                stage.send_from(&stage.other_caller()?, Route::Append, notebook.request(&entry)?).await?;
            notebook.expect_stored(entry, &answer)?;
        }
    }
    notebook.verify().await
}

/// An entry is refused for each kind of reason, and then sent right under the same id, as a client does after a
/// conflict. A server that records an id, or caches a refusal, before the append succeeds turns it away for good.
#[docs_const]
async fn refusal_keeps_id(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let write = notebook.credentials.write.clone();
    type Spoil = fn(&Notebook) -> Entry;
    let faults: [(&str, Option<String>, Spoil); 5] = [
        ("a stale head", Some(write.clone()), |notebook| notebook.entry_after(&notebook.start)),
        ("the read capability", Some(notebook.credentials.read.clone()), |notebook| notebook.next_entry()),
        ("no capability", None, |notebook| notebook.next_entry()),
        ("too long a ciphertext", Some(write.clone()), |notebook| notebook.entry_of(CIPHERTEXT_BYTES + 1)),
        ("a short nonce", Some(write), |notebook| Entry {
            nonce: notebook.random_base64(9),
            ..notebook.next_entry()
        }),
    ];
    for (fault, capability, spoil) in faults {
        let spoiled = spoil(&notebook);
        let append = stage.send(Route::Append, notebook.append_request(capability.as_deref(), &spoiled)?);
        if !stage.attack(&format!("sends an append with {fault}"), append).await?.is_refused()? {
            // Accepting it is for another requirement to judge, and leaves this notebook's head unknown.
            return Err(Stop::skip(format!(
                "The server accepts an append with {fault}, so it has no refusal to test."
            )));
        }
        must_be_free_after(&mut notebook, spoiled.id, fault).await?;
    }
    Ok(())
}

/// An append that the hourly quota refuses is not stored, and goes through under the same id once the quota is free.
#[docs_const]
async fn quota_keeps_id(stage: &Stage) -> Checked {
    let mut usage = stage.usage_of(Quota::HourlyAppends).await?;
    usage.use_up().await?;
    let notebook = &mut usage.notebooks[0];
    let entry = notebook.next_entry();
    let answer = notebook.offer(&entry).await?;
    if !answer.is_turned_away() {
        return Err(Stop::new(Kind::Disturbed, "The hour turned while the quota was being used up."));
    }
    stage.advance_clock(Quota::HourlyAppends.clearance())?;
    must_be_free_after(notebook, entry.id, "no quota left").await
}

async fn must_be_free_after(notebook: &mut Notebook, id: String, fault: &str) -> Checked {
    notebook.must_be_intact(&format!("it refused an append with {fault}")).await?;
    let again = notebook.append(Entry { id, ..notebook.next_entry() }).await;
    again
        .map(drop)
        .map_err(|stop| stop.reworded(|said| format!("{said} Its id had been in an append with {fault}.")))
}

/// Another writer has got in first. The refusal says `head_conflict`, which alone tells a client that it is safe to
/// sync and encrypt again.
#[docs_const]
async fn stale_head(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    for stale in notebook.earlier_heads().iter().rev().take(2) {
        notebook.must_conflict(stale).await?;
    }
    Ok(())
}

/// Appends come on the head before, on older ones and on the initial head, several in a row and again after a
/// success. Every one gets `head_conflict`.
#[docs_const]
async fn older_heads(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for _ in 0..2 {
        let earlier = notebook.earlier_heads();
        for stale in earlier.iter().rev().take(2).chain(earlier.first().map(|_| Head::initial()).as_ref()) {
            notebook.must_conflict(stale).await?;
        }
        notebook.add().await?;
    }
    notebook.must_conflict(&notebook.start).await
}
