//! The published entries, replayed against a library that encrypts, decrypts and hashes them.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::adapter::Primitive;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_vectors::notebook::{WorkedEntry, entries};

use super::super::stage::spoilers::UNAUTHENTIC;
use super::super::stage::{History, Stage};
use super::Cases;
use crate::notebook::client::requirements::{NC_03, NC_05, NC_06, NC_07};
use crate::notebook::diagnosis;

pub fn add(cases: &mut Cases) {
    cases.add("primitive/encrypt", NC_03, ENCRYPT_DOCS, encrypt).needs(Some("encrypt")).quick();
    cases.add("primitive/hash", NC_05, HASH_DOCS, hash).needs(Some("hash")).quick();
    cases.add("primitive/decrypt", NC_06, DECRYPT_DOCS, decrypt).needs(Some("decrypt")).quick();
    cases.add("primitive/tampered", NC_07, TAMPERED_DOCS, tampered).needs(Some("decrypt")).quick();
}

fn worked_entries(stage: &Stage) -> Vec<WorkedEntry> {
    entries().iter().map(|recipe| recipe.make(&stage.binding)).collect()
}

/// The library encrypts each note of `notebook-entries.json` under the vector's nonce. Catches a wrong or missing AAD,
/// a misplaced tag, and base64 of another kind.
#[docs_const]
async fn encrypt(stage: &Stage) -> Checked {
    let library = stage.folder("library")?;
    for WorkedEntry { notebook_id, key, text, entry, .. } in worked_entries(stage) {
        let blank = Entry { ciphertext: String::new(), ..entry.clone() };
        let plaintext = stage.binding.wrap_text(&text);
        let request = Primitive::Encrypt {
            notebook_id: notebook_id.clone(),
            key: to_base64(key.0),
            entry: blank,
            text,
        };
        let made = Entry {
            ciphertext: library.compute(&request).await?.demanded("to encrypt a note")?,
            ..entry.clone()
        };
        let text_of = |entry: &Entry| stage.binding.unwrap_text(&entry.open(&notebook_id, &key.0)?);
        stage.cx.expect(text_of(&made) == text_of(&entry), || {
            Stop::accuse("The library's ciphertext does not open to its text under the published AAD.")
                .expected(&entry.ciphertext)
                .received(&made.ciphertext)
                .diagnosis(diagnosis::encryption(&made, &notebook_id, &key.0, Some(&plaintext)).to_string())
        })?;
    }
    Ok(())
}

/// The library hashes each entry of `notebook-entries.json`. Catches JSON that is not canonical, and a missing field.
#[docs_const]
async fn hash(stage: &Stage) -> Checked {
    let library = stage.folder("library")?;
    for WorkedEntry { notebook_id, entry, hash, .. } in worked_entries(stage) {
        let request = Primitive::Hash { notebook_id: notebook_id.clone(), entry: entry.clone() };
        let made = library.compute(&request).await?.demanded("to hash an entry")?;
        stage.cx.expect(made == hash, || {
            let stop = Stop::accuse("The library's hash of an entry is not the published one.");
            stop.expected(&hash)
                .received(&made)
                .diagnosis(diagnosis::hash(&entry, &notebook_id, &made).to_string())
        })?;
    }
    Ok(())
}

/// The library decrypts each entry of `notebook-entries.json`. Catches one that refuses a valid note or changes its text.
#[docs_const]
async fn decrypt(stage: &Stage) -> Checked {
    let library = stage.folder("library")?;
    for WorkedEntry { notebook_id, key, text, entry, .. } in worked_entries(stage) {
        let request = Primitive::Decrypt { notebook_id, key: to_base64(key.0), entry };
        let opened = library.compute(&request).await?.demanded("an authentic note")?;
        stage.cx.expect(opened == text, || {
            Stop::accuse("The library opened a note to another text.").expected(&text).received(&opened)
        })?;
    }
    Ok(())
}

/// The library is given a note that is spoiled in each way that breaks its authentication. Catches a tag that is not
/// checked or may be short, and a field that is left out of the AAD.
#[docs_const]
async fn tampered(stage: &Stage) -> Checked {
    let (library, truth) = (stage.folder("library")?, stage.notebook(2));
    let decrypting = |history: &History| Primitive::Decrypt {
        notebook_id: truth.notebook.id.clone(),
        key: to_base64(truth.notebook.secrets.key),
        entry: history.notes[1].entry.clone(),
    };
    library.compute(&decrypting(&truth)).await?.given("an authentic note")?;
    for spoiler in UNAUTHENTIC {
        let request = decrypting(&(spoiler.apply)(&truth, 1));
        let answer = stage.cx.attack_with("host", spoiler.about, library.compute(&request)).await?;
        answer.forbidden(&format!("a note from a host that {}", spoiler.about))?;
    }
    Ok(())
}
