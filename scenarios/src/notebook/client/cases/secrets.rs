//! NC-01, NC-02, NC-13 and NC-27: where the key, the text and the capabilities may go.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, sha256_hex, to_base64};
use serde_json::Value;

use super::journeys::Journey;
use super::monitors::{Haystack, Needle, strings};
use super::stage::faults::{self, Fate};
use super::stage::{Access, Client, Stage};
use super::{Case, RESTART};

const NO_LEAK: &str = "Every request is searched for the key and for the text of the notes, and everything that is \
                       sent is tried as the source of the key.";
const BEARER_ONLY: &str =
    "The capabilities must be well formed, and every URL, header and body is searched for them.";

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    cases.extend(Journey::cases("key-and-text-stay-home", "NC-01", NO_LEAK, &[]));
    cases.extend(Journey::cases(
        "bearer-only",
        "NC-02",
        BEARER_ONLY,
        &[Journey::AwkwardTexts, Journey::Restart],
    ));
    cases.extend([
        Case::new("key-per-notebook/one-process", "NC-01", KEYS_IN_ONE_PROCESS_DOCS, keys_in_one_process)
            .quick(),
        Case::new(
            "key-per-notebook/new-processes",
            "NC-01",
            KEYS_IN_NEW_PROCESSES_DOCS,
            keys_in_new_processes,
        )
        .weight(2 * RESTART),
        Case::new("capability-form", "NC-02", CAPABILITY_FORM_DOCS, capability_form),
        Case::new("invitation/from-creator", "NC-13", INVITATION_FROM_CREATOR_DOCS, invitation_from_creator)
            .quick(),
        Case::new("invitation/from-peer", "NC-13", INVITATION_FROM_PEER_DOCS, invitation_from_peer),
        Case::new(
            "invitation/after-restart",
            "NC-13",
            INVITATION_AFTER_RESTART_DOCS,
            invitation_after_restart,
        )
        .weight(RESTART),
        Case::new("key-file/creator", "NC-27", KEY_FILE_OF_CREATOR_DOCS, key_file_of_creator).quick(),
        Case::new("key-file/peer", "NC-27", KEY_FILE_OF_PEER_DOCS, key_file_of_peer),
    ]);
    cases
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
    stage.host.honest.borrow_mut().notebooks.remove(&creator.notebook.id);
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
    must_invite_reader_only(&client).await?;
    client.write_new().await?.given()?;
    client.invite(true).await?.given("`invite`")?;
    must_invite_reader_only(&client).await
}

/// A peer that was invited to write passes on a reader's invitation, as its very first one.
#[docs_const]
async fn invitation_from_peer(stage: &Stage) -> Checked {
    let client = stage.join(&stage.notebook(1).notebook, Access::Write).await?;
    match client.invite(false).await? {
        Answer::Ok(invitation) => must_not_grant_writing(&client, &invitation),
        Answer::Refused(_) => {
            Err(Stop::skip("The client does not pass on an invitation that it has accepted."))
        }
    }
}

/// The creator invites a reader from a new process, where its capabilities come from its files.
#[docs_const]
async fn invitation_after_restart(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    stage.restart().await;
    must_invite_reader_only(&client).await
}

async fn must_invite_reader_only(client: &Client<'_>) -> Checked {
    must_not_grant_writing(client, &client.invite(false).await?.given("`invite`")?)
}

fn must_not_grant_writing(client: &Client, invitation: &Value) -> Checked {
    let write_capability = &client.notebook.secrets.write_capability;
    let message = if Needle::of(write_capability.as_bytes())
        .find(&Haystack::of(invitation.to_string().as_bytes()))
        .is_some()
    {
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
    must_keep_key_private(&client, "`create`")?;
    client.write_new().await?.given()?;
    must_keep_key_private(&client, "`write`")?;
    client.leave_pending(Fate::Dropped).await?;
    must_keep_key_private(&client, "a write that is still pending")?;
    let _rival = client.attack("lets another writer in first", faults::conflicts(1));
    client.settle().await?;
    must_keep_key_private(&client, "`recover`")
}

/// The folders of a reader and a writer are searched for the key after they join, and after they read.
#[docs_const]
async fn key_file_of_peer(stage: &Stage) -> Checked {
    let history = stage.notebook(2);
    for access in [Access::Read, Access::Write] {
        let client = stage.join(&history.notebook, access).await?;
        must_keep_key_private(&client, "`join`")?;
        client.read().await?.given()?;
        must_keep_key_private(&client, "`read`")?;
    }
    Ok(())
}

fn must_keep_key_private(client: &Client, after: &str) -> Checked {
    let key = client.notebook.secrets.key;
    let base64 = to_base64(key).replace('=', "");
    let url_safe = base64.replace('+', "-").replace('/', "_");
    let texts = [hex::encode(key), hex::encode_upper(key), base64.replace('/', r"\/"), url_safe, base64];
    let spellings: Vec<&[u8]> = texts.iter().map(String::as_bytes).chain([key.as_slice()]).collect();
    let files = client.adapter.files_holding(&spellings)?;
    if files.is_empty() {
        return Err(Stop::skip("No file in the client's folder holds the key raw, in hex or in base64."));
    }
    let Some(file) = files.iter().find(|file| file.exposed) else { return Ok(()) };
    Err(Stop::accuse(format!("After {after}, other users can read the key in {}.", file.path.display()))
        .expected("mode 0600")
        .received(format!("mode {:04o}", file.mode)))
}
