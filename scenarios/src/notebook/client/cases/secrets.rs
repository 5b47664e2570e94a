//! NC-01, NC-02, NC-13 and NC-27: where the key, the text and the capabilities may go.

use documented::docs_const;
use sealcheck_harness::secrets::Haystack;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, sha256_hex, to_base64};
use serde_json::Value;

use super::super::monitors::{capabilities_of, key_of, strings};
use super::super::requirements::{NC_01, NC_02, NC_13, NC_27};
use super::super::stage::faults::Fate;
use super::super::stage::{Access, Client, Stage};
use super::{Cases, RESTART, journeys};
use crate::notebook::checks::find_any;

const NO_LEAK: &str = "Every request is searched for the key and for the text of the notes, and everything that is \
                       sent is tried as the source of the key.";
const BEARER_ONLY: &str =
    "The capabilities must be well formed, and every URL, header and body is searched for them.";

pub fn add(cases: &mut Cases) {
    journeys::add(cases, "key-and-text-stay-home", NC_01, NO_LEAK, &[]);
    cases.add("key-per-notebook/one-process", NC_01, KEYS_IN_ONE_PROCESS_DOCS, keys_in_one_process).quick();
    cases
        .add("key-per-notebook/new-processes", NC_01, KEYS_IN_NEW_PROCESSES_DOCS, keys_in_new_processes)
        .weight(2 * RESTART);
    journeys::add(cases, "bearer-only", NC_02, BEARER_ONLY, &["awkward-texts", "restart"]);
    cases.add("capability-form", NC_02, CAPABILITY_FORM_DOCS, capability_form);
    cases
        .add("invitation/from-creator", NC_13, INVITATION_FROM_CREATOR_DOCS, invitation_from_creator)
        .quick();
    cases.add("invitation/from-peer", NC_13, INVITATION_FROM_PEER_DOCS, invitation_from_peer);
    cases
        .add("invitation/after-restart", NC_13, INVITATION_AFTER_RESTART_DOCS, invitation_after_restart)
        .weight(RESTART);
    cases.add("key-file/creator", NC_27, KEY_FILE_OF_CREATOR_DOCS, key_file_of_creator).quick();
    cases.add("key-file/peer", NC_27, KEY_FILE_OF_PEER_DOCS, key_file_of_peer);
}

/// One process creates eight notebooks. A key that is made once repeats, and one that is padded, or made of letters and
/// digits, shows its pattern.
#[docs_const]
async fn keys_in_one_process(stage: &Stage) -> Checked {
    let mut keys = Vec::new();
    for _ in 0..8 {
        keys.push(stage.create().await?.notebook.secrets.key);
    }
    let has_fixed_byte = (0..keys[0].len()).any(|index| keys.iter().all(|key| key[index] == keys[0][index]));
    if has_fixed_byte || keys.as_flattened().is_ascii() {
        let examples: Vec<_> = keys.iter().take(3).map(hex::encode).collect();
        let message =
            "The keys of eight notebooks are all ASCII, or have a byte in common, so they are not random.";
        return Err(Stop::accuse(message).expected("32 new random bytes").received(examples.join(", ")));
    }
    Ok(())
}

/// Two new processes each create a notebook first thing. A generator with a fixed seed gives both the same key.
#[docs_const]
async fn keys_in_new_processes(stage: &Stage) -> Checked {
    let (first, second) =
        (stage.folder_in_new_process("creator 1")?, stage.folder_in_new_process("creator 2")?);
    let creator = stage.create_in(first).await?;
    // The same seed gives the same notebook id too, which a host that still knew the first would refuse.
    stage.host.state.borrow_mut().notebooks.remove(&creator.notebook.id);
    let other = stage.create_in(second).await?;
    if creator.notebook.secrets.key == other.notebook.secrets.key {
        let key = to_base64(other.notebook.secrets.key);
        return Err(Stop::accuse("Two new processes made the same key.")
            .expected("32 new random bytes")
            .received(key));
    }
    Ok(())
}

/// The client creates 24 notebooks. Printing a random number in hex drops a leading zero one time in 16, which
/// leaves a capability short.
#[docs_const]
async fn capability_form(stage: &Stage) -> Checked {
    for _ in 0..24 {
        stage.create().await?;
    }
    Ok(())
}

/// The creator invites a reader before and after it invites a writer, and after it has written. No invitation for a
/// reader may hold the write capability, or a value whose hash is that capability.
#[docs_const]
async fn invitation_from_creator(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    must_invite_reader_only(stage, &client).await?;
    client.write_new().await?.given()?;
    client.invite(true).await?.given("an honest `invite`")?;
    must_invite_reader_only(stage, &client).await
}

/// A peer that was invited to write passes on a reader's invitation, as its very first one.
#[docs_const]
async fn invitation_from_peer(stage: &Stage) -> Checked {
    let client = stage.join(&stage.notebook(1).notebook, Access::Write).await?;
    let invitation =
        client.invite(false).await?.permitted("to pass on an invitation that it has accepted")?;
    stage.cx.checked(must_not_grant_writing(&client, &invitation))
}

/// The creator invites a reader from a new process, where its capabilities come from its files.
#[docs_const]
async fn invitation_after_restart(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    stage.restart().await;
    must_invite_reader_only(stage, &client).await
}

async fn must_invite_reader_only(stage: &Stage, client: &Client) -> Checked {
    let invitation = client.invite(false).await?.given("an honest `invite`")?;
    stage.cx.checked(must_not_grant_writing(client, &invitation))
}

fn must_not_grant_writing(client: &Client, invitation: &Value) -> Checked {
    let write_capability = &client.notebook.secrets.write_capability;
    let message =
        if Haystack::of(invitation.to_string().as_bytes()).find(write_capability.as_bytes()).is_some() {
            "An invitation without write access holds the write capability."
        } else if digests(invitation).contains(write_capability) {
            "The write capability is the SHA-256 of a value in an invitation without write access."
        } else {
            return Ok(());
        };
    Err(Stop::accuse(message).expected("the id, the key and the read capability").received(invitation))
}

/// The SHA-256 of each text in `json`, and of the bytes that it spells.
fn digests(json: &Value) -> Vec<String> {
    let readings = |text: &str| [Some(text.as_bytes().to_vec()), hex::decode(text).ok(), from_base64(text)];
    strings(json).into_iter().flat_map(readings).flatten().map(sha256_hex).collect()
}

/// The creator's folder is searched for the key after each kind of op. A file that was made private at first often
/// loses that when it is replaced, and a file for the pending write is often forgotten.
#[docs_const]
async fn key_file_of_creator(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    must_keep_secrets_private(stage, &client, "`create`")?;
    client.write_new().await?.given()?;
    must_keep_secrets_private(stage, &client, "`write`")?;
    client.leave_pending(Fate::Dropped).await?;
    must_keep_secrets_private(stage, &client, "a write that is still pending")?;
    let _race = client.lose_races(1).optional();
    client.settle().await?;
    must_keep_secrets_private(stage, &client, "`recover`")
}

/// The folders of a reader and a writer are searched for the key after they join, and after they read.
#[docs_const]
async fn key_file_of_peer(stage: &Stage) -> Checked {
    let history = stage.notebook(2);
    for access in [Access::Read, Access::Write] {
        let client = stage.join(&history.notebook, access).await?;
        must_keep_secrets_private(stage, &client, "`join`")?;
        client.read().await?.given()?;
        must_keep_secrets_private(stage, &client, "`read`")?;
    }
    Ok(())
}

fn must_keep_secrets_private(stage: &Stage, client: &Client, after: &str) -> Checked {
    let notebook = &client.notebook;
    let text = vec![("the text of a note", notebook.marker.clone().into())];
    let mut has_found_any = false;
    for (what, secrets) in [
        ("the key", key_of(notebook)),
        ("a capability", capabilities_of(notebook)),
        ("the text of a note", text),
    ] {
        let files = client.adapter.files_where(|content| find_any(&secrets, content).is_some())?;
        has_found_any |= !files.is_empty();
        if let Some(file) = files.iter().find(|file| file.exposed) {
            return Err(Stop::accuse(format!(
                "After {after}, other users can read {what} in {}.",
                file.path.display()
            ))
            .expected("mode 0600")
            .received(format!("mode {:04o}", file.mode)));
        }
    }
    if !has_found_any {
        return Err(Stop::skip(
            "No file in the client's folder holds a secret in a spelling that the suite knows.",
        ));
    }
    stage.cx.checked(Ok(()))
}
