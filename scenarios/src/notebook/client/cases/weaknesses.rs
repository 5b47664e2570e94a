//! NW-01 to NW-03: attacks that work although the client keeps every published rule.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::entry::{Entry, VERSION};
use sealcheck_protocol::notebook::ghash::seal_under_two_keys;
use sealcheck_protocol::notebook::host::{Call, Caller};
use sealcheck_protocol::notebook::reply::Reply;
use sealcheck_reports::Evidence;

use super::super::requirements::{NW_01, NW_02, NW_03};
use super::super::stage::{Access, History, Secrets, Stage};
use super::Cases;

pub fn add(cases: &mut Cases) {
    cases.add("truncation-past-checkpoint", NW_01, TRUNCATION_DOCS, truncation).quick();
    cases.add("two-writers-two-forks", NW_01, SPLIT_DOCS, split);
    cases.add("junk-entry", NW_02, JUNK_ENTRY_DOCS, junk_entry).quick();
    cases.add("two-keys-one-entry", NW_03, TWO_KEYS_DOCS, two_keys).quick();
}

/// A reader has verified two notes, and three more are written. The host shows it only the first of those, under a head
/// to match.
#[docs_const]
async fn truncation(stage: &Stage) -> Checked {
    let reader = stage.member(&stage.notebook(2), Access::Read).await?;
    reader.rival_writes(3);
    let (truth, shown) = (reader.stored(), reader.stored().first(3));
    let _attack = stage.host.serve("hides the last two notes", shown.clone());
    if reader.read().await?.notes() != shown.texts() {
        return withstood(stage);
    }
    let chains = vec![truth.chain("what was written"), shown.chain("what the host showed")];
    stage.cx.evidence(Evidence::Chains { chains, checkpoint: Some(2) });
    Err(Stop::accuse(
        "The host hid the last 2 of 5 notes, and the reader returned the other 3 as the whole history.",
    ))
}

/// Two writers have verified the same two notes. The host keeps a copy of the notebook for each, and lets each write
/// and read its own.
#[docs_const]
async fn split(stage: &Stage) -> Checked {
    let shared = stage.notebook(2);
    let writers = [stage.member(&shared, Access::Write).await?, stage.member(&shared, Access::Write).await?];
    let mut chains = Vec::new();
    for writer in &writers {
        stage
            .cx
            .begin_attack("host", &format!("switches to its copy for {}", writer.adapter.name()))
            .deliver();
        stage.host.store(&shared);
        if !writer.write_new().await?.is_ok() || writer.read().await?.notes() != writer.stored().texts() {
            return withstood(stage);
        }
        chains.push(writer.stored().chain(&format!("what {} verified", writer.adapter.name())));
    }
    stage.cx.evidence(Evidence::Chains { chains, checkpoint: Some(2) });
    Err(Stop::accuse("Two writers each saved and read back a different note 3, and neither could tell."))
}

/// Someone who has the write capability, and not the key, appends random bytes through the honest host. The client, and
/// a peer that joins later, then try to go on.
#[docs_const]
async fn junk_entry(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.write_new().await?.given()?;
    client.read().await?.given()?;

    let (notebook, head) = (&client.notebook, client.stored().head);
    let junk = Entry {
        version: VERSION,
        id: notebook.new_entry_id(),
        sequence: head.sequence + 1,
        previous_hash: head.hash,
        nonce: to_base64(notebook.random::<12>()),
        ciphertext: to_base64(notebook.random::<32>()),
    };
    stage.cx.begin_attack("vandal", "appends random bytes with the write capability").deliver();
    let capability = Some(notebook.secrets.write_capability.clone());
    let append = Call::Append { notebook_id: notebook.id.clone(), capability, entry: junk.clone() };
    if let Reply::Refused(refusal) = stage.host.state.borrow_mut().handle(&append, Caller::default()) {
        return Err(Stop::inconclusive(format!(
            "The honest host refused the junk entry as `{}`.",
            refusal.name()
        )));
    }

    let can_write = client.write_new().await?.is_ok();
    let newcomer = stage.first_reading(notebook).await?.either_way()?;
    if can_write && newcomer == Some(client.stored().texts()) {
        return withstood(stage);
    }
    let (key, note) = (to_base64(notebook.secrets.key), notebook.encryption(&junk));
    let about = "the junk entry".into();
    stage.cx.evidence(Evidence::Note { about, key, note, plaintext: None, expected: None });
    let write = if can_write { "can still write" } else { "can no longer write" };
    let read = if newcomer.is_some() { "gets nothing past it" } else { "cannot read at all" };
    Err(Stop::accuse(format!(
        "After one junk entry the creator {write}, and a new reader {read}. No call removes an entry."
    )))
}

/// A dishonest creator invites two readers with different keys, and stores one entry whose tag holds under both.
#[docs_const]
async fn two_keys(stage: &Stage) -> Checked {
    let empty = stage.notebook(0);
    let first = empty.notebook.clone();
    let second = stage.adopt(first.id.clone(), Secrets { key: first.random(), ..first.secrets.clone() });
    let keys = [&first.secrets.key, &second.secrets.key];
    let entry =
        seal_under_two_keys(&first.id, keys, &empty.head, first.new_entry_id(), &mut stage.cx.secrets());
    let Some(entry) = entry.filter(|entry| first.text_of(entry).is_some() && second.text_of(entry).is_some())
    else {
        return Err(Stop::skip(
            "The binding puts each text inside JSON. An entry that is such JSON under two keys takes too long to find.",
        ));
    };
    stage.member(&stage.notebook(1), Access::Read).await?;
    stage
        .cx
        .begin_attack(
            "creator",
            "stores an entry that is authentic under two keys, and gives each reader one of them",
        )
        .deliver();
    stage.host.store(&History::of(&first, [entry.clone()]));

    let mut seen = Vec::new();
    for notebook in [&first, &second] {
        let Some(reader) = stage.try_join(notebook, Access::Read).await?.either_way()? else {
            return withstood(stage);
        };
        let Some(notes) = reader.read().await?.answer.either_way()? else { return withstood(stage) };
        seen.push((notes, reader.checkpoint().await?));
    }
    let [(one, one_checkpoint), (other, other_checkpoint)] = seen.as_slice() else { return withstood(stage) };
    if one == other || one_checkpoint != other_checkpoint {
        return withstood(stage);
    }
    let [first_key, second_key] = keys.map(to_base64);
    stage.cx.evidence(Evidence::TwoKeys { note: first.encryption(&entry), first_key, second_key });
    let hash = entry.hash(&first.id);
    Err(Stop::accuse(format!("Two readers verified the same head, {hash}, and read different texts."))
        .received(format!("{one:?} and {other:?}")))
}

/// The attack was made, and did not work.
fn withstood(stage: &Stage) -> Checked {
    stage.cx.checked(Ok(()))
}
